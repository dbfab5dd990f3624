"""A scorer's last good model, so that it can start while the learner is down."""

from msgspec import Struct

from csarf.modelfile.envelope import Format

CACHED_MODEL = Format("cached model", b"CSARFCAC", version=1)
CACHE_FILE = "cached-model.bin"
GENERATION_HEADER = "Csarf-Model-Generation"


class Export(Struct):
    """The learner's model, as its export route gives it."""

    model: bytes  # a model file
    generation: int
    etag: str
