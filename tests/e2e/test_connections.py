"""Idle connections are kept for proxies, but never at the cost of a new caller."""

import contextlib
import http.client
import resource

import pytest

from tests.e2e.test_safe_defaults import HEAD, connect, is_closed
from tests.waiting import eventually

pytestmark = pytest.mark.brokers("mock")

HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
UNROUTED = HEAD.replace(b"score", b"other")  # answered before its body
USUAL_FILE_LIMIT = 1024


def status_of_reply(connection):
    connection.settimeout(30)
    with http.client.HTTPResponse(connection) as reply:
        reply.begin()
        reply.read()
        return reply.status


def idle_connections(service):
    """After a whole request, and after one whose body came later than its reply."""
    plain, late = connect(service, HEALTH), connect(service, UNROUTED)
    assert (status_of_reply(plain), status_of_reply(late)) == (200, 404)
    late.sendall(b"x" * 100)
    return plain, late


def test_an_idle_connection_outlives_a_stalled_one(serve):
    service = serve()
    idle, stalled = idle_connections(service), connect(service, HEAD)

    eventually(lambda: is_closed(stalled))

    for connection in idle:
        connection.sendall(HEALTH)
        assert status_of_reply(connection) == 200


def test_an_idle_connection_is_closed_after_keep_alive_seconds(serve):
    idle = idle_connections(serve(http={"keep_alive_seconds": 1}))

    eventually(lambda: all(map(is_closed, idle)))


@pytest.fixture
def room_for_connections():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(before[0], 2 * USUAL_FILE_LIMIT), before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


@pytest.mark.usefixtures("room_for_connections")
def test_more_connections_than_the_file_limit_keep_no_caller_out(launch, write_config):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (USUAL_FILE_LIMIT, USUAL_FILE_LIMIT))

    service = launch("serve", "--config", write_config(), preexec_fn=limit_files).ready()
    score = HEAD + b'{"amount": 1}'.ljust(100)  # which needs a file, for the spool

    for first_bytes in HEALTH, b"", HEAD[:10], HEAD + b"{":
        with contextlib.ExitStack() as stack:
            for _ in range(USUAL_FILE_LIMIT + 100):
                stack.enter_context(connect(service, first_bytes))
            for request in HEALTH, score:
                with connect(service, request) as connection:
                    assert status_of_reply(connection) == 200

    assert service.log.count("ulimit -n") == 1
    assert "Traceback" not in service.log
