"""Answering requests that arrive together as one batch, which costs little more than one does."""

import asyncio
from collections.abc import Callable, Sequence

_MOST_TURNS = 4  # of the event loop, so that a steady flow of requests can't hold a group open

Replies = Sequence[bytes | Exception]


class RequestGroups:
    """A group closes after a turn of the event loop that adds no request. No timer is involved."""

    def __init__(self, answer: Callable[[list[bytes]], Replies]) -> None:
        self._answer = answer
        self._waiting: dict[asyncio.Future[bytes], bytes] = {}

    def join(self, body: bytes) -> asyncio.Future[bytes]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._close_unless_growing, 0, _MOST_TURNS)
        reply = loop.create_future()
        self._waiting[reply] = body
        return reply

    def _close_unless_growing(self, size_before: int, turns_left: int) -> None:
        if (size := len(self._waiting)) > size_before and turns_left:
            asyncio.get_running_loop().call_soon(self._close_unless_growing, size, turns_left - 1)
        else:
            self._close()

    def _close(self) -> None:
        group = {reply: body for reply, body in self._waiting.items() if not reply.cancelled()}
        self._waiting = {}
        try:
            replies = self._answer(list(group.values())) if group else []
        except Exception as error:  # all fail, since a second try would count them twice
            replies = [error] * len(group)
        for future, reply in zip(group, replies, strict=True):
            if isinstance(reply, Exception):
                future.set_exception(reply)
            else:
                future.set_result(reply)
