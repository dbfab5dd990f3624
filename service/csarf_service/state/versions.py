"""Earlier models, kept by the hour and by the day so that wrong labels can be undone."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from csarf import modelfile
from csarf.errors import InputError
from csarf.forest.model import Model
from csarf.modelfile.envelope import write_atomically

N_HOURLY, N_DAILY = 24, 35
_N_EXTRA = 8  # from starts and rollbacks

_TIME = "%Y%m%dT%H%M%SZ"
_FILE = re.compile(r"([0-9]{8}T[0-9]{6}Z)-([0-9]+)-([0-9]+)\.csarf")


class Version(NamedTuple):
    saved_at: datetime
    generation: int
    n_learned: int
    model_id: str | None = None  # which the roster knows, and the file doesn't

    @property
    def name(self) -> str:
        return f"{self.generation}-{self.n_learned}"


class Versions:
    def __init__(self, state_folder: Path) -> None:
        self._folder = state_folder / "models"

    def kept(self) -> list[Version]:
        """The oldest first."""
        found = filter(None, (_FILE.fullmatch(path.name) for path in self._folder.glob("*")))
        return sorted(
            Version(datetime.strptime(m[1], _TIME).replace(tzinfo=UTC), int(m[2]), int(m[3]))
            for m in found
        )

    def load(self, version: Version) -> Model:
        try:
            return modelfile.load(self._path(version))
        except OSError as error:
            raise InputError(f"Version {version.name} can't be read: {error.strerror}.") from None

    def keep(self, model: Model, generation: int, now: datetime) -> None:
        """Does nothing if this model is kept already."""
        version = Version(now, generation, sum(model.view().n_learned))
        if any(other.name == version.name for other in self.kept()):
            return
        self._folder.mkdir(exist_ok=True)
        write_atomically(self._path(version), modelfile.to_bytes(model))
        versions = self.kept()
        for old in set(versions) - _worth_keeping(versions):
            self._path(old).unlink()
        for cut_short in self._folder.glob("*.partial"):
            cut_short.unlink()

    def rewrite(self, edit: Callable[[Model], bool]) -> None:
        rewrite_models(self._folder, map(self._path, self.kept()), edit)

    def _path(self, version: Version) -> Path:
        return self._folder / f"{version.saved_at.strftime(_TIME)}-{version.name}.csarf"


def rewrite_models(folder: Path, paths: Iterable[Path], edit: Callable[[Model], bool]) -> None:
    """Those that `edit` says it has changed. A damaged one can't be edited, so it goes."""
    for cut_short in folder.glob("*.partial"):
        cut_short.unlink()
    for path in paths:
        try:
            model = modelfile.from_bytes(path.read_bytes())
        except InputError:
            path.unlink()
            continue
        if edit(model):
            write_atomically(path, modelfile.to_bytes(model))


def _worth_keeping(versions: list[Version]) -> set[Version]:
    hourly = _first_of_each(versions, lambda moment: (moment.date(), moment.hour))[-N_HOURLY:]
    daily = _first_of_each(versions, datetime.date)[-N_DAILY:]
    extra = [version for version in versions if version > hourly[0] and version not in hourly]
    return {*hourly, *daily, *extra[-_N_EXTRA:]}


def _first_of_each(versions: list[Version], period: Callable[[datetime], object]) -> list[Version]:
    return sorted({period(version.saved_at): version for version in reversed(versions)}.values())
