"""A broker for trying csarf without Kafka: `python -m csarf_service.kafka.trial_broker`.

The embedded broker can't choose its port. So this listens on Kafka's usual one, and passes each
connection on. A client then learns the embedded broker's own address, and goes there.
"""

import asyncio
import contextlib
import sys
from typing import Annotated

import typer

from csarf_service.kafka.embedded import EmbeddedBroker


def main(port: Annotated[int, typer.Option(min=1, max=65_535)] = 9092) -> None:
    """Run a throwaway broker on loopback, until stopped."""
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(_listen(port, EmbeddedBroker()))


async def _listen(port: int, broker: EmbeddedBroker) -> None:
    async def forward(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        replies, requests = await asyncio.open_connection(*broker.address.rsplit(":", 1))
        with contextlib.suppress(asyncio.CancelledError):  # or Ctrl-C prints a traceback
            await asyncio.gather(_copy(reader, requests), _copy(replies, writer))

    try:
        server = await asyncio.start_server(forward, "127.0.0.1", port)
    except OSError:
        sys.exit(f"Error: can't listen on port {port}. Is a broker there? Or choose with --port.")
    print(
        f"A trial broker is at localhost:{port}. It keeps only the last 5 MiB of each partition, "
        "and nothing once it stops.",
        flush=True,
    )
    await server.serve_forever()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(ConnectionError):
        while data := await reader.read(65_536):
            writer.write(data)
            await writer.drain()


if __name__ == "__main__":
    typer.run(main)
