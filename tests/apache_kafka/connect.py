"""A standalone Kafka Connect worker on loopback, driven through its REST API."""

import contextlib
import subprocess

import httpx2

from tests.apache_kafka.jars import java, write_properties
from tests.ports import free_port
from tests.waiting import eventually

_WORKER = "org.apache.kafka.connect.cli.ConnectStandalone"
_JSON = "org.apache.kafka.connect.json.JsonConverter"


class Connect:
    def __init__(self, url, log):
        self.http, self._log = httpx2.Client(base_url=url, timeout=90, trust_env=False), log

    @property
    def log(self):
        return self._log.read_text()[-5000:]

    @contextlib.contextmanager
    def connector(self, name, settings):
        reply = self.http.put(f"/connectors/{name}/config", json=settings)
        assert reply.status_code == 201, reply.text
        try:
            yield
        finally:
            self.http.delete(f"/connectors/{name}")


@contextlib.contextmanager
def kafka_connect(folder, bootstrap_servers):
    url, log = f"http://127.0.0.1:{free_port()}", folder / "log"
    settings = {
        "bootstrap.servers": bootstrap_servers,
        "listeners": url,
        "key.converter": _JSON,
        "value.converter": _JSON,
        "offset.storage.file.filename": folder / "offsets",
        "plugin.discovery": "service_load",  # the default scans every jar
    }
    command = java(_WORKER, write_properties(folder / "worker.properties", settings))
    with log.open("w") as out:
        process = subprocess.Popen(command, stdout=out, stderr=out, cwd=folder)
    worker = Connect(url, log)

    def is_up():
        assert process.poll() is None, worker.log
        with contextlib.suppress(httpx2.TransportError):
            return worker.http.get("/health").status_code == 200

    try:
        eventually(is_up, 180, lambda: worker.log)
        yield worker
    finally:
        process.kill()
        process.wait()
