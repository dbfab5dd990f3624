"""A broker for trying csarf without Kafka.

The embedded broker can't choose its port. So this listens on Kafka's usual one, and passes each
connection on. A client then learns the embedded broker's own address, and goes there.
"""

import asyncio
import contextlib
from collections.abc import Callable

from csarf.errors import InputError
from csarf_service.kafka.embedded import EmbeddedBroker


def run(port: int, on_ready: Callable[[], None]) -> None:
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(_listen(port, EmbeddedBroker(), on_ready))


async def _listen(port: int, broker: EmbeddedBroker, on_ready: Callable[[], None]) -> None:
    async def forward(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        replies, requests = await asyncio.open_connection(*broker.address.rsplit(":", 1))
        with contextlib.suppress(asyncio.CancelledError):  # or Ctrl-C prints a traceback
            await asyncio.gather(_copy(reader, requests), _copy(replies, writer))

    try:
        server = await asyncio.start_server(forward, "127.0.0.1", port)
    except OSError:
        advice = "Is a broker there already? Choose another with --port."
        raise InputError(f"Can't listen on port {port}. {advice}") from None
    on_ready()
    await server.serve_forever()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(ConnectionError):
        while data := await reader.read(65_536):
            writer.write(data)
            await writer.drain()
