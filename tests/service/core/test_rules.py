"""What rules decide, whichever way a transaction comes."""

import itertools
import pickle
import sqlite3
from zlib import crc32

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from csarf.forest.voting import Scores
from csarf.inputs.encoding import category_code, category_text
from csarf.tables import open_table
from csarf_service.core.batch import Batch
from csarf_service.core.decide import Decider
from csarf_service.core.decode.decoder import Decoder
from csarf_service.core.encode import encode_scores
from csarf_service.core.enrich import new_replica
from csarf_service.core.pipeline import Pipeline
from csarf_service.core.rules import RuleSet
from csarf_service.core.score import Predictions
from csarf_service.offline import lateness, sources
from csarf_service.offline.backtest import run_backtest
from csarf_service.offline.bootstrap import History, run_bootstrap
from tests.service.core.driver import learning_pipeline
from tests.service.samples import config, encode, payments, records

CARD = 4532015112830366123
SCHEMA = {"categorical": ["country", "home"], "entities": ["card"], "time": "ts"}


def rule(when, decision="block", name=None):
    return {"name": name or decision, "when": when, "decision": decision}


def decoded(settings, messages):
    bodies = list(map(encode, messages))
    batch, errors = Decoder(settings.fields, ()).transactions(bodies, [1.7e9] * len(bodies), str)
    assert not errors
    return batch


def matched(rules, messages, scores=None, schema=SCHEMA):
    """Each message's rule by its number, on which the two ways of matching must agree."""
    settings = pickle.loads(pickle.dumps(config(schema, rules=rules)))
    rule_set, batch = RuleSet(settings), decoded(settings, messages)
    scores = np.zeros(batch.size) if scores is None else np.array(scores)
    by_row = rule_set.match_rows(batch, scores)
    assert by_row == rule_set.match_columns(batch, scores).tolist()
    return by_row


@pytest.mark.parametrize(
    ("when", "yes", "no"),
    [
        ("amount > 5000", {"amount": 5000.01}, {"amount": 5000}),
        ("NOT amount > 5000", {"amount": 1}, {}),
        ("amount <> 5", {"amount": 1}, {}),
        ("country NOT IN ('DE')", {"country": "de"}, {"country": " "}),
        ("country IS NULL", {"country": ""}, {"country": "NA"}),
        ("country <> home", {"country": "DE", "home": "FR"}, {"country": "DE"}),
        ("country = 5411", {"country": 5411.0}, {"country": 5412}),
        ("country = '5411'", {"country": " 5411.0"}, {"country": "05411"}),
        ("country = TRUE", {"country": "True"}, {"country": 1}),
        ("country = 'Zu\u0308rich'", {"country": "Z\u00fcrich"}, {"country": "Zurich"}),
        ("country = 'plumless'", {"country": "plumless"}, {"country": "buckeroo"}),  # one CRC-32
        (f"card = {CARD}", {"card": str(CARD)}, {"card": CARD + 1}),
        (f"card IN ('{CARD}', '007')", {"card": CARD}, {"card": 7}),
        ("card LIKE '4532%'", {"card": CARD}, {"card": "14532"}),
        ("country ILIKE 'd_'", {"country": "DE"}, {"country": "DEU"}),
        ("country LIKE '[*]!%' ESCAPE '!'", {"country": "[*]%"}, {"country": "[*]a"}),
        ("id = 17", {"id": "17"}, {"id": 18}),
        ("AMOUNT % 100 = 0", {"amount": -300}, {"amount": 250}),
        ("amount / age > 1", {"amount": 3, "age": 2}, {"amount": 3, "age": 0}),
        ("ABS(amount) > 10 -- refunds too", {"amount": -11}, {"amount": -10}),
        (" OR ".join(f"amount = {n}" for n in range(1000)), {"amount": 999}, {"amount": 1000}),
    ],
    ids=itertools.count(),
)
def test_a_condition_matches_one_transaction_and_not_the_other(when, yes, no):
    assert matched([rule(when)], [{"age": 1} | yes, {"age": 1} | no]) == [1, 0]


def test_a_field_named_score_is_told_from_the_models():
    rules = [rule('"score" > 500', "review"), rule("model.score > 0.5")]
    messages, schema = (
        [{"score": 600}, {"score": 1}, {"score": 1}],
        {"numeric": ["score", "amount"]},
    )
    assert matched(rules, messages, [0, 0.9, 0.1], schema) == [1, 2, 0]


def test_a_pattern_is_quick_on_any_text():
    messages = [{"country": "a" * 60_000}]
    assert matched([rule(f"country LIKE '{'%a' * 30}%b'")], messages) == [0]


NUMBERS = st.recursive(
    st.sampled_from(["amount", "age", "score", "0.5", "2.0", "-3.0"]),
    lambda n: (
        st.builds("({} {} {})".format, n, st.sampled_from("+-*/"), n)
        | n.map("ABS({})".format)
        | n.map("(- {})".format)
    ),
    max_leaves=3,
)
SYMBOLS = "=", "<>", "!=", "<", "<=", ">", ">="
TEXTS, NOT = st.sampled_from(["country", "home", "card"]), st.sampled_from(["", "NOT"])
CONDITIONS = st.recursive(
    st.builds("{} {} {}".format, NUMBERS, st.sampled_from(SYMBOLS), NUMBERS)
    | st.builds("{} {} BETWEEN age AND {}".format, NUMBERS, NOT, NUMBERS)
    | st.builds("{} {} IN (2, -3)".format, NUMBERS, NOT)
    | st.builds("{} IS {} NULL".format, NUMBERS | TEXTS, NOT)
    | st.builds("{} {} {}".format, TEXTS, st.sampled_from(["=", "<>"]), TEXTS | st.just("'DE'"))
    | st.builds("{} {} IN ('DE', 'BR')".format, TEXTS, NOT)
    | st.builds("{} {} LIKE {}".format, TEXTS, NOT, st.sampled_from(["'D%'", "'_R'"]))
    | st.sampled_from(["TRUE", "FALSE"]),
    lambda c: (
        st.builds("{} {} {}".format, c, st.sampled_from(["AND", "OR"]), c)
        | c.map("NOT ({})".format)
        | c.map("({})".format)
    ),
    max_leaves=4,
)
GRID = [
    dict(zip(("amount", "age", "country", "card", "home"), (*cells, "DE"), strict=True))
    for cells in itertools.product([None, -3, 0, 2], [None, 0, 2], *[[None, "DE", "FR"]] * 2)
]


@settings(max_examples=200)
@given(st.lists(CONDITIONS, min_size=1, max_size=3))
@example(["NOT (amount > 0 AND country = 'DE')", "NOT (amount / age > 0 OR card = 'FR')"])
def test_rows_and_columns_both_match_as_sqlite_does(conditions):
    database = sqlite3.connect(":memory:")
    database.execute("PRAGMA case_sensitive_like = ON")
    database.execute("CREATE TABLE t (amount REAL, age REAL, country, card, home, score REAL)")
    database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?, 0.5)", [[*r.values()] for r in GRID])
    cases = " ".join(f"WHEN {when} THEN {n}" for n, when in enumerate(conditions, 1))
    expected = [n for (n,) in database.execute(f"SELECT CASE {cases} ELSE 0 END FROM t")]
    database.close()

    rules = [rule(when, name=f"r{n}") for n, when in enumerate(conditions)]
    assert matched(rules, GRID, [0.5] * len(GRID)) == expected


@given(st.floats(allow_nan=False), st.floats(allow_nan=False))
def test_rows_and_columns_agree_on_numbers_that_overflow(a, b):
    messages = [{"amount": 1, "age": 1, "x": np.nan_to_num(a), "y": np.nan_to_num(b)}]
    for when in ("x * x % y >= 0", "y % (x * x) IN (0, 1)", "(x * x - y * y) / y IS NULL"):
        matched([rule(when)], messages, schema={"numeric": ["amount", "x", "y"]})


@given(st.text("0.,-1 eé\u0301") | st.integers() | st.floats(-1e20, 1e20) | st.booleans())
@example(" TRUE")
@example("5411,00")
def test_a_category_is_spelt_as_the_model_reads_it(value):
    text = category_text(value)
    assert crc32(text.encode()) == category_code(value) if text else np.isnan(category_code(value))


def decide(decider, batch, scores):
    scores, n_learned = np.array(scores, float), np.zeros((batch.size, 2), int)
    predictions = Predictions(Scores(scores, scores > 0.5, {}), n_learned, 0)
    return [
        (s.decision, s.rule, s.capped) for s in encode_scores(decider.decide(batch, predictions))
    ]


CAPPED = {"model": {"max_alert_rate": 0.001}}  # one alert, in streams as short as these


def test_rules_decide_outside_the_cap_and_spend_none_of_it():
    settings = config(rules=[rule("age = 1"), rule("age <= 2", "approve")], **CAPPED)
    batch = decoded(settings, [{"age": age} for age in (1, 2, 1, 3, 3, 1, 3)])

    assert decide(Decider(settings), batch, [0.99, 0.99, 0, 0.9, 0.8, 0.9, 0.1]) == [
        ("block", "block", False),
        ("approve", "approve", False),
        ("block", "block", False),
        ("review", None, False),
        ("approve", None, True),
        ("block", "block", False),
        ("approve", None, False),
    ]


def test_a_reload_brings_new_rules_and_no_new_budget():
    decider = Decider(settings := config(**CAPPED))
    batch = decoded(settings, [{"age": 1}, {"age": 2}])
    assert decide(decider, batch, [0.9, 0])[0] == ("review", None, False)

    decider.reconfigure(config(rules=[rule("age = 2")], model={"max_alert_rate": 0.002}))

    assert decide(decider, batch, [0.8, 0]) == [("approve", None, True), ("block", "block", False)]


def test_the_model_scores_and_learns_as_it_would_without_rules():
    plain, ruled = (
        learning_pipeline(config(model={"n_models": 2, "seed": 1}, rules=rules))
        for rules in ([], [rule("amount > 100")])
    )
    one, other = (p.process(records(payments(300))).scores for p in (plain, ruled))

    assert [s.score for s in one] == [s.score for s in other]
    assert [s.rule == "block" for s in other] == [p["amount"] > 100 for p in payments(300)]


def test_kafka_rest_a_backtest_and_a_bootstrap_agree(tmp_path):
    (tmp_path / "cards.txt").write_text(f"{CARD + 3}\n{CARD + 4}\n")
    (tmp_path / "ages.txt").write_text("30\n31.0\n32\n")
    rules = [
        {"name": "cards", "field": "card", "in_file": tmp_path / "cards.txt", "decision": "block"},
        {"name": "ages", "field": "age", "in_file": tmp_path / "ages.txt", "decision": "review"},
        rule("amount > 60 AND card_count_30d = 0", name="first"),
        rule("card_seconds_since_last = 1200 AND home = 5411", name="again"),
        rule("id LIKE 't1_' OR card IS NULL", "approve"),
        rule("country IS NULL OR country = TRUE", name="odd"),
    ]
    rows = [
        payment
        | {"ts": 1_600_000_000 + 60 * n, "home": [5411, 742, None][n % 3]}
        | {"card": None if n % 37 == 0 else CARD + n % 20}
        | {"country": ["DE", "True", None, "NA"][n % 4]}
        for n, payment in enumerate(payments(200))
    ]
    unlabelled = [row | {"label": None} for row in rows]
    pl.DataFrame(rows).write_csv(tmp_path / "history.csv")
    sections = {"model": {"n_models": 2}, "state": {"directory": tmp_path}}
    settings = config(SCHEMA, rules=rules, **sections)
    table = open_table(tmp_path / "history.csv", sources.layout_of(settings.fields, None, None))

    learner = learning_pipeline(settings)
    on_kafka = [score.rule for score in learner.process(records(unlabelled)).scores]
    api, model = Pipeline(settings, new_replica(settings)), learner.snapshot()
    over_rest = [api.serve(model, decoded(settings, [row])).rules[0] for row in unlabelled]
    scored = []
    run_backtest(settings, lateness.batches_of(table, 3600), scored.append)
    made = run_bootstrap(settings, History(lateness.batches_of(table, 3600), "", True, False))

    assert set(on_kafka) == {None, *(rule["name"] for rule in rules)}
    assert on_kafka == over_rest == Batch.concatenate(scored).rules.tolist()
    assert made.pipeline.counts.traffic.rule_hits == learner.counts.traffic.rule_hits


@pytest.mark.parametrize("size", [1, 4])
def test_a_retry_does_not_escape_a_rule_on_a_cards_first_payment(size):
    settings = config(SCHEMA, rules=[rule("amount > 5000 AND card_count_30d = 0")])
    first = {"id": "t1", "amount": 6000, "card": CARD, "ts": 1.7e9}
    sent = records([first, first, first | {"id": "t2"}, first | {"amount": 5}])
    pipeline = learning_pipeline(settings)

    scores = [s for at in range(0, 4, size) for s in pipeline.process(sent[at : at + size]).scores]
    assert [(s.decision, s.rule) for s in scores] == [("block", "block")] * 2 + [
        ("approve", None)
    ] * 2
    pipeline.reconfigure(settings)
    assert pipeline.process(sent[:1]).scores[0].rule is None


@pytest.mark.parametrize("size", [1, 2])
def test_without_a_ledger_a_copys_label_is_credited_to_no_rule(size):
    pipeline = learning_pipeline(config(rules=[rule("amount > 100")]))
    sent = records([{"id": 1, "amount": 5, "label": 1}, {"id": 1, "amount": 500, "label": 0}])
    sent += records([{"id": 2, "amount": 500}, {"id": 2, "amount": 500, "label": 1}])
    for at in range(0, 4, size):
        pipeline.process(sent[at : at + size])

    assert pipeline.rule_tallies.of(["block"]) == {"block": (1, 0, 0)}
