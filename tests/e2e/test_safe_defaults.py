"""What a service with no settings for it keeps private, and what it won't wait for."""

import contextlib
import os
import select
import socket
import stat
import sys
import threading

import pytest

from csarf_service.api import connections
from csarf_service.state.lock import locked
from tests.e2e.harness import Running, run
from tests.service.samples import payments
from tests.waiting import eventually

pytestmark = pytest.mark.brokers("mock")

HEAD = b"POST /v1/score HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n"


def modes(folder):
    return {(p.is_dir(), stat.S_IMODE(p.stat().st_mode)) for p in [folder, *folder.rglob("*")]}


def is_closed(connection):
    with contextlib.suppress(ConnectionError):
        while select.select([connection], [], [], 0)[0]:
            if not connection.recv(10_000):
                return True
        return False
    return True


def connect(service, first_bytes):
    connection = socket.create_connection(("127.0.0.1", int(service.url.rpartition(":")[2])))
    connection.sendall(first_bytes)
    return connection


def test_the_state_is_private_whatever_the_umask_and_again_after_a_restore(
    tmp_path, topics, launch, write_config
):
    topics.send(payments(20))
    config, state = write_config(labels={"missing": "ignore"}), tmp_path / "state"
    service = launch("serve", "--config", config, umask=0).ready()
    service.until_graded(20)
    assert service.stop() == 0
    assert modes(state) == {(True, 0o700), (False, 0o600)}

    for path in [state, *state.rglob("*")]:
        path.chmod(0o755)
    with locked(state):
        assert modes(state) == {(True, 0o700), (False, 0o600)}


def test_a_folder_that_holds_other_things_keeps_its_rights(broker, tmp_path):
    (tmp_path / "other").touch(0o644)
    tmp_path.chmod(0o755)

    with locked(tmp_path):
        assert modes(tmp_path) == {(True, 0o755), (False, 0o644), (False, 0o600)}


def test_a_proxy_in_the_environment_never_gets_the_admin_key(tmp_path, serve, launch, write_config):
    service = serve(http={"admin_keys": ["key"]})
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        env = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        env |= {"http_proxy": address, "HTTP_PROXY": address, "CSARF_API_KEY": "key"}
        scorer = {"learner_url": service.url, "api_key": "key"}
        config = write_config("scorer.toml", scorer=scorer, state={"directory": "scorer"})

        launch("serve", "--config", config, "--role", "scorer", env=env).ready()
        assert run("model", "pause", "--url", service.url, env=env).returncode == 0
        assert not select.select([proxy], [], [], 0)[0]


def test_a_connection_that_stalls_or_trickles_is_closed(tmp_path, write_config):
    hurried = (
        f"import {connections.__name__} as c; c.SILENT_SECONDS, c.REQUEST_SECONDS = 1, 4;"
        "from csarf_service.cli import main; main()"
    )
    program = [sys.executable, "-c", hurried]
    service = Running(tmp_path, "serve", "--config", write_config(), program=program)
    try:
        service.ready()
        unrouted = HEAD.replace(b"score", b"other")  # answered before its body
        starts = [b"", b"\r\n", HEAD[:10], HEAD[:-2], HEAD, HEAD + b"{", unrouted]
        stalled = [connect(service, start) for start in starts]
        trickling, has_ended = connect(service, HEAD[:-2] + b"X: "), threading.Event()

        def trickle():
            with contextlib.suppress(OSError):
                while not has_ended.wait(0.1):
                    trickling.sendall(b"x")

        threading.Thread(target=trickle, daemon=True).start()
        eventually(lambda: all(map(is_closed, [*stalled, trickling])), 30)
        has_ended.set()
        assert service.http.post("/v1/score", json={"amount": 1}).status_code == 200
    finally:
        assert service.stop() == 0
    assert "Traceback" not in service.log
