"""A scorer's last good model, so that it can start while the learner is down."""

from pathlib import Path

from msgspec import Struct

from csarf.modelfile.envelope import Format, write_atomically

CACHED_MODEL = Format("cached model", b"CSARFCAC", version=1)
GENERATION_HEADER = "Csarf-Model-Generation"


class Export(Struct):
    """The learner's model, as its export route gives it."""

    model: bytes  # a model file
    generation: int
    etag: str


class Cache:
    def __init__(self, state_folder: Path) -> None:
        self.path = state_folder / "cached-model.bin"

    def read(self) -> Export | None:
        return CACHED_MODEL.open(self.path.read_bytes(), Export) if self.path.exists() else None

    def write(self, export: Export) -> None:
        write_atomically(self.path, CACHED_MODEL.seal(export))
