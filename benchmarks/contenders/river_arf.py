"""River's adaptive random forest, set up as MOA's is."""

from river.drift import ADWIN
from river.forest import ARFClassifier

from benchmarks.contenders import dict_loop, settings
from benchmarks.streams import Stream
from benchmarks.timing import Run

WARM_UP_ROWS = 2000


def run(stream: Stream) -> Run:
    _test_then_train(stream.head(WARM_UP_ROWS))
    return _test_then_train(stream)


def _test_then_train(stream: Stream) -> Run:
    return dict_loop.run(new_forest(stream.n_features), stream)


def new_forest(n_features: int) -> ARFClassifier:
    return ARFClassifier(
        n_models=settings.TREES,
        # Given a share, River would count only the features present in the first row.
        max_features=round(settings.FEATURE_SHARE * n_features),
        lambda_value=settings.POISSON_LAMBDA,
        grace_period=settings.GRACE_PERIOD,
        delta=settings.SPLIT_CONFIDENCE,
        tau=settings.TIE_THRESHOLD,
        warning_detector=ADWIN(delta=settings.WARNING_DELTA),
        drift_detector=ADWIN(delta=settings.DRIFT_DELTA),
        leaf_prediction="nba",
        # At the default of 0.99 it hardly splits when fraud is under 1%: fast, but useless.
        max_share_to_split=1.0,
        seed=settings.SEED,
    )
