"""A scorer's supply of profiles: from its cache at first, and then from the learner."""

import time
from http import HTTPStatus
from urllib.parse import urlencode

from csarf.errors import InputError
from csarf.profiles.changes import Cursor, Page
from csarf.profiles.replica import Replica
from csarf_service.config import Config
from csarf_service.state.profile_cache import PAGE, ProfileCache
from csarf_service.worker.polling import CALL_FAILURES, LearnerRoute
from csarf_service.worker.report import ProfileStatus


class ProfilePoller:
    seconds = 0.25

    def __init__(self, config: Config, replica: Replica) -> None:
        self._route, self._replica = LearnerRoute(config, "/v1/profiles/changes"), replica
        self._cache, self._cursor = ProfileCache(config.state.directory, replica), Cursor()
        self._cache_seconds, self._cache_due = config.state.checkpoint_seconds, 0.0
        self._confirmed_at = self._cache.saved_at
        self.is_ready = False  # it has caught up, or has a cache and has tried

    @property
    def status(self) -> ProfileStatus:
        return ProfileStatus.of(self._replica.profiles, self._confirmed_at)

    def poll(self) -> str:
        """Returns what went wrong, if anything did."""
        asked_at = time.time()
        try:
            while not self._fetch().ends_pass:
                pass
            self._confirmed_at = asked_at
        except (*CALL_FAILURES, InputError) as error:
            if getattr(error, "code", None) in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
                return "The learner has no profiles. Give it this scorer's schema.entities."
            return self._route.fault("profiles", error)
        finally:
            self.is_ready = self._confirmed_at is not None
        if time.monotonic() >= self._cache_due:
            try:
                self._cache.save()
            except OSError as error:
                return f"Can't cache the profiles on disk: {error}."
            self._cache_due = time.monotonic() + self._cache_seconds
        return ""

    def _fetch(self) -> Page:
        reply = self._route.call(f"?{urlencode(self._cursor._asdict())}")
        page = PAGE.open(reply.content, Page)
        if page.secret != self._replica.profiles.secret:
            self._confirmed_at = None  # the learner has another state, so these are of no use
        self._replica.apply(page)
        self._cursor = page.cursor
        return page
