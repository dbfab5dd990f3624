"""The list of alerts."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from csarf.engine.join.entries import ENTRY, GONE, WAITING
from csarf_service.core.ledger.alerts import AlertIndex
from csarf_service.core.ledger.lookup import AlertCursor, list_alerts
from tests.service.core.driver import START, PipelineDriver, label, payment
from tests.service.samples import payments


def trained(folder=None, n=2000, **labels):
    """Returns the ids of the alerts too. The later half of the payments has no labels."""
    driver = PipelineDriver("ignore", folder=folder, **labels)
    rows = [row | {"label": None} if at >= n // 2 else row for at, row in enumerate(payments(n))]
    scores = driver.send(payment(row.pop("id"), at / 1000, **row) for at, row in enumerate(rows))
    return driver, [score.id for score in scores if score.decision != "approve"][::-1]


def ids(page):
    return [alert["id"] for alert in page.alerts]


def every_page(driver, limit, only_unlabelled=False, cursor=None):
    found = []
    while True:
        page = list_alerts(driver.ledger, limit, only_unlabelled, cursor)
        found += ids(page)
        if not (cursor := page.next):
            return found


def test_pages_give_each_alert_once_the_newest_first_and_as_a_lookup_does():
    driver, alerts = trained()

    assert len(alerts) > 100
    assert every_page(driver, 7) == every_page(driver, len(alerts)) == alerts
    assert list_alerts(driver.ledger, len(alerts), False, None).next is None
    assert list_alerts(driver.ledger, 1, False, None).alerts == [driver.look_up(alerts[0])]


def test_an_alert_leaves_the_queue_with_its_label():
    driver, alerts = trained()
    queue = [id_ for id_ in alerts if int(id_[1:]) >= 1000]
    assert every_page(driver, 7, only_unlabelled=True) == queue

    driver.send(label(id_, 2, True) for id_ in queue[:-2])
    assert every_page(driver, 7, only_unlabelled=True) == queue[-2:]
    assert every_page(driver, 7) == alerts


def test_a_cursor_outlasts_new_alerts_a_compaction_and_a_restart(tmp_path):
    driver, alerts = trained(tmp_path, max_pending=1500, max_rows=1500)
    first = list_alerts(driver.ledger, 10, False, None)
    driver.send(payment(f"new{n}", 2, amount=500) for n in range(100))
    driver.ledger._compact()
    driver.restart()

    rest = [id_ for id_ in alerts[10:] if driver.look_up(id_)]
    assert 0 < len(rest) < len(alerts) - 10
    assert every_page(driver, 7, cursor=first.next) == rest


def test_a_cursor_whose_alert_has_gone_goes_on_from_its_time():
    driver, alerts = trained()
    arrival = START + (int(alerts[20][1:]) + 0.5) / 1000 * 86_400

    assert every_page(driver, 7, cursor=AlertCursor(1, arrival)) == alerts[20:]


@given(st.lists(st.tuples(st.sampled_from("alqq"), st.integers(0, 900), st.integers(1, 600))))
def test_the_index_agrees_with_a_scan(actions):
    entries, n_rows = np.zeros(600 * len(actions) + 1, ENTRY), 0
    index = AlertIndex(entries)
    for action, at, count in actions:
        if action == "a":
            new = entries[n_rows : n_rows + count]
            new["state"], new["label"], new["decision"][:: at % 3 + 1] = WAITING, -1, 1
            index.add(n_rows + np.flatnonzero(new["decision"]))
            n_rows += count
        elif action == "l":
            entries["label"][at : at + count], entries["state"][at : at + count : 5] = 1, GONE
        is_alert = (entries["decision"] > 0) & (entries["state"] != GONE)
        for positions, passes in [
            (index.all, is_alert),
            (index.unlabelled, is_alert & (entries["label"] < 0)),
        ] * (action == "q"):
            expected = np.flatnonzero(passes[: 3 * at])[::-1][:count]
            assert positions.latest(3 * at, count).tolist() == expected.tolist()
