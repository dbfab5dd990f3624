"""Online fraud detection with the Cost-sensitive Adaptive Random Forest.

The names exported here are the library's public interface. Its modules are internal.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from csarf.estimators.baselines import ARFClassifier, ARFResamplingClassifier
    from csarf.estimators.classifiers import CSARFClassifier
    from csarf.estimators.profiles import EntityProfiles

__version__ = "0.2.0"  # the package's metadata, the command, the API and the metrics read this
__all__ = ["ARFClassifier", "ARFResamplingClassifier", "CSARFClassifier", "EntityProfiles"]
_MODULES = {"CSARFClassifier": "classifiers", "EntityProfiles": "profiles"}


def __getattr__(name: str) -> object:
    """The estimators load on first use, so that the service doesn't wait for River."""
    if name not in __all__:
        raise AttributeError(f"module 'csarf' has no attribute {name!r}")
    module = _MODULES.get(name, "baselines")
    return getattr(importlib.import_module(f"csarf.estimators.{module}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
