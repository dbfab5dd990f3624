"""An estimator for each strategy, for tests that hold for all of them."""

from csarf import ARFClassifier, ARFResamplingClassifier, CSARFClassifier

EVERY_STRATEGY = ("global", "local", "calibrated", "boosted", "arf", "arf-re")
_BASELINES = {"arf": ARFClassifier, "arf-re": ARFResamplingClassifier}


def estimator(strategy, **settings):
    if strategy in _BASELINES:
        return _BASELINES[strategy](**settings)
    return CSARFClassifier(strategy=strategy, **settings)


def short_window(strategy, size):
    """The setting for a class window of this size, where the strategy has one."""
    return {} if strategy in _BASELINES else {"window_size": size}
