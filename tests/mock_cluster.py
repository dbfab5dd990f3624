"""librdkafka's mock cluster through its C interface, which can inject faults."""

import ctypes
from pathlib import Path
from typing import ClassVar

import confluent_kafka

PRODUCE_REQUEST, FETCH_REQUEST, COMMIT_REQUEST = 0, 1, 8
OFFSET_FETCH_REQUEST, FIND_COORDINATOR_REQUEST, _API_VERSIONS_REQUEST = 9, 10, 18

_PACKAGE = Path(confluent_kafka.__file__).parent
_LIBRARIES = [
    *_PACKAGE.parent.glob("confluent_kafka.libs/librdkafka*"),
    *_PACKAGE.glob(".dylibs/librdkafka*"),
]
_C = ctypes.CDLL(str(_LIBRARIES[0]))


def _call(name, *arguments, returns=ctypes.c_int):
    function = getattr(_C, f"rd_kafka_{name}")
    function.restype = returns
    return function(*arguments)


def _pointer(name, *arguments):
    return ctypes.c_void_p(_call(name, *arguments, returns=ctypes.c_void_p))


class MockCluster:
    client_settings: ClassVar = {"fetch.wait.max.ms": 10}

    def __init__(self):
        settings, no_size = _pointer("conf_new"), ctypes.c_size_t(0)
        _call("conf_set", settings, b"log_level", b"0", None, no_size)
        self._client = _pointer("new", 0, settings, None, no_size)
        self._cluster = _pointer("mock_cluster_new", self._client, 1)
        self.address = _call(
            "mock_cluster_bootstraps", self._cluster, returns=ctypes.c_char_p
        ).decode()

    def create_topic(self, name, partitions):
        assert _call("mock_topic_create", self._cluster, name.encode(), partitions, 1) == 0

    def delete_records(self, name, partition, before):
        offset = ctypes.c_int64(before)
        code = _call(
            "mock_partition_delete_records", self._cluster, name.encode(), partition, offset
        )
        assert code == 0

    def set_topic_error(self, name, code):
        _call("mock_topic_set_error", self._cluster, name.encode(), code)

    def advertise(self, port):
        """Have clients come back through another port on loopback."""
        _call("mock_broker_set_host_port", self._cluster, 1, b"127.0.0.1", port)

    def go_down(self):
        _call("mock_broker_set_down", self._cluster, 1)

    def come_up(self):
        _call("mock_broker_set_up", self._cluster, 1)

    def delay_connections(self, seconds):
        """As the handshakes of TLS and SASL do on a slow link."""
        one, ms = ctypes.c_size_t(1), int(1000 * seconds)
        for _ in range(100):
            arguments = self._cluster, 1, _API_VERSIONS_REQUEST, one, 0, ms
            _call("mock_broker_push_request_error_rtts", *arguments)

    def refuse(self, request, code, times):
        codes = (ctypes.c_int * times)(*[code] * times)
        _call(
            "mock_push_request_errors_array", self._cluster, request, ctypes.c_size_t(times), codes
        )

    def stop_refusing(self, request):
        _call("mock_clear_request_errors", self._cluster, request)

    def close(self):
        _call("mock_cluster_destroy", self._cluster)
        _call("destroy", self._client)
