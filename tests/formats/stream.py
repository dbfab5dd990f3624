"""What the fixtures were made from, and what is asked of them."""

import gzip
import shutil
from pathlib import Path

import msgspec

from csarf import ARFClassifier, ARFResamplingClassifier, CSARFClassifier
from csarf_service.config import load_config
from csarf_service.core.ledger.lookup import look_up
from csarf_service.core.messages import Record
from tests.service.samples import encode

FIXTURES = Path(__file__).parent / "fixtures"
START = 1_700_000_000
ESTIMATORS = {
    "csarf-global": CSARFClassifier,
    "csarf-local": CSARFClassifier,
    "csarf-calibrated": CSARFClassifier,
    "csarf-boosted": CSARFClassifier,
    "arf": ARFClassifier,
    "arf-re": ARFResamplingClassifier,
}
PROBES = [
    {"amount": amount, "age": age, "country": country}
    for amount, age, country in [
        (12.5, 30, "DE"),
        (140.0, 71, "BR"),
        (210.0, None, "FR"),
        (480.0, 22, "XX"),
        (None, 45, None),
    ]
]


def unpacked(fixtures, target):
    """A copy, since opening a state writes to it."""
    folder = shutil.copytree(fixtures, target)
    for path in list(folder.rglob("*.gz")):
        path.with_suffix("").write_bytes(gzip.decompress(path.read_bytes()))
        path.unlink()
    return folder


def config_of(folder, state):
    """The full config with [labels], with profiles too, or with neither."""
    changes = {"state": {"directory": folder / state}}
    if state != "with-profiles":
        changes["schema"] = {"entities": []}
    config = load_config(folder / "csarf.toml", changes)
    return config if state != "without-labels" else config.model_copy(update={"labels": None})


def record(topic, minute, message, offset=0):
    time = START + 60 * minute
    return Record(topic, 0, offset, time, None, encode(message | {"ts": time}))


WITH_A_CARD = record("payments", 120, PROBES[1] | {"payment": "c1", "card": 0, "shop": "s1"})


def stored(pipeline, id_):
    return msgspec.to_builtins(look_up(pipeline.ledger, id_))


def challenged(pipeline):
    """The comparison, and then again once t197 has its label and all that waited has matured."""
    if not pipeline.challenger:
        return None
    before = pipeline.comparison()._asdict()
    pipeline.process([record("payments", 200, PROBES[1] | {"payment": "t197", "verdict": "fraud"})])
    pipeline.process([record("payments", 330, PROBES[0] | {"payment": "later"})])
    scores = [pipeline.challenger.model.score_dict(x)[0] for x in PROBES]
    return msgspec.to_builtins([before, pipeline.comparison()._asdict(), scores])


def probe(pipeline, minute):
    """The probes' records on the scores topic."""
    records = [record("payments", minute, x | {"payment": f"p{n}"}) for n, x in enumerate(PROBES)]
    return msgspec.to_builtins(pipeline.process(records).scores)
