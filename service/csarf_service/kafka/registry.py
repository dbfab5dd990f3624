"""Fetching the schemas that a batch needs, before the decoder sees it."""

import threading
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from operator import attrgetter

from csarf.errors import InputError
from csarf_service.config import Config
from csarf_service.core.decode.decoder import Decoder
from csarf_service.core.decode.registered import framing
from csarf_service.core.decode.registered.writer import Source, UnusableSchema
from csarf_service.core.messages import Record
from csarf_service.waiting import WaitReason

PATIENCE_SECONDS = 3.0
# Random bytes after a zero byte look like an id, and 99% of those are larger than any that a
# registry has counted up to. Once a batch has had this many misses, such ids aren't asked for.
_MOST_MISSES, _LARGE_ID = 20, 2**24
_INSTALL = "[schema_registry] needs more packages. Install them: pip install 'csarf[registry]'"

Answers = dict[int, Source | UnusableSchema]


class Registry:
    def __init__(self, config: Config, decoder: Decoder) -> None:
        self._served_topic, self._has_keys = config.kafka.served_topic, config.fields.id_from_key
        self._fetch: Future[None] | None = None
        self._answers: Answers = {}
        self._n_calls_since_wait = 2
        self._client = None
        if config.schema_registry:
            try:
                from csarf_service.kafka.registry_client import RegistryClient
            except ImportError:
                raise InputError(_INSTALL) from None
            self._client = RegistryClient(config.schema_registry)
            is_legit_by_default = config.labels is not None and config.labels.missing == "legit"
            self._schemas = decoder.use_registry(is_legit_by_default)

    def fetch_for(self, records: Sequence[Record]) -> None:
        """Raises a WaitReason if the registry can't answer soon. Then call it again."""
        if self._client is None:
            return
        records = [record for record in records if record.topic != self._served_topic]
        ids = framing.schema_ids(map(attrgetter("value"), records))
        if self._has_keys:
            ids |= framing.schema_ids(map(attrgetter("key"), records))
        self._schemas.make_room(ids)
        # An unknown id may be registered at any time, so each batch asks again. But one that had
        # to wait may be read from Kafka a second time, and would then wait for ever.
        self._n_calls_since_wait += 1
        if self._n_calls_since_wait > 2:
            self._schemas.forget_refusals()
        while lacking := self._schemas.lacks(ids):
            try:
                self._wait_for(lacking)
            except WaitReason:
                self._n_calls_since_wait = 0
                raise
            for id_, answer in self._answers.items():
                self._schemas.add(id_, answer)
            self._answers = {}

    @property
    def is_fetching(self) -> bool:
        """Whether the last WaitReason came of slowness, and not of a failure."""
        return self._fetch is not None

    def require_answer(self) -> None:
        """Raises a WaitReason unless a registry answers at the URL, and takes the login."""
        if self._client:
            self._client.require_answer()

    def _wait_for(self, ids: Collection[int]) -> None:
        """The fetch has a thread, so that a slow one goes on while the worker does its rounds."""
        if self._fetch is None:
            self._fetch = Future()
            arguments = ids, self._fetch
            threading.Thread(target=self._run, args=arguments, name="Schemas", daemon=True).start()
        try:
            failure = self._fetch.exception(PATIENCE_SECONDS)
        except TimeoutError:
            detail = "The schema registry hasn't answered yet. Check schema_registry.url."
            raise WaitReason("schema_registry", detail) from None
        self._fetch = None
        if failure:
            raise failure

    def _run(self, ids: Collection[int], fetch: Future[None]) -> None:
        """Answers outlast a failure, so that a registry's limit on requests can't stop progress."""
        assert self._client
        answers = self._answers
        n_misses = sum(isinstance(answer, UnusableSchema) for answer in answers.values())
        try:
            for id_ in sorted(set(ids) - answers.keys()):
                if n_misses >= _MOST_MISSES and id_ >= _LARGE_ID:
                    cause = "wasn't asked for, since many such ids are not in the registry"
                    answers[id_] = UnusableSchema(cause)
                else:
                    answers[id_] = self._client.source(id_)
                    n_misses += isinstance(answers[id_], UnusableSchema)
        except Exception as failure:
            fetch.set_exception(failure)
        else:
            fetch.set_result(None)
