"""Requests over raw sockets, from a process of their own, so that the client costs little."""

import itertools
import multiprocessing
import re
import selectors
import socket
from concurrent.futures import ProcessPoolExecutor
from time import perf_counter
from typing import NamedTuple

CONNECTIONS = 8
_WARM_UP_SECONDS = 0.5
_LENGTH = re.compile(rb"content-length: ([0-9]+)")


class Calls(NamedTuple):
    rate: float
    p99_ms: float
    longest_ms: float


def call(port: int, bodies: list[bytes], seconds: float) -> Calls:
    """Each connection sends its next request as soon as it has the last one's reply."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call_from_here, port, bodies, seconds).result()


def call_from_here(port: int, bodies: list[bytes], seconds: float) -> Calls:
    head = b"POST /v1/score HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    requests = itertools.cycle(
        [b"%sContent-Length: %d\r\n\r\n%s" % (head, len(b), b) for b in bodies]
    )
    selector, sent_at, received, waits = selectors.DefaultSelector(), {}, {}, []

    def send(connection: socket.socket) -> None:
        sent_at[connection], received[connection] = perf_counter(), b""
        connection.sendall(next(requests))

    for _ in range(CONNECTIONS):
        connection = socket.create_connection(("127.0.0.1", port))
        selector.register(connection, selectors.EVENT_READ, connection)
        send(connection)
    start = perf_counter() + _WARM_UP_SECONDS
    while perf_counter() < start + seconds:
        for key, _ in selector.select(1):
            received[key.data] += key.data.recv(65_536)
            if _is_whole(received[key.data]):
                if sent_at[key.data] > start:
                    waits.append(perf_counter() - sent_at[key.data])
                send(key.data)
    return Calls(
        len(waits) / seconds, 1000 * sorted(waits)[len(waits) * 99 // 100], 1000 * max(waits)
    )


def _is_whole(reply: bytes) -> bool:
    if not reply.startswith(b"HTTP/1.1 200"):
        raise RuntimeError(f"A request failed: {reply[:300]!r}")
    headers, _, body = reply.partition(b"\r\n\r\n")
    return bool(length := _LENGTH.search(headers)) and len(body) == int(length[1])
