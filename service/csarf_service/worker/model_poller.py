"""A scorer's supply of models: from its cache at first, and then from the learner."""

import logging
import time
import urllib.error
from http import HTTPStatus
from http.client import HTTPException

from csarf import modelfile
from csarf.errors import InputError
from csarf.forest.summary import summarize
from csarf.modelfile.envelope import write_atomically
from csarf_service import http_client
from csarf_service.config import Config
from csarf_service.core.compatibility import check_served
from csarf_service.core.score import ModelSnapshot
from csarf_service.state.cache import CACHE_FILE, CACHED_MODEL, GENERATION_HEADER, Export
from csarf_service.worker.report import ModelView, ScorerStatus

_POLL_SECONDS = 1
_TIMEOUT_SECONDS = 30

log = logging.getLogger(__name__)


class ModelPoller:
    def __init__(self, config: Config) -> None:
        assert config.scorer
        self._config, self._cache = config, config.state.directory / CACHE_FILE
        self._url = f"{str(config.scorer.learner_url).rstrip('/')}/v1/model/export"
        self._key = config.scorer.api_key.get_secret_value()
        self.view: ModelView | None = None
        self.status = ScorerStatus(None, 0)
        self._etag = ""
        try:
            if self._cache.exists():
                cached = CACHED_MODEL.open(self._cache.read_bytes(), Export)
                self._take(cached, self._cache.stat().st_mtime)
        except InputError as error:
            log.error("%s is not used. %s", self._cache, error)

    def poll_forever(self) -> None:
        told = ""
        while True:
            started, fault = time.monotonic(), self.poll()
            if fault != told:
                log.log(logging.ERROR if fault else logging.INFO, fault or "Models arrive again.")
                told = fault
            time.sleep(max(0.1, started + _POLL_SECONDS - time.monotonic()))

    def poll(self) -> str:
        """Returns what went wrong, if anything did."""
        asked_at = time.time()
        try:
            export = self._download()
        except (OSError, HTTPException, ValueError) as error:
            return f"Can't fetch the model from {self._url}: {_cause(error)}."
        if export is None:
            self.status = self.status._replace(confirmed_at=asked_at)
            return ""
        try:
            self._take(export, asked_at)
        except InputError as error:
            self.status = self.status._replace(n_refused_models=self.status.n_refused_models + 1)
            return f"The learner's model was refused. {error}"
        try:
            write_atomically(self._cache, CACHED_MODEL.seal(export))
        except OSError as error:
            return f"Can't cache the model on disk: {error}."
        return ""

    def _download(self) -> Export | None:
        try:
            with http_client.call(self._url, self._key, _TIMEOUT_SECONDS, etag=self._etag) as reply:
                generation = int(reply.headers.get(GENERATION_HEADER, 0))
                return Export(reply.read(), generation, reply.headers.get("ETag", ""))
        except urllib.error.HTTPError as error:
            error.close()
            if error.code == HTTPStatus.NOT_MODIFIED:
                return None
            raise

    def _take(self, export: Export, confirmed_at: float) -> None:
        model = modelfile.from_bytes(export.model)
        check_served(model, self._config)
        self.view = ModelView(
            ModelSnapshot(model.snapshot(), export.generation), summarize(model), None
        )
        self._etag, self.status = export.etag, self.status._replace(confirmed_at=confirmed_at)


def _cause(error: Exception) -> str:
    if getattr(error, "code", None) in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return "scorer.api_key must be one of the learner's admin keys"
    return str(error)
