"""Generated payments as the drift monitor gets them, with nights and weekends."""

import numpy as np

from csarf_service.core.batch import Batch
from csarf_service.core.drift import DriftMonitor
from tests.service.samples import config

HOUR, DAY = 3600, 86_400
MONDAY = 1_700_438_400
NUMERIC = ["amount", "device_age", "hour", "is_weekend", "centred", "sequence"]
CATEGORICAL = ["shop_type", "weekday", "session", "merchant"]
SCHEMA = {"numeric": NUMERIC, "categorical": CATEGORICAL, "time": "ts"}
SETTINGS = config(SCHEMA)
AT = {name: at for at, name in enumerate(NUMERIC + CATEGORICAL)}


def code(number):
    """Scattered as a category's hash is."""
    return (np.asarray(number, np.int64) + 1) * 2_654_435_761 % 2**32


class Stream:
    """Each hour has a burst of `per_hour` rows, so windows span seconds and weeks stay short."""

    def __init__(self, per_hour=1000, start_hour=8, seed=0, settings=SETTINGS):
        self.monitor, self.rng = DriftMonitor(settings, b""), np.random.default_rng(seed)
        self.per_hour, self.start_hour, self.n_rows = per_hour, start_hour, 0

    def batch(self, n, **changes):
        """Each change is a function of a column's values."""
        rng, rows = self.rng, self.n_rows + np.arange(n)
        self.n_rows += n
        hours = self.start_hour + rows // self.per_hour
        is_night, is_weekend = hours % 24 < 6, hours // 24 % 7 >= 5
        day_types, night_types = [0.5, 0.3, 0.15, 0.04, 0.01], [0.02, 0.03, 0.05, 0.4, 0.5]
        columns = {
            "amount": rng.lognormal(3.5, 1.1, n) * np.where(is_night, 0.2, 1 + is_weekend),
            "device_age": np.where(
                rng.random(n) < np.where(is_night, 0.9, 0.3), rng.lognormal(5, 1, n), np.nan
            ),
            "hour": hours % 24,
            "is_weekend": is_weekend,
            "centred": rng.normal(-2.0 * is_night, 1),
            "sequence": rows,
            "shop_type": code(
                np.where(is_night, rng.choice(5, n, p=night_types), rng.choice(5, n, p=day_types))
            ),
            "weekday": code(hours // 24 % 7),
            "session": rng.integers(2**32, size=n),
            "merchant": code(rng.integers(3000, size=n)),
            "ts": MONDAY + hours * HOUR + rows % self.per_hour / 500,
            "score": rng.beta(0.3, np.where(is_night, 10, 50)),
        }
        columns |= {name: change(columns[name]) for name, change in changes.items()}
        values = np.column_stack([columns[name] for name in AT]).astype(float)
        ids, keys, labels = np.full(n, "", object), np.zeros(n, np.uint64), np.zeros(n)
        arrivals = MONDAY + hours * HOUR
        batch = Batch.of(SETTINGS.fields, ids, columns["ts"], arrivals, labels, values, keys)
        batch.served["score"] = columns["score"]
        return batch

    def play(self, n, **changes):
        """The names that were in alarm after any window."""
        named = set()
        for start in range(0, n, 1000):
            self.monitor.observe(self.batch(min(1000, n - start), **changes))
            named |= set(self.drifting)
        return named

    def play_days(self, days, **changes):
        return self.play(round(days * 24 * self.per_hour), **changes)

    @property
    def drifting(self):
        report = self.monitor.report()
        return [found.name for found in [*report.features, report.score] if found.is_drifting]

    @property
    def first(self):
        return self.monitor.report().features[0]
