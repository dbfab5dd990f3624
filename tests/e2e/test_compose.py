"""The compose stack, as far as it can be tested without containers."""

import os
import re
import signal
import subprocess

import pytest
import yaml

from csarf.errors import InputError
from csarf_service.config import Kafka, load_config
from csarf_service.server import check_start
from csarf_service.worker.commands import Start
from tests.apache_kafka.cluster import COMPOSE_FILE
from tests.deploy.files import IMAGE_VARIABLES
from tests.e2e.harness import CSARF

CHECKOUT = COMPOSE_FILE.parent
SERVICES = yaml.safe_load(COMPOSE_FILE.read_text())["services"]


def mounts(service):
    """The checkout's files and folders, by their path in the container."""
    volumes = (volume.split(":") for volume in service.get("volumes", []))
    return {target: CHECKOUT / source for source, target, *_ in volumes if source[0] == "."}


def command(name):
    return [mounts(SERVICES[name]).get(word, word) for word in SERVICES[name]["command"]]


@pytest.mark.brokers("noida", "kafka")
def test_the_stacks_service_learns_from_the_stacks_feed(tmp_path, topics, launch):
    here = topics.variables() | {"CSARF_STATE__DIRECTORY": str(tmp_path / "state")}
    env = {
        name: os.environ | SERVICES[name]["environment"] | here for name in ("csarf", "simulator")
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


def test_the_stack_creates_every_topic_that_the_service_uses():
    created = re.search(r"for topic in (.*);", SERVICES["topics"]["command"][-1])[1].split()

    assert set(created) == {value for key, value in Kafka() if key.endswith("_topic")}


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
