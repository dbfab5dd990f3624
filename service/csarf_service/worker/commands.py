"""What the rest of the service may ask of the worker."""

from typing import NamedTuple

from csarf.profiles.changes import Cursor
from csarf_service.config import Config, Role
from csarf_service.core.ledger.lookup import AlertCursor


class Start(NamedTuple):
    config: Config
    role: Role = "all"
    take_over: bool = False


class Stop(NamedTuple):
    pass


class ExportModel(NamedTuple):
    known_etag: str | None
    with_sample: bool = True


class ExportChallenger(NamedTuple):
    pass


class ListVersions(NamedTuple):
    pass


class RollBack(NamedTuple):
    version: str | None  # None: the last one before the current model


class SetPaused(NamedTuple):
    is_paused: bool


class LookUp(NamedTuple):
    id: str


class ListAlerts(NamedTuple):
    limit: int
    only_unlabelled: bool
    after: AlertCursor | None


class EmptySpool(NamedTuple):
    pass


class FindErasure(NamedTuple):
    request: str


class FetchProfiles(NamedTuple):
    cursor: Cursor


class Reload(NamedTuple):
    config: Config


Command = (
    Reload
    | FetchProfiles
    | LookUp
    | ListAlerts
    | EmptySpool
    | FindErasure
    | ExportModel
    | ExportChallenger
    | ListVersions
    | RollBack
    | SetPaused
)


class Request(NamedTuple):
    number: int
    command: Command


class Reply(NamedTuple):
    number: int
    result: object  # or the InputError or WaitReason that was in the way
