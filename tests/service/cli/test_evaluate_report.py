"""`csarf evaluate` with budgets, segments, a config and its rules."""

import json
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import pytest

from csarf_service.config import load_config
from csarf_service.core.messages import Record
from csarf_service.core.pipeline import LearningPipeline
from csarf_service.state.ledger_store import LedgerStore, Manifest
from tests.model.evaluation.test_report import Page
from tests.service.samples import encode, timed_payments

ROW = pl.int_range(pl.len())
ROWS = timed_payments(2000).drop("known").with_columns(card=pl.format("c{}", ROW * 7 % 31))
COLUMNS = "--label", "label", "--id", "id", "--time", "ts", "--amount", "amount"
SCHEMA = """
[schema]
time = "ts"
amount = "amount"
numeric = ["amount", "age"]
categorical = ["country"]
"""
LABELS = '[labels]\nmissing = "ignore"\n'
RULES = """
[model]
max_alert_rate = 0.03
[[rules]]
name = "=trusted"
field = "country"
in_file = "trusted.txt"
decision = "approve"
[[rules]]
name = "large"
when = "amount > 250 AND score > 0.05"
decision = "block"
[[rules]]
name = "never"
when = "age > 200"
decision = "review"
"""


@pytest.fixture
def evaluate(csarf):
    def evaluate(*flags, rows=ROWS, config=None, **expected):
        rows.write_csv("rows.csv")
        Path("trusted.txt").write_text("FR\n")
        Path("csarf.toml").write_text(SCHEMA + (config or ""))
        source = (*COLUMNS, "--ignore", "card") if config is None else ("--config", "csarf.toml")
        return csarf("evaluate", "rows.csv", *source, *flags, **expected)

    return evaluate


@pytest.mark.parametrize("rules", ["", RULES.split("0.03")[1]], ids=["no rules", "rules"])
def test_a_printed_threshold_gives_its_rows_figures_in_the_config(evaluate, answers, rules):
    rows = ROWS.with_columns(label=pl.when(ROW % 50 > 0).then("label"))
    rows = pl.concat([rows, rows[::9]])
    budgets, lines = (
        answers(rows=rows, config=rules)[0]["budgets"],
        evaluate(rows=rows, config=rules).out,
    )

    for budget in budgets[::2]:
        start = f"{100 * budget['budget']:g}% "
        threshold = next(line for line in lines.splitlines() if line.startswith(start)).split()[1]
        pinned, _ = answers(rows=rows, config=f"[model]\nthreshold = {threshold}\n{rules}")
        assert pinned["recall"]["fraud"] == budget["recall"]
        assert pinned["precision"]["fraud"] == budget["precision"]
        assert pinned["money"]["fraud_caught"] == pytest.approx(budget["money_caught"])
        assert rules or budget["alerts"] == int(1000 * budget["budget"])


def test_segments_follow_their_rows_through_sorting_and_repeats_and_leave_the_model(answers):
    rows = ROWS.with_columns(
        country=pl.when(ROW % 10 > 0).then("country"), card=pl.format("c{}", ROW * 7 % 13)
    )
    rows = pl.concat([rows[np.random.default_rng(0).permutation(2000)], rows[::9]])
    plain, plain_predictions = answers(rows=rows)

    found, predictions = answers("--segment", "COUNTRY", "--segment", "Card", rows=rows)

    assert predictions.equals(plain_predictions)
    assert found | {"segments": {}} == plain
    graded = rows.with_columns(predictions["predicted"])[:2000].sort("ts")[1000:]
    assert list(found["segments"]) == ["country", "card"]
    for column, segments in found["segments"].items():
        sums = pl.len(), pl.sum("label"), (pl.col("label") * pl.col("predicted")).sum().alias("tp")
        assert set(graded.group_by(column).agg(sums).rows()) == {
            (s["value"], s["rows"], (c := s["confusion"])["tp"] + c["fn"], c["tp"])
            for s in segments
        }


def test_quantities_and_times_come_in_bands_and_codes_do_not(evaluate):
    rows = ROWS.with_columns(
        fee=pl.format("{},5", ROW % 100), zip=pl.format("0{}", 100 + ROW % 30), few=ROW % 2
    )
    flags = [word for name in ("fee", "ts", "zip", "few") for word in ("--segment", name)]

    result = evaluate("--ignore", "fee,zip", *flags, "--json", rows=rows)

    found = {c: [s["value"] for s in of] for c, of in json.loads(result.out)[0]["segments"].items()}
    assert (found["fee"][0], found["fee"][-1]) == ("0.5 to 9.5", "90.5 to 99.5")
    assert found["ts"][0] == "2023-11-15 14:53 to 2023-11-15 16:32"
    assert (found["zip"][0], found["zip"][-1]) == ("0110", "(10 other values)")
    assert found["few"] == ["0", "1"]


def test_a_segments_text_stays_text(evaluate):
    texts = ["<b>x</b>", "[red]y[/red]", "\x1b[2Jz", ":smile:", "w" * 500]
    rows = ROWS.with_columns(pl.Series("<i>", texts * 400))

    out = evaluate("--segment", "<i>", "--report", "out.html", rows=rows).out

    page = Page(Path("out.html").read_text())
    assert not page.tags & {"b", "script"}
    assert "\x1b" not in out
    assert max(map(len, out.splitlines())) <= 80
    for text in "<b>x</b>", "[red]y[/red]", "\\x1b[2Jz", ":smile:", "Quality by <i>":
        assert text in out
        assert text in page.texts


def test_the_terminal_and_the_page_show_the_figures_of_the_json(evaluate, answers):
    found, _ = answers("--warmup", 1800)

    out = evaluate("--warmup", 1800, "--report", "out.html").out

    amount, budget = found["baselines"]["amount"], found["budgets"][-1]
    assert not amount["clearly_beaten"]
    for shown in " ".join(out.split()), Path("out.html").read_text():
        assert "sorting by amount: the difference" in shown
        assert "frauds were graded, so go by the intervals" in shown
        assert "hindsight" in shown
        assert f"{amount['average_precision']:.4f}" in shown
        assert f"{np.floor(found['intervals']['mcc'][0] * 1e4) / 1e4:.4f} to " in shown
        assert f"{budget['money_caught']:,.2f}" in shown


def test_a_config_gives_what_the_same_flags_give(answers):
    config = LABELS + '[model]\nseed = 5\nobjective = "savings"\n[costs]\nreview = 5\n'
    flags = "--seed", 5, "--objective", "savings", "--review-cost", 5, "--label-delay", "1h"
    expected, expected_predictions = answers(*flags, "--beta", 2)

    for agreeing in flags[-2:], (*flags, "--label", "LABEL", "--categorical", "country"):
        found, predictions = answers(*agreeing, config=config + "[quality]\nbeta = 2")
        assert found == expected
        assert predictions.equals(expected_predictions)


@pytest.mark.parametrize(
    ("flags", "config", "message"),
    [
        (["--label", "age"], "", "--label contradicts csarf.toml, whose schema.label"),
        (["--seed", 1], "[model]\nseed = 2", "--seed contradicts"),
        (["--model", "arf"], "", "whose model.name"),
        (["--ignore", "age"], "", "--ignore contradicts"),
        (["--maturity", "1d"], LABELS, "whose labels.maturity"),
        (["--label-delay", "1h"], "", "needs [labels]"),
        (["--label-delay", "31d"], LABELS, "longer than labels.maturity"),
        ([], 'entities = ["card"]', "Entities need --label-delay"),
        ([], 'label = "fraud"', "needs a label column"),
        (["--report", "csarf.toml"], "", "would overwrite the config"),
        (["--segment", "contry"], "", "no column 'contry' for --segment. Did you mean 'country'?"),
    ],
)
def test_what_does_not_fit_the_config_is_refused(evaluate, flags, config, message):
    assert message in evaluate(*flags, config=config, status=2).err.splitlines()[-1]


def test_it_needs_a_label_or_a_config(csarf):
    assert "--label" in csarf("evaluate", "rows.csv", status=2).err


def test_it_warns_where_it_departs_from_the_config(evaluate):
    err = evaluate(config=LABELS + '[model]\ninitial = "absent.csarf"').err

    assert "expects late labels" in err
    assert "model.initial isn't used" in err


def served(config, delay):
    """The service's answers and tallies, from messages in order of time."""
    events = []
    for row in ROWS.to_dicts():
        if delay:
            label = {"id": row["id"], "label": row.pop("label"), "ts": row["ts"] + delay}
            events.append((label["ts"], "labels", label))
        events.append((row["ts"], "transactions", row))
    events.sort(key=lambda event: event[0])
    store = LedgerStore(None, config.fields.kinds, 10_000, Manifest())
    pipeline = LearningPipeline(config, store=store)
    records = [
        Record(topic, 0, offset, float(ts), None, encode(message))
        for offset, (ts, topic, message) in enumerate(events)
    ]
    scores = msgspec.to_builtins(pipeline.process(records).scores)
    store.close()
    answers = pl.DataFrame(
        scores, ["score", "decision", "rule", "capped"], infer_schema_length=None
    )
    return answers, pipeline.rule_tallies.of(rule.name for rule in config.rules)


@pytest.mark.parametrize(
    ("config", "delay"),
    [
        (RULES, 0),
        (LABELS + RULES, 3630),
        ('entities = ["card"]\n' + RULES.replace("score > 0.05", "card_count_30d > 9"), 3630),
    ],
    ids=["instant", "late", "profiles"],
)
def test_a_backtest_decides_by_rules_as_the_service_does(evaluate, answers, config, delay):
    flags = "--warmup", 0, *(["--label-delay", f"{delay}s"] if delay else [])

    found, predictions = answers(*flags, config=config)

    expected, tallies = served(load_config(Path("csarf.toml")), delay)
    assert expected["capped"].any()
    assert predictions["score"].to_list() == pytest.approx(expected["score"].to_list(), abs=1e-6)
    assert (predictions["predicted"] == (expected["decision"] != "approve")).all()
    assert predictions["rule"].equals(expected["rule"].replace("=trusted", "'=trusted"))
    assert {r["name"]: (r["hits"], r["graded"], r["frauds"]) for r in found["rules"]} == tallies
    _, large, never = found["rules"]
    assert (large["precision"], never["precision"]) == (large["frauds"] / large["hits"], None)
    lines = [line.split() for line in evaluate(*flags, config=config).out.splitlines()]
    assert ["large", "block", str(large["hits"])] in [line[:3] for line in lines]
