"""Calls to a schema registry, and what each kind of failure means."""

import contextlib
import logging
import ssl
import urllib.request
from collections.abc import Iterator
from typing import Any

import google.protobuf  # noqa: F401 (so that its absence shows at the start)
import httpx2
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.error import OAuthTokenError, SchemaRegistryError

from csarf.errors import InputError
from csarf_service.config import SchemaRegistry
from csarf_service.core.decode.registered.writer import Source, UnusableSchema
from csarf_service.waiting import WaitReason

# The worker tries again by itself.
_DEFAULTS = {"timeout": 10.0, "max.retries": 0}
_NUMBERS = {*_DEFAULTS, "retries.wait.ms", "retries.max.wait.ms"}
_NUMBERS |= {"cache.capacity", "cache.latest.ttl.sec"}
_TOKEN_URL = "bearer.auth.issuer.endpoint.url"
# The registry's own codes. A proxy or a wrong path also answers 404, but without these.
_NO_SUBJECT, _NO_VERSION, _NO_SCHEMA = 40401, 40402, 40403
_MOST_REFERENCES = 500


class RegistryClient:
    def __init__(self, section: SchemaRegistry) -> None:
        logging.getLogger("httpx2").setLevel(logging.WARNING)  # it logs each request
        settings = _settings(section)
        try:
            self._client = SchemaRegistryClient(settings)
        except OSError as error:
            cause = error.strerror or "it is not a certificate or key"
            detail = f"schema_registry.client: an ssl file can't be used: {cause}."
            raise InputError(detail) from None
        except (ValueError, TypeError) as error:
            # A bad proxy's error would show its URL, which may have a password.
            is_safe = "proxy" not in settings or str(error).startswith("Unrecognized")
            cause = str(error) if is_safe else "the proxy or another setting is not valid"
            raise InputError(f"schema_registry.client: {cause.rstrip('.')}.") from None
        if "proxy" not in settings:
            # A proxy would read the login of a plain HTTP call. The client has no setting for this.
            rest = self._client._rest_client
            rest.session.close()
            rest.session = httpx2.Client(
                verify=rest.verify,
                auth=rest.auth,
                timeout=rest.timeout,
                mounts={"http://": httpx2.HTTPTransport()},
            )

    def require_answer(self) -> None:
        with _waiting_on_failure():
            if type(self._client.get_schema_types()) is not list:
                raise TypeError

    def source(self, id_: int) -> Source | UnusableSchema:
        """Raises a WaitReason unless the registry itself has answered."""
        with _waiting_on_failure():
            try:
                return self._source(id_)
            except UnusableSchema as cause:
                return cause

    def _source(self, id_: int) -> Source:
        with _unusable_on([_NO_SCHEMA], "is not in the registry at schema_registry.url"):
            schema = self._schema(id_, None)
            # Some registries refuse a format for the other types, so the type is found first.
            form = "serialized" if schema.schema_type == "PROTOBUF" else None
            schema = self._schema(id_, form) if form else schema
        if _encrypts(schema):
            raise UnusableSchema("has a rule that encrypts, and csarf doesn't decrypt")
        references: dict[str, str] = {}
        gone = "refers to one that is not in the registry"
        with _unusable_on([_NO_SUBJECT, _NO_VERSION, _NO_SCHEMA], gone):
            self._add_references(schema, form, references, set())
        return Source(schema.schema_type or "AVRO", _text(schema), references)

    def _schema(self, id_: int, form: str | None) -> Schema:
        """The client's cache has no limit, and ignores the format."""
        self._client.clear_caches()  # type: ignore[no-untyped-call]
        return self._client.get_schema(id_, fmt=form)

    def _add_references(
        self, schema: Schema, form: str | None, texts: dict[str, str], seen: set[str]
    ) -> None:
        for reference in schema.references or ():
            name, subject, version = reference.name, reference.subject, reference.version
            if name is None or subject is None or version is None or name in seen:
                continue
            seen.add(name)
            if len(seen) > _MOST_REFERENCES:
                raise UnusableSchema(f"has over {_MOST_REFERENCES} references")
            other = self._client.get_version(subject, version, deleted=True, fmt=form).schema
            self._add_references(other, form, texts, seen)
            texts[name] = _text(other)


def _settings(section: SchemaRegistry) -> dict[str, Any]:
    settings: dict[str, Any] = _DEFAULTS | {"url": section.url}
    for key, secret in section.client.items():
        try:
            value = secret.get_secret_value()
            settings[key] = float(value) if key in _NUMBERS else value
        except ValueError:
            raise InputError(f"schema_registry.client: {key} must be a number.") from None
    is_proxied = not {"http", "all"}.isdisjoint(urllib.request.getproxies())
    if is_proxied and settings.get(_TOKEN_URL, "").lower().startswith("http:"):
        raise InputError(
            f"schema_registry.client: {_TOKEN_URL} must be https, or a proxy sees the secret."
        )
    return settings


def _text(schema: Schema) -> str:
    if type(schema.schema_str) is not str:
        raise TypeError  # some other server's JSON
    return schema.schema_str


def _encrypts(schema: Schema) -> bool:
    """Encrypted text would pass for a category."""
    rules = schema.rule_set
    listed = [*(rules.domain_rules or ()), *(rules.encoding_rules or ())] if rules else []
    return any(str(rule.type).startswith("ENCRYPT") and not rule.disabled for rule in listed)


@contextlib.contextmanager
def _unusable_on(codes: list[int], cause: str) -> Iterator[None]:
    try:
        yield
    except SchemaRegistryError as error:
        if error.http_status_code == 404 and error.error_code in codes:
            raise UnusableSchema(cause) from None
        raise


@contextlib.contextmanager
def _waiting_on_failure() -> Iterator[None]:
    """The errors' own text is left out, since a reply may repeat the login."""
    url, login = "Check schema_registry.url.", "Check [schema_registry.client]."
    try:
        yield
        return
    except SchemaRegistryError as error:
        status = error.http_status_code
        if status in (401, 403):
            detail = f"refused the login, or its right to a schema (HTTP {status}). {login}"
        else:
            detail = f"answered HTTP {status}. {url}"
    except OAuthTokenError:
        detail = f"needs an OAuth token, and none could be had. {login}"
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        if _is_from_tls(error):
            detail = f"can't be reached over TLS. {url} For its certificate, set ssl.ca.location."
        else:
            detail = f"can't be reached ({type(error).__name__}). {url}"
    except (ValueError, TypeError, AttributeError, LookupError):
        detail = f"gave an answer that no registry would. {url}"
    raise WaitReason("schema_registry", f"The schema registry {detail}")


def _is_from_tls(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    return error is not None
