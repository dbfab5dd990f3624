"""Fills NUMBA_CACHE_DIR while the image is built, so that a container need not compile."""

import os
import uuid
from pathlib import Path

from csarf.forest.warmup import compile_scoring
from csarf_service.core.warmup import compile_learning

compile_learning()
compile_scoring()
# How the entrypoint tells this build's kernels from those an older image left in the volume.
Path(os.environ["NUMBA_CACHE_DIR"], "build-id").write_text(uuid.uuid4().hex)
