"""The compose stack, as far as it can be tested without containers."""

import os
import re
import signal
import subprocess

import polars as pl
import pytest
import yaml
from confluent_kafka.admin import ConfigResource

from csarf.errors import InputError
from csarf_service.config import load_config
from csarf_service.server import check_start
from csarf_service.worker.commands import Start
from tests.apache_kafka.cluster import COMPOSE_FILE
from tests.deploy.files import IMAGE_VARIABLES
from tests.e2e.harness import CSARF, run, to_toml
from tests.service.samples import SCHEMA, payments

CHECKOUT = COMPOSE_FILE.parent
SERVICES = yaml.safe_load(COMPOSE_FILE.read_text())["services"]


def mounts(service):
    """The checkout's files and folders, by their path in the container."""
    volumes = (volume.split(":") for volume in service.get("volumes", []))
    return {target: CHECKOUT / source for source, target, *_ in volumes if source[0] == "."}


def command(name):
    return [mounts(SERVICES[name]).get(word, word) for word in SERVICES[name]["command"]]


@pytest.mark.brokers("kafka")
def test_the_stack_learns_from_its_feed_and_leaves_the_broker_fit_for_own_data(
    tmp_path, broker, launch
):
    here = {"CSARF_KAFKA__BOOTSTRAP_SERVERS": broker.address}
    stack = here | {"CSARF_STATE__DIRECTORY": str(tmp_path / "state")}
    env = {
        name: os.environ | SERVICES[name]["environment"] | stack for name in ("csarf", "simulator")
    }
    service = launch(*command("csarf"), env=env["csarf"]).ready()
    feed = subprocess.Popen([*CSARF, *command("simulator")], env=env["simulator"])
    try:
        service.until(
            lambda: service.quality()["recall"]["fraud"] is not None or feed.poll() is not None
        )
        feed.send_signal(signal.SIGTERM)
        assert feed.wait(60) == 0
    finally:
        feed.kill()

    confusion = service.quality()["confusion"]
    assert 0 < confusion["tp"] + confusion["fn"] < confusion["tn"]
    assert service.metric("csarf_dead_letters_total") == 0
    assert service.stop() == 0

    # As in the README: the default group and topics, and a state folder that is new.
    (tmp_path / "own.toml").write_text(to_toml({"schema": SCHEMA, "state": {"directory": "own"}}))
    own = launch("serve", "--config", "own.toml", env=os.environ | here).ready()
    pl.DataFrame(list(payments(50))).write_csv(tmp_path / "own.csv")
    replay = run("replay", "own.csv", "--config", "own.toml", cwd=tmp_path, env=os.environ | here)
    assert replay.returncode == 0, replay.stderr
    own.until_graded(50)
    assert own.metric("csarf_consumed_total") == 50
    (topic,) = broker.admin.describe_configs([ConfigResource("topic", "transactions")]).values()
    assert topic.result()["retention.bytes"].value == "-1"


@pytest.mark.brokers("mock")
def test_the_simulator_sends_nothing_to_a_config_for_other_data(topics, write_config, csarf):
    topics.send([b"before"])
    result = csarf("simulate", "--config", write_config(), status=2)

    assert "csarf replay" in result.err
    assert len(topics.read("transactions")) == 1


def test_the_image_serves_only_with_keys_or_the_stacks_opt_out(monkeypatch):
    def start_with(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        check_start(Start(load_config(command("csarf")[-1])))

    with pytest.raises(InputError, match="allow_unauthenticated"):
        start_with(IMAGE_VARIABLES)
    start_with(SERVICES["csarf"]["environment"])


@pytest.mark.parametrize(("word", "opt_out"), [("demo", "true"), ("serve", "")])
def test_the_entrypoint_opts_out_of_keys_for_the_demo_only(tmp_path, word, opt_out):
    # With a `cmp` that finds the kernels in place, it copies nothing.
    for name, line in [("cmp", "true"), ("csarf", 'echo "$1:$CSARF_HTTP__ALLOW_UNAUTHENTICATED"')]:
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    entrypoint = ["/bin/sh", CHECKOUT / "deploy" / "image" / "entrypoint.sh", word]

    printed = subprocess.check_output(entrypoint, env={"PATH": str(tmp_path)}, text=True)
    assert printed == f"{word}:{opt_out}\n"


def test_the_stack_creates_every_topic_that_its_service_uses_with_a_size_limit():
    *shell, script = SERVICES["topics"]["command"]
    script = script.replace("$$", "$").replace("/opt/kafka/bin/kafka-topics.sh", "echo")
    calls = subprocess.check_output([*shell, script], text=True)
    created = re.findall(r"--topic (\S+) --config retention.bytes=\d+", calls)
    kafka = load_config(command("csarf")[-1]).kafka

    assert set(created) == {value for key, value in kafka if key.endswith("_topic")}


def test_grafana_has_no_account_to_log_in_to():
    settings = SERVICES["grafana"]["environment"]

    assert settings["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"
    assert settings["GF_AUTH_DISABLE_LOGIN_FORM"] == "true"
    assert settings["GF_AUTH_BASIC_ENABLED"] == "false"


@pytest.mark.parametrize("name", SERVICES)
def test_a_container_is_pinned_private_and_mounts_what_exists(name):
    service = SERVICES[name]

    assert "build" in service or re.search(r":v?\d+\.\d+\.\d+$", service["image"])
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
    assert all(path.exists() for path in mounts(service).values())
