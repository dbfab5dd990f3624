import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from csarf_service.http_client import StatusError, call

REDIRECTS = {"/moved": "/here", "/loop": "/loop"}


class Recorder(BaseHTTPRequestHandler):
    """Both a service, and a proxy that refuses every tunnel."""

    def answer(self):
        self.server.seen.append((self.command, self.path, self.headers["Authorization"]))
        if self.path == "/silent":
            self.rfile.read()  # until the client gives up
            return
        self.send_response(307 if self.path in REDIRECTS else 200 if self.path[0] == "/" else 403)
        self.send_header("Location", REDIRECTS.get(self.path, ""))
        self.send_header("Content-Length", "9" if self.path == "/cut" else "2")
        self.end_headers()
        self.wfile.write(b"ok")

    do_GET = do_POST = do_CONNECT = answer


@pytest.fixture
def server(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.seen, server.address = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_redirect_is_followed_without_the_key(server):
    assert call(f"http://{server.address}/moved", "key", 30).content == b"ok"
    assert server.seen == [("GET", "/moved", "Bearer key"), ("GET", "/here", None)]


@pytest.mark.parametrize(("method", "path", "n_calls"), [("POST", "moved", 1), ("GET", "loop", 11)])
def test_a_redirected_command_and_a_loop_are_refused(server, method, path, n_calls):
    with pytest.raises(StatusError, match="307"):
        call(f"http://{server.address}/{path}", "key", 30, method)

    assert len(server.seen) == n_calls


@pytest.mark.parametrize(("path", "seconds"), [("cut", 30), ("silent", 0.1)])
def test_half_an_answer_or_none_is_a_connection_error(server, path, seconds):
    with pytest.raises(ConnectionError):
        call(f"http://{server.address}/{path}", None, seconds)


@pytest.mark.parametrize("variable", ["http_proxy", "all_proxy", "https_proxy"])
def test_a_plain_call_passes_no_proxy(server, monkeypatch, variable):
    monkeypatch.setenv(variable, f"http://{server.address}")
    call(f"http://{server.address}/here", "key", 30)

    assert server.seen == [("GET", "/here", "Bearer key")]  # a proxy would get the whole URL


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_https_is_tunnelled_unless_no_proxy_names_the_host(server, monkeypatch, scheme):
    monkeypatch.setenv("https_proxy", scheme + server.address)
    with pytest.raises(ConnectionError, match="403"):
        call(f"https://{server.address}/here", "key", 30)
    assert server.seen == [("CONNECT", server.address, None)]

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with pytest.raises(ConnectionError):  # the server speaks no TLS
        call(f"https://{server.address}/here", "key", 2)
    assert len(server.seen) == 1


def test_a_bad_proxys_login_is_not_shown(server, monkeypatch):
    monkeypatch.setenv("https_proxy", f"ftp://user:hunter2@{server.address}")

    with pytest.raises(ConnectionError, match=r"^https_proxy is not the address of an HTTP proxy$"):
        call(f"https://{server.address}/here", "key", 30)


def test_no_command_loads_these_libraries_before_it_needs_them():
    code = "import sys; from csarf_service import cli, server; cli.build_app(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert {"httpx2", "pydantic_settings"}.isdisjoint(loaded)
