"""Reading the config again, in a short-lived process. Its one argument is the socket to its parent.

A list of a million cards takes seconds of Python, which on a thread would delay every request.
"""

import asyncio
import contextlib
import socket
import sys

from csarf.errors import InputError
from csarf_service.config import Config
from csarf_service.config.reloading import ConfigSource, Reloaded, reload_config
from csarf_service.waiting import WorkerFailed
from csarf_service.worker.channel import Channel
from csarf_service.worker.spawn import spawn

_MOST_SECONDS = 300


async def reread(source: ConfigSource, running: Config) -> Reloaded:
    def exchange(channel: Channel) -> Reloaded | InputError:
        channel.send((source, running))
        result: Reloaded | InputError = channel.receive()
        return result

    try:
        process, end = spawn(__name__)
        try:
            result = await asyncio.wait_for(
                asyncio.to_thread(exchange, Channel(end)), _MOST_SECONDS
            )
        finally:
            process.kill()
            await asyncio.to_thread(process.wait)
            end.close()
    except TimeoutError:
        raise WorkerFailed(f"Reading {source.path} took over {_MOST_SECONDS} seconds.") from None
    except (OSError, EOFError):
        raise WorkerFailed(
            f"The process that reads {source.path} failed. The machine may be short of memory."
        ) from None
    if isinstance(result, InputError):
        raise result
    return result


def main() -> None:
    channel = Channel(socket.socket(fileno=int(sys.argv[1])))
    with contextlib.suppress(EOFError, ConnectionError):  # the parent has ended
        source, running = channel.receive()
        result: Reloaded | InputError
        try:
            result = reload_config(source, running)
        except InputError as error:
            result = error
        except OSError as error:
            result = InputError(f"{source.path} can't be read: {error.strerror}.")
        channel.send(result)


if __name__ == "__main__":
    main()
