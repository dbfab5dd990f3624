import contextlib
import random
import socket

_given = set()


def free_port():
    """Below the range for outgoing connections, one of which could take it during a restart."""
    while True:
        port = random.SystemRandom().randrange(10_000, 32_000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            if port not in _given:
                _given.add(port)
                return port
