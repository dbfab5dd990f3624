"""A relay before the mock cluster, which gives one topic a `max.message.bytes`."""

import contextlib
import socket
import socketserver
import threading

from confluent_kafka import KafkaError

from tests.mock_cluster import PRODUCE_REQUEST


class _Connection(socketserver.BaseRequestHandler):
    """One request at a time, so that a refusal meets the request that it is meant for."""

    def handle(self):
        limit = self.server
        with contextlib.suppress(OSError), socket.create_connection(limit.target) as broker:
            requests, replies = self.request.makefile("rb"), broker.makefile("rb")
            while size := requests.read(4):
                request = requests.read(int.from_bytes(size))
                is_write = int.from_bytes(request[:2]) == PRODUCE_REQUEST
                if is_write and limit.topic in request and len(request) > limit.max_bytes:
                    limit.cluster.refuse(PRODUCE_REQUEST, KafkaError.MSG_SIZE_TOO_LARGE, 1)
                    limit.n_refused += 1
                broker.sendall(size + request)
                size = replies.read(4)
                self.request.sendall(size + replies.read(int.from_bytes(size)))


class SizeLimit(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, cluster, topic, max_bytes):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.cluster, self.topic, self.max_bytes = cluster, topic.encode(), max_bytes
        self.target = "127.0.0.1", int(cluster.address.rpartition(":")[2])
        self.address, self.n_refused = f"127.0.0.1:{self.server_address[1]}", 0
        cluster.advertise(self.server_address[1])
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.cluster.advertise(self.target[1])
        self.shutdown()
        self.server_close()
