"""The tutorial's shell blocks, run as they are written but for the two ports."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sysconfig
from pathlib import Path

from tests.ports import free_port
from tests.tools import require

TUTORIAL = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text()
BLOCKS = re.findall(r"```sh\n(.*?)```", TUTORIAL, re.DOTALL)


def run(folder):
    """What each block printed."""
    broker, http = free_port(), free_port()
    script = "".join(f"{{\n{block}}} > {n}.out\n" for n, block in enumerate(BLOCKS))
    script = script.replace("--port 9092", f"--port {broker}").replace(":8000", f":{http}")
    env = os.environ | {
        "CSARF_KAFKA__BOOTSTRAP_SERVERS": f"localhost:{broker}",
        "CSARF_HTTP__PORT": str(http),
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "no_proxy": "localhost",
    }
    with (folder / "log").open("w") as log:
        shell = subprocess.Popen(
            ["bash", "-exc", script], cwd=folder, env=env, stderr=log, start_new_session=True
        )
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            shell.wait(600)
        assert shell.returncode == 0, (folder / "log").read_text()[-5000:]
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()
    return [(folder / f"{n}.out").read_text() for n in range(len(BLOCKS))]


def test_it_leads_from_simulated_payments_to_an_alert_a_verdict_and_a_chargeback(tmp_path):
    require("curl")

    *_, scores, verdict, chargebacks, _ = run(tmp_path)

    first, *_, last = map(json.loads, scores.splitlines())
    assert (first["decision"], last["decision"]) == ("approve", "review")
    named = re.search(r"such as\s+`(card_\w+)`", TUTORIAL)[1]
    assert named in [reason["feature"] for reason in last["reasons"]]

    alert = json.loads(verdict.removeprefix('{"accepted":1}'))
    assert (alert["id"], alert["label"], alert["state"]) == ("t12", True, "settled")

    sent, missed, quality = chargebacks.splitlines()
    assert sent.startswith("Sent 1 label")
    assert (json.loads(missed)["decision"], json.loads(missed)["label"]) == ("approve", True)
    assert json.loads(quality)["all"]["graded"] == 20_002
