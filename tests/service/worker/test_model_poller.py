import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from csarf import modelfile
from csarf_service.worker.model_poller import ModelPoller
from tests.e2e.learner import unbroken
from tests.service.samples import config, payments


class Exporter(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.model)


@pytest.fixture
def learner():
    with HTTPServer(("127.0.0.1", 0), Exporter) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def model_after(n_payments):
    return modelfile.to_bytes(unbroken(config(), payments(n_payments)).model)


def version(poller):
    return sum(poller.view.model.snapshot.n_learned)


def test_a_damaged_model_is_refused_and_the_last_good_one_kept(learner, tmp_path):
    url = f"http://127.0.0.1:{learner.server_port}"
    settings = config(scorer={"learner_url": url}, state={"directory": tmp_path})
    poller, newer = ModelPoller(settings), model_after(20)
    learner.model = model_after(10)
    assert poller.poll() == ""
    confirmed_at = poller.status.confirmed_at

    for learner.model in (newer[:-1], newer[:-1] + bytes([newer[-1] ^ 1])):
        assert "refused" in poller.poll()

    assert poller.status == (confirmed_at, 2)
    assert version(poller) == 10
    assert version(ModelPoller(settings)) == 10  # after a restart, from the cache

    learner.model = newer
    assert poller.poll() == ""
    assert version(poller) == 20
