"""One learner to a group. Its commits say who it is, and show that it is alive."""

import contextlib
import hashlib
import logging
import socket
import time
import uuid
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from csarf.errors import InputError
from csarf_service.core.messages import Partition, Position
from csarf_service.kafka import clients
from csarf_service.kafka.commits import Holder
from csarf_service.kafka.group import Group
from csarf_service.kafka.periodic import Periodic
from csarf_service.waiting import WaitReason

HEARTBEAT_SECONDS, LEASE_SECONDS = 2.0, 15.0

log = logging.getLogger(__name__)


class LearnerLease:
    """A newcomer is refused. If it gets in even so, its higher epoch stops the other."""

    def __init__(self, group: Group, state_id: str, folder: Path, take_over: bool) -> None:
        self._group, self._may_take_over = group, take_over
        self._holder = Holder(state_id, run=uuid.uuid4().hex[:8], folder=_identity(folder))
        self._saved: dict[Partition, Position] = {}
        self._renewals = Periodic(self._renew, HEARTBEAT_SECONDS)
        self._is_failing = False

    def acquire(self, partitions: Sequence[Partition], others: Sequence[Partition]) -> bool:
        """Returns whether the group has any offsets. A learner in another role holds `others`."""
        holders = [commit.holder for commit in self._group.commits(partitions).values()]
        state_ids = {holder and holder.state_id for holder in holders}
        if not self._may_take_over and state_ids - {self._holder.state_id}:
            raise InputError(
                f"The group {self._group.name!r} has offsets that aren't from this state folder. "
                "Either a second learner uses that kafka.group_id, or the state folder was lost. "
                "Restore the folder, or choose another group and output topics. To go on with this "
                "state in place of the other, start with --take-over."
            )
        with contextlib.suppress(WaitReason):  # the right to see them is optional
            partitions = [*partitions, *(self._group.commits(others) if others else ())]
        last = self._last_holder(partitions)
        # The folder's lock shows that a learner on this very folder has ended.
        if last and last.folder not in ("", self._holder.folder) and not self._may_take_over:
            self._wait_out(last, partitions)
        self._holder = replace(self._holder, epoch=last.epoch + 1 if last else 1)
        return bool(holders)

    def commit(self, saved: dict[Partition, Position]) -> None:
        """Also serves lag tools. The checkpoint owns the position, so a failure loses nothing."""
        self._saved = saved
        self._renewals.hurry()

    def keep(self) -> None:
        self._renewals.poll()

    def release(self) -> None:
        """So that a copy of the state, on another machine say, can start at once."""

        def release_and_close() -> None:
            self._renewals.join()
            self._holder = replace(self._holder, folder="")
            with contextlib.suppress(InputError, WaitReason):
                self._renew()
            self._group.close()

        clients.finish_or_abandon(release_and_close)

    def _renew(self) -> None:
        saved, ours = self._saved, self._holder
        if not saved:
            return
        if (last := self._last_holder([*saved])) and last.rank > ours.rank:
            raise InputError(
                f"Another learner has taken over the group {self._group.name!r}, so this one stops."
            )
        self._holder = replace(ours, heartbeat=ours.heartbeat + 1)
        try:
            self._group.commit(saved, self._holder)
        except WaitReason as wait_reason:
            if not self._is_failing:
                log.warning("%s", wait_reason.detail)
            self._is_failing = True
            raise
        self._is_failing = False

    def _last_holder(self, partitions: Sequence[Partition]) -> Holder | None:
        holders = filter(None, (c.holder for c in self._group.commits(partitions).values()))
        return max(holders, key=lambda holder: (holder.rank, holder.heartbeat), default=None)

    def _wait_out(self, holder: Holder, partitions: Sequence[Partition]) -> None:
        log.info(
            "This state last ran from another folder or machine. Waiting up to %d seconds, to see "
            "whether that learner is still alive.",
            LEASE_SECONDS,
        )
        deadline = time.monotonic() + LEASE_SECONDS
        while time.monotonic() < deadline:
            time.sleep(HEARTBEAT_SECONDS / 4)
            last = self._last_holder(partitions)
            if last and not last.folder:
                return
            if last and last != holder:
                raise InputError(
                    f"Another learner is running in the group {self._group.name!r}, on a copy of "
                    "this state folder. Stop it first, or start with --take-over to replace it."
                )


def _identity(folder: Path) -> str:
    """Differs between copies, even those that containers mount at the same path."""
    place = f"{socket.gethostname()} {folder.resolve()} {folder.stat().st_ino}"
    return hashlib.sha256(place.encode(errors="replace")).hexdigest()[:16]
