"""A scorer's supply of models: from its cache at first, and then from the learner."""

import logging
import time
from http import HTTPStatus

from csarf import modelfile
from csarf.errors import InputError
from csarf.forest.summary import summarize
from csarf.modelfile.envelope import write_atomically
from csarf_service.config import Config
from csarf_service.core.compatibility import check_served
from csarf_service.core.score import ModelSnapshot
from csarf_service.http_client import StatusError
from csarf_service.state.cache import CACHE_FILE, CACHED_MODEL, GENERATION_HEADER, Export
from csarf_service.worker.polling import CALL_FAILURES, LearnerRoute
from csarf_service.worker.report import ModelView, ScorerStatus

log = logging.getLogger(__name__)


class ModelPoller:
    seconds = 1

    def __init__(self, config: Config) -> None:
        self._config, self._cache = config, config.state.directory / CACHE_FILE
        self._route = LearnerRoute(config, "/v1/model/export")
        self.view: ModelView | None = None
        self.status = ScorerStatus(None, 0)
        self._etag = ""
        try:
            if self._cache.exists():
                cached = CACHED_MODEL.open(self._cache.read_bytes(), Export)
                self._take(cached, self._cache.stat().st_mtime)
        except InputError as error:
            log.error("%s is not used. %s", self._cache, error)

    def poll(self) -> str:
        """Returns what went wrong, if anything did."""
        asked_at = time.time()
        try:
            export = self._download()
        except CALL_FAILURES as error:
            return self._route.fault("model", error)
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
            reply = self._route.call("?sample=false", self._etag)
        except StatusError as error:
            if error.code == HTTPStatus.NOT_MODIFIED:
                return None
            raise
        generation = int(reply.headers.get(GENERATION_HEADER, 0))
        return Export(reply.content, generation, reply.headers.get("ETag", ""))

    def _take(self, export: Export, confirmed_at: float) -> None:
        model = modelfile.from_bytes(export.model)
        check_served(model, self._config)
        self.view = ModelView(
            ModelSnapshot(model.snapshot(), export.generation), summarize(model), None
        )
        self._etag, self.status = export.etag, self.status._replace(confirmed_at=confirmed_at)
