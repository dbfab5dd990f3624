"""A scorer's copy of the profiles on disk, so that it can start while the learner is down."""

import logging
import shutil
from pathlib import Path

from csarf.errors import InputError
from csarf.modelfile.envelope import Format, write_atomically
from csarf.profiles.replica import Replica
from csarf_service.state.files import RESTORE
from csarf_service.state.profile_store import ProfileManifest, ProfileStore

PAGE = Format("page of profiles", b"CSARFPRO", version=1)  # as the learner sends it
CACHED_PROFILES = Format("list of cached profiles", b"CSARFPRC", version=1)

log = logging.getLogger(__name__)


class ProfileCache:
    """Opening it fills an empty replica. `saved_at` is None if nothing was cached."""

    def __init__(self, state_folder: Path, replica: Replica) -> None:
        self._replica, self._folder = replica, state_folder / "cached-profiles"
        self._path, self.saved_at = self._folder / "manifest.bin", None
        try:
            if self._path.exists():
                saved = CACHED_PROFILES.open(self._path.read_bytes(), ProfileManifest)
                replica.reset(saved.profiles.secret)
                self._store = ProfileStore(self._folder, replica.profiles, saved)
                self.saved_at = self._path.stat().st_mtime
                return
        except (InputError, OSError) as error:
            log.error("%s is not used. %s", self._folder, str(error).removesuffix(RESTORE))
            replica.reset(None)  # it may have read some of the rows
        shutil.rmtree(self._folder, ignore_errors=True)
        self._store = ProfileStore(self._folder, replica.profiles, None)

    def save(self) -> None:
        with self._replica.lock:
            # They have another secret now, or the changelog holds some that were forgotten.
            if self._store.profiles is not self._replica.profiles or self._replica.has_forgotten:
                self._store.start_over(self._replica.profiles)
                self._replica.has_forgotten = False
            saved = self._store.commit()
        write_atomically(self._path, CACHED_PROFILES.seal(saved))
        for path in self._folder.glob("*.changelog"):
            if path.name not in saved.names:
                path.unlink()
