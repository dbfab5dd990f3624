"""The README's shell blocks, run as they are written but for the port and the broker."""

import contextlib
import csv
import json
import os
import re
import signal
import socket
import subprocess
import sysconfig
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from tests.service.samples import payments
from tests.tools import require
from tests.waiting import eventually

ROOT = Path(__file__).parents[2]
MAKE, *EXAMPLES = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
N_ROWS = 1500


def write_export(path):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        rows = csv.writer(file)
        rows.writerow(["id", "ts", "card", "merchant", "amount", "is_fraud"])
        for n, row in enumerate(payments(N_ROWS)):
            ts = datetime(2024, 1, 1) + timedelta(minutes=20 * n)
            entities = f"c{n % 97}", f"m{n % 13}"
            rows.writerow([9000 + n, ts, *entities, row["amount"], bool(row["label"])])


def test_the_make_targets_exist():
    """Only a dry run: test_demo.py runs the demo, and the other target is this suite."""
    dry_run = MAKE.replace("make ", f"{require('make')} --dry-run ")
    result = subprocess.run(["bash", "-ec", dry_run], cwd=ROOT, capture_output=True, text=True)

    assert result.returncode == 0, result.stderr
    assert "csarf demo" in result.stdout


@pytest.mark.brokers("kafka")
def test_the_examples_lead_from_a_csv_to_a_graded_late_label(tmp_path, topics):
    follow_the_readme(tmp_path, topics, sysconfig.get_path("scripts"), dict(os.environ))


def follow_the_readme(tmp_path, topics, scripts, env):
    """With the `csarf` of the folder `scripts`."""
    require("curl")
    write_export(tmp_path / "payments.csv")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    script = "".join(EXAMPLES).replace("localhost:8000", f"localhost:{port}")
    path = os.pathsep.join([str(scripts), env["PATH"]])
    env = env | topics.variables()
    env |= {"CSARF_HTTP__PORT": str(port), "PATH": path, "no_proxy": "localhost"}
    out, log = tmp_path / "out", tmp_path / "log"

    def graded():
        last_line = subprocess.check_output(["bash", "-c", script.splitlines()[-1]], env=env)
        return json.loads(last_line)["all"]["graded"]

    # Into files, since the service that the script leaves running would hold a pipe open.
    with out.open("w") as stdout, log.open("w") as stderr:
        shell = subprocess.Popen(
            ["bash", "-exc", script],
            cwd=tmp_path,
            env=env,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    try:
        assert shell.wait(600) == 0, log.read_text()
        assert "Average precision" in out.read_text()
        assert "Average precision" in (tmp_path / "report.html").read_text()
        assert re.search(r'"id":"t1",[^}]*"decision":"(approve|review)"', out.read_text())
        assert '{"accepted":1}' in out.read_text()
        eventually(lambda: graded() == N_ROWS + 1, what=log.read_text)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()
