"""The service's settings: a TOML file, overridden by the environment and then by flags."""

from csarf_service.config.broker import Kafka
from csarf_service.config.loading import build_config, load_config
from csarf_service.config.registry import SchemaRegistry
from csarf_service.config.sections import Config, Http, Labels, Role, Schema, State

__all__ = [
    "Config",
    "Http",
    "Kafka",
    "Labels",
    "Role",
    "Schema",
    "SchemaRegistry",
    "State",
    "build_config",
    "load_config",
]
