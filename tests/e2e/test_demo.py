import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import csarf
from tests.e2e.harness import run

pytestmark = pytest.mark.long

CHECKOUT = Path(__file__).parents[2]


def test_the_demo_loses_nothing_of_a_file_larger_than_its_broker_holds(tmp_path, launch):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(40_000, 20)))  # 25 MB as JSON
    frame.with_columns(y=pl.col("column_0") > 2).write_parquet(tmp_path / "data.parquet")

    flags = "--label", "y", "--keep", "column_0", "--rate", 0
    demo = launch("demo", "--data", "data.parquet", *flags).ready()

    demo.until_graded(40_000)
    assert demo.quality()["recall"]["fraud"] > 0.8
    assert demo.stop(signal.SIGINT) == 0


def printed_request(demo):
    curl = shlex.split(next(line for line in demo.log.splitlines() if "curl" in line))
    return curl[1], json.loads(curl[-1])


def test_the_demo_remembers_a_files_cards_and_prints_none(tmp_path, launch):
    rng, n_rows = np.random.default_rng(0), 6000
    cards = 4000_1234_0000_0000 + rng.integers(200, size=n_rows)
    columns = {"ts": 1_700_000_000 + 60 * np.arange(n_rows), "pan": cards, "y": cards % 20 == 0}
    pl.DataFrame(columns | {"amount": rng.random(n_rows)}).write_csv(tmp_path / "data.csv")
    flags = "demo", "--data", "data.csv", "--label", "y", "--time", "ts", "--entities", "pan"
    assert "--entities needs --label-delay" in run(*flags, cwd=tmp_path).stderr

    demo = launch(*flags, "--label-delay", "1h", "--rate", 0).ready()

    demo.until_graded(n_rows)
    assert demo.quality()["recall"]["fraud"] > 0.7  # only a card's earlier labels tell
    url, body = printed_request(demo)
    assert body.keys() == {"amount", "pan"}
    demo.http.post(url, json=body).raise_for_status()
    assert "40001234" not in demo.log + demo.http.get("/openapi.json").text


def test_the_demo_runs_from_a_wheel_and_writes_nothing_into_it(tmp_path, launch):
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "-q"]
    subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, CHECKOUT], check=True)
    subprocess.run([*pip, "install", "--no-deps", "-t", site, *tmp_path.glob("*.whl")], check=True)
    installed = set(site.rglob("*"))
    env = os.environ | {"PYTHONPATH": str(site), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    where = [sys.executable, "-c", "import csarf; print(csarf.__file__)"]
    assert subprocess.check_output(where, env=env, text=True).strip() != csarf.__file__

    demo = launch("demo", program=[site / "bin" / "csarf"], env=env).ready()

    demo.until(lambda: demo.metric("csarf_learned_total") > 8000)
    url, body = printed_request(demo)
    # The model is young and moves on, so it needn't agree at any one instant.
    demo.until(lambda: demo.http.post(url, json=body).json()["decision"] == "review")
    assert demo.stop() == 0
    assert set(site.rglob("*")) == installed
    assert {"csarf", "csarf_service"} == {path.parent.name for path in site.glob("*/py.typed")}


def test_the_demo_sends_labels_late_and_counts_money(launch):
    # Far from a bucket's edge: payments go out in ticks, so delays scatter to either side.
    demo = launch("demo", "--label-delay", "3s").ready()

    demo.until(lambda: demo.metric("csarf_label_delay_seconds_count") > 2000)
    n_prompt = demo.metric("csarf_label_delay_seconds_bucket", le="1.0")
    assert n_prompt < demo.metric("csarf_label_delay_seconds_count") / 2
    demo.until(lambda: demo.quality()["money"]["savings"] is not None)
    assert demo.stop() == 0
