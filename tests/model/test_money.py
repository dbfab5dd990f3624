import numpy as np
import pytest

from csarf.decisions.money import Money, Outcomes
from csarf.decisions.policy import APPROVE, BLOCK, REVIEW, Prices


def add(outcomes, rows, sign=1):
    is_fraud, decisions, amounts = map(np.array, zip(*rows, strict=True))
    return outcomes.add(is_fraud, decisions, amounts, sign)


def test_money_worked_out_by_hand():
    frauds = [(True, APPROVE, 200.0), (True, REVIEW, 300.0), (True, BLOCK, 500.0)]
    legit = [(False, APPROVE, 7.0), (False, REVIEW, 8.0), (False, BLOCK, 9.0)]
    outcomes = add(Outcomes(), frauds + legit)

    # Of 500 at risk, 100 is lost, two reviews cost 10, and a false block 40.
    assert outcomes.money(Prices(5, 40, 0.5)) == Money(800, 200, 10, 40, pytest.approx(0.7))
    assert outcomes.money(None) == Money(800, 200, None, None, None)


def test_savings_are_undefined_again_once_every_fraud_is_reversed():
    frauds = [(True, APPROVE, 0.1), (True, APPROVE, 0.2)]
    outcomes = add(add(Outcomes(), [*frauds, (False, REVIEW, 1.0)]), frauds, sign=-1)

    assert outcomes.money(Prices(5)) == Money(0, 0, 5, 0, None)
