"""Writes a set of fixtures with today's code: `python -m tests.formats.make FOLDER`.

The folder must hold a `csarf.toml` and nothing else. A released set is never written again.
"""

import gzip
import json
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from csarf import CSARFClassifier, modelfile
from csarf.modelfile.document import MODEL_FILE, Document
from csarf.profiles.changes import Cursor
from csarf_service.config import State
from csarf_service.core.enrich import new_replica
from csarf_service.core.messages import Position
from csarf_service.core.pipeline import Pipeline
from csarf_service.core.score import ModelSnapshot
from csarf_service.state.cache import CACHE_FILE, CACHED_MODEL, Export
from csarf_service.state.folder import StateFolder
from csarf_service.state.profile_cache import PAGE, ProfileCache
from csarf_service.state.spool import Answers, SpoolReader, SpoolWriter
from csarf_service.state.versions import Versions
from tests.formats.stream import (
    ESTIMATORS,
    PROBES,
    START,
    WITH_A_CARD,
    challenged,
    config_of,
    probe,
    record,
    stored,
)
from tests.service.samples import payments


def features(payment):
    return {name: payment[name] for name in ("amount", "age", "country")}


def write_model(folder, name, kind):
    strategy = {"strategy": name.removeprefix("csarf-")} if kind is CSARFClassifier else {}
    window = {"window_size": 500} if strategy else {}
    labels = {"positive": "fraud", "negative": "ok"}
    model = kind(3, 0.9, 5, seed=7, **strategy, **window, **labels)
    path = folder / f"{name}.csarf"
    # The classes swap for a while, so that trees are replaced. Later some labels go wrong, until
    # a background tree is growing, and any booster is being fitted.
    for n, payment in enumerate(payments(10_000)):
        is_flipped = 300 <= n < 600 or (n >= 1500 and n % 5 == 0)
        model.learn_one(features(payment), "fraud" if payment["label"] != is_flipped else "ok")
        if n >= 1500 and n % 10 == 0:
            model.save(path)
            saved = MODEL_FILE.open(path.read_bytes(), Document)
            is_fitting = not saved.booster or saved.booster.pending
            if is_fitting and any(member.background for member in saved.members):
                break
    else:
        sys.exit(f"{name} never started a background tree.")
    return [[model.predict_proba_one(x)["fraud"], model.predict_one(x)] for x in PROBES]


def write_state(folder, name):
    """Two checkpoints. Between them t199 gets its label, and under [labels] t200 gets one early."""
    config = config_of(folder, name)
    config.state.directory.mkdir()
    state = StateFolder(config)
    pipeline = state.pipeline
    pipeline.generation = 2
    for n, payment in enumerate(payments(200, seed=1)):
        message = features(payment) | {"payment": payment["id"]}
        if n % 2 == 0:
            message["verdict"] = "fraud" if payment["label"] else "ok"
        pipeline.process([record("payments", n, message)])
    state.save({"payments": {0: Position(200, (199, 1000 * START))}})
    late = {"payment": "t199", "verdict": "fraud"}
    if config.labels:
        pipeline.process([record("payments", 200, message)])  # a retry, which moves the clock
        early = late | {"payment": "t200"}
        pipeline.process([record("chargebacks", 200, label) for label in (late, early)])
    else:
        pipeline.process([record("payments", 200, late | features(payment))])
    state.save({"payments": {0: Position(201, (200, 1000 * START), 1, 5)}})
    recorded = {"quality": msgspec.to_builtins(pipeline.quality())}
    recorded["rules"] = pipeline.rule_tallies.of(rule.name for rule in config.rules)
    if config.labels:
        Versions(folder / name).keep(pipeline.model, 2, datetime.fromtimestamp(START, UTC))
        found = [stored(pipeline, f"t{n}") for n in range(200)]
        recorded["lookups"] = [found[3], next(row for row in found if row["reasons"]), found[199]]
        recorded["lookups"].append(next(row for row in found if row["rule"]))
    # Probing changes the ledger, but nothing is committed after this.
    recorded["scores"] = probe(pipeline, 200)
    if not (pipeline.challenger and pipeline.comparison().windows["all"].champion.graded):
        sys.exit('Nothing was compared. Add a [challenger] with initial = "csarf-global.csarf".')
    return recorded | {"challenger": challenged(pipeline)}


def write_scorers_files(folder):
    data = (folder / "csarf-calibrated.csarf").read_bytes()
    (folder / CACHE_FILE).write_bytes(CACHED_MODEL.seal(Export(data, 2, '"an-etag"')))
    model = ModelSnapshot(modelfile.from_bytes(data).snapshot(), 2)
    transaction = record("payments", 200, PROBES[3] | {"payment": "s1"})
    outputs = Pipeline(config_of(folder, "with-labels")).serve_records(model, [transaction])
    (folder / "served.json").write_bytes(outputs.served[0])
    scores = [msgspec.json.encode(outputs.scores[0])]
    writer = SpoolWriter(State(directory=folder))
    writer.append(Answers(["sent"], scores, []))
    reader = SpoolReader(folder)
    list(reader.read())
    reader.confirm()
    writer.append(Answers(["s1"], scores, outputs.served))
    return json.loads(scores[0])


def write_profiles(folder):
    """A learner's state, a page of its profiles, a scorer's cache of them and a served record."""
    config = config_of(folder, "with-profiles")
    config.state.directory.mkdir()
    state = StateFolder(config)
    pipeline = state.pipeline
    for n, payment in enumerate(payments(120, seed=2)):
        message = features(payment) | {"payment": f"t{n}", "card": n % 7, "shop": f"s{n % 2}"}
        label = {"payment": f"t{n}", "verdict": "fraud"}
        late = [record("chargebacks", n, label)] if n % 40 == 39 else []
        pipeline.process([record("payments", n, message), *late])
    state.save({})
    page, replica = pipeline.enricher.feed.page(Cursor(), 100), new_replica(config)
    (folder / "page.bin").write_bytes(PAGE.seal(page))
    cache = ProfileCache(folder, replica)
    replica.apply(page)
    cache.save()
    outputs = Pipeline(config, replica).serve_records(pipeline.snapshot(), [WITH_A_CARD])
    (folder / "served-with-profiles.json").write_bytes(outputs.served[0])
    pipeline.process([WITH_A_CARD])
    return stored(pipeline, "c1")


def main(target):
    if [path.name for path in target.iterdir()] != ["csarf.toml"]:
        sys.exit(f"{target} must hold a csarf.toml and nothing else.")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "csarf.toml").write_bytes((target / "csarf.toml").read_bytes())
        recorded = {name: write_model(folder, name, kind) for name, kind in ESTIMATORS.items()}
        recorded |= {name: write_state(folder, name) for name in ("with-labels", "without-labels")}
        (folder / "without-labels" / "checkpoint-000000000001.bin").unlink()  # it adds nothing
        recorded["served"] = write_scorers_files(folder)
        recorded["with-profiles"] = write_profiles(folder)
        (folder / "recorded.json").write_text(json.dumps(recorded, indent=1) + "\n")

        for path in folder.rglob("*"):
            if path.is_dir():
                continue
            data, copy = path.read_bytes(), path.relative_to(folder)
            if path.suffix not in (".json", ".toml"):
                data, copy = gzip.compress(data, mtime=0), Path(f"{copy}.gz")
            (target / copy).parent.mkdir(parents=True, exist_ok=True)
            (target / copy).write_bytes(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
