"""How often the comparison of two models claims a difference: `python -m benchmarks.comparison`.

The scores are made up. Between two equally good models, every claim is a false one.
"""

import argparse
from typing import NamedTuple

import numpy as np

from csarf.quality.metrics import Confusion, Ranking, measure
from csarf.quality.paired import N_GROUPS, Comparison, PairedCounts, compare

_SHARED_IN_A_RUN = 0.7  # of a score's variance
_BURST_ROWS = 100


class Scenario(NamedTuple):
    n_runs: int  # of frauds
    run_length: int  # on average
    is_by_card: bool = True  # or else in time, on any cards
    knows_cards: bool = True
    n_rows: int = 20_000


SCENARIOS = {
    "40 single frauds": Scenario(40, 1),
    "200 single frauds": Scenario(200, 1),
    "200 frauds on 40 cards": Scenario(40, 5),
    "1,000 frauds on 200 cards": Scenario(200, 5),
    "200 frauds in 40 bursts": Scenario(40, 5, is_by_card=False),
    "200 frauds on 40 unknown cards": Scenario(40, 5, knows_cards=False),
}


def simulate(scenario: Scenario, gain: float, rng: np.random.Generator) -> Comparison:
    """The challenger scores frauds higher by `gain`, in standard deviations."""

    def noise(size: int) -> np.ndarray:
        return 0.8 * rng.normal(size=size) + 0.6 * rng.normal(size=(2, size))

    n_runs, run_length, is_by_card, knows_cards, n_rows = scenario
    runs = np.arange(n_runs).repeat(rng.geometric(1 / run_length, n_runs))
    cards, is_fraud = rng.integers(N_GROUPS, size=n_rows), np.zeros(n_rows, np.bool_)
    if is_by_card:
        rows = rng.choice(n_rows, len(runs), replace=False)
        cards[rows] = rng.integers(N_GROUPS, size=n_runs)[runs]
    else:
        starts = rng.integers(n_rows - _BURST_ROWS, size=n_runs)
        rows = starts[runs] + rng.integers(_BURST_ROWS, size=len(runs))
    own = np.sqrt(_SHARED_IN_A_RUN) * noise(n_runs)[:, runs]
    own += np.sqrt(1 - _SHARED_IN_A_RUN) * noise(len(runs))
    levels = noise(n_rows)
    levels[:, rows], is_fraud[rows] = 3 + own + [[0], [gain]], True
    scores = 1 / (1 + np.exp(7 - 2 * levels))

    counts = PairedCounts(int(knows_cards), PairedCounts.block_rows_for(n_rows))
    counts.add(np.arange(n_rows), cards.astype(np.uint8)[:, None], is_fraud, scores)
    champion, challenger = (
        measure("", Confusion.of(is_fraud, side > 0.5), Ranking.of(is_fraud, side))
        for side in scores
    )
    return compare(champion, challenger, counts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials, rng = parser.parse_args().trials, np.random.default_rng(1)
    print("| Graded | False claims | True lead | Found |\n| --- | --- | --- | --- |")
    for name, scenario in SCENARIOS.items():
        n_false = sum(simulate(scenario, 0, rng).beyond_noise for _ in range(trials))
        better = [simulate(scenario, 0.3, rng) for _ in range(trials)]
        lead = np.mean([each.lead or 0 for each in better])
        n_found = sum(each.verdict == "ahead" for each in better)
        print(f"| {name} | {n_false / trials:.1%} | {lead:.2f} | {n_found / trials:.0%} |")


if __name__ == "__main__":
    main()
