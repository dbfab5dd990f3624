"""Models that have left the config, kept so that their ids can bring them back."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from csarf.errors import InputError
from csarf.forest.model import Model
from csarf.modelfile.envelope import write_atomically
from csarf_service.config import Config
from csarf_service.core.challenger.roster import Roster, reassign
from csarf_service.core.challenger.stage import SavedChallenger
from csarf_service.core.pipeline import SavedPipeline
from csarf_service.state.versions import rewrite_models


class Arranged(NamedTuple):
    saved: SavedPipeline  # with its models in the config's roles
    leaving: dict[int, bytes]  # the model files to set aside, by serial
    notes: list[str]


class SetAside:
    def __init__(self, state_folder: Path) -> None:
        self.folder = state_folder / "set-aside"

    def arrange(self, saved: SavedPipeline, config: Config) -> Arranged:
        """It writes nothing, since the models may yet turn out not to fit the config."""
        before, was = saved.roster, saved.challenger
        is_catching_up = was is not None and was.next_position is not None
        roster, generation, notes = reassign(before, saved.generation, config, is_catching_up)
        running = {before.serials[before.champion]: saved.model}
        if was and before.challenger:
            running[before.serials[before.challenger]] = was.model

        def model_of(id_: str) -> bytes:
            return running.get(serial := roster.serials[id_]) or self._read(id_, serial)

        challenger = None
        if roster.challenger and roster.serials[roster.challenger] <= before.last_serial:
            next_position = (
                was.next_position if was and roster.challenger == before.challenger else None
            )
            comparison = was.comparison if was else None
            challenger = SavedChallenger(model_of(roster.challenger), next_position, comparison)
        model = model_of(roster.champion)
        saved = replace(
            saved, model=model, generation=generation, roster=roster, challenger=challenger
        )
        leaving = {serial: running[serial] for serial in roster.set_aside_serials & running.keys()}
        return Arranged(saved, leaving, notes)

    def write(self, models: dict[int, bytes]) -> None:
        """Before any checkpoint that lacks them."""
        for serial, model in models.items():
            self.folder.mkdir(exist_ok=True)
            write_atomically(self._path(serial), model)

    def rewrite(self, edit: Callable[[Model], bool]) -> None:
        rewrite_models(self.folder, sorted(self.folder.glob("*.csarf")), edit)

    def paths_of(self, roster: Roster) -> set[Path]:
        return set(map(self._path, roster.set_aside_serials))

    def _read(self, id_: str, serial: int) -> bytes:
        try:
            return self._path(serial).read_bytes()
        except FileNotFoundError:
            raise InputError(
                f"The model {id_!r} was set aside in {self._path(serial)}, which is missing. "
                "Restore it from a backup, or use another id."
            ) from None

    def _path(self, serial: int) -> Path:
        return self.folder / f"{serial}.csarf"
