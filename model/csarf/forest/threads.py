"""Sharing a forest's members among threads."""

import functools
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

Result = TypeVar("Result")


class TreeThreadPool:
    """Starts with the members that took longest last time, so that the threads end together."""

    def __init__(self, n_members: int) -> None:
        self._seconds = [0.0] * n_members

    def run(self, task: Callable[[int, int], Result], n_jobs: int) -> list[Result]:
        """Calls `task` with each member and the next. The results are in no particular order."""
        seconds, results = self._seconds, []
        members = sorted(range(len(seconds)), key=seconds.__getitem__)

        def work() -> None:
            while True:
                try:
                    member = members.pop()
                except IndexError:
                    return
                start = time.perf_counter()
                results.append(task(member, member + 1))
                seconds[member] = time.perf_counter() - start

        # The caller works too, which saves waking it after each member.
        n_helpers = min((os.cpu_count() or 1) if n_jobs == -1 else n_jobs, len(members)) - 1
        helpers = [_pool(n_helpers, os.getpid()).submit(work) for _ in range(n_helpers)]
        try:
            work()
        finally:
            wait(helpers)  # even after Ctrl-C, since they write to the trees
        for helper in helpers:
            helper.result()
        return results


@functools.lru_cache(maxsize=4)
def _pool(n_threads: int, process_id: int) -> ThreadPoolExecutor:
    """By process, since threads don't survive a fork."""
    return ThreadPoolExecutor(n_threads)
