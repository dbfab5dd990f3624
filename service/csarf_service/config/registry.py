"""The [schema_registry] section."""

from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator

from csarf_service.config.client_settings import client_settings
from csarf_service.config.values import Section


class SchemaRegistry(Section):
    url: str = Field(
        description="One URL, or several of one cluster with commas between them. It takes no "
        "user or password."
    )
    client: dict[str, SecretStr] = Field(
        default_factory=dict,
        description="A table of logins and TLS settings for confluent-kafka's registry client. "
        "Its `timeout` is 10 seconds.",
    )

    @field_validator("url")
    @classmethod
    def _is_a_url_without_secrets(cls, urls: str) -> str:
        for url in urls.split(","):
            if "@" in url or "?" in url:
                raise ValueError(
                    "it takes no user, password or query; use [schema_registry.client]"
                )
            try:
                parts = urlsplit(url.strip())
                is_valid = url.strip().startswith(("http://", "https://")) and parts.port != 0
            except ValueError:
                is_valid = False
            if not (is_valid and parts.hostname):
                raise ValueError("give a URL that starts with http:// or https://")
        return urls

    @field_validator("client", mode="before")
    @classmethod
    def _as_client_settings(cls, table: Any) -> Any:
        if isinstance(table, dict) and "url" in table:
            raise ValueError("url can't be set: use schema_registry.url")
        return client_settings(table) if isinstance(table, dict) else table
