"""An analyst's work on the page, in Chromium, against one real service with keys and rules."""

import itertools
import os
import re
import signal
import time
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.e2e.browsing import MARKUP, chromium, enter_key, field, tab, visit
from tests.e2e.harness import Running, Topics, to_toml
from tests.mock_cluster import MockCluster
from tests.service.samples import SCHEMA, payments

pytestmark = pytest.mark.long

NAMES = {"id": "tx", "label": "outcome", "positive": "bad", "negative": "good"}
RULE = '[[rules]]\nname = "<b>huge</b>"\nwhen = "amount > 5000"\ndecision = "block"\n'
NUMBERS = itertools.count()


def start(folder, topics, **labels):
    sections = topics.settings() | {
        "schema": SCHEMA | NAMES,
        "labels": labels,
        "http": {f"{role}_keys": [f"{role}-key"] for role in ("api", "analyst", "admin")},
    }
    (folder / "csarf.toml").write_text(to_toml(sections) + RULE)
    running = Running(folder, "serve")
    running.topics = topics
    return running


def as_admin(running):
    running.ready().http.headers["Authorization"] = "Bearer admin-key"
    return running


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def service(browser, tmp_path_factory):
    broker = MockCluster()
    topics = Topics(broker)
    topics.send(
        {"tx": row.pop("id"), "outcome": "bad" if row.pop("label") else "good"} | row
        for row in payments(1500)
    )
    folder = tmp_path_factory.mktemp("review")
    running = start(folder, topics, missing="ignore", sources=["chargeback", "analyst"])
    try:
        as_admin(running).until_graded(1500)
        yield running
    finally:
        running.stop(signal.SIGKILL)
        broker.close()


@pytest.fixture
def page(browser, service):
    with tab(browser, service.url) as page:
        yield page


def look_up(service, id_):
    return service.http.get(f"/v1/transactions/{quote(id_, safe='')}").json()


def pay(service, n=1, amount=450, ids=None):
    """Payments without labels, which are alerts at this amount. Returns the newest id first."""
    ids = ids or [f"p{next(NUMBERS)}" for _ in range(n)]
    service.topics.send({"tx": id_, "amount": amount, "age": 40, "country": "DE"} for id_ in ids)
    service.until(lambda: "score" in look_up(service, ids[-1]))
    return ids[::-1]


def sign_in(page, role="admin", state="Live"):
    visit(page, "Key needed")
    enter_key(page, f"{role}-key")
    expect(page.get_by_role("status")).to_have_text(state)


def row_of(page, id_, within="#alerts"):
    return page.locator(f"{within} .row").filter(has=page.get_by_text(id_, exact=True))


def find(page, text):
    field(page, "Transaction id").fill(text)
    field(page, "Transaction id").press("Enter")
    return page.locator("#found .row")


def test_a_click_is_a_label_that_moves_the_figures_and_can_be_changed(page, service):
    (id_,) = pay(service)
    before = service.quality()["confusion"]
    sign_in(page)
    field(page, "All").check()
    row = row_of(page, id_)
    expect(row.locator(".why")).to_contain_text("amount is 450")

    with page.expect_request("**/v1/labels") as sent:
        row.get_by_role("button", name="Fraud").click()
    assert sent.value.post_data_json == [{"tx": id_, "outcome": "bad", "source": "analyst"}]
    expect(row.locator(".outcome")).to_have_text("Fraud, by analyst. Graded as a fraud caught.")
    expect(page.locator("#tp")).to_have_text(str(before["tp"] + 1))

    row.get_by_role("button", name="Legitimate").click()
    expect(row.locator(".outcome")).to_contain_text("Graded as a false alarm")
    expect(row.get_by_role("button", pressed=True)).to_have_text("Legitimate")
    expect(page.locator("#tp")).to_have_text(str(before["tp"]))
    expect(page.locator("#fp")).to_have_text(str(before["fp"] + 1))


def test_the_queue_is_worked_through_by_keyboard_with_an_analyst_key(page, service):
    ids = pay(service, 60)
    sign_in(page, "analyst")
    expect(page.locator("#alerts .id")).to_have_text(ids[:50])
    expect(page.locator("#quality-note")).to_have_text(re.compile("needs an API key"))
    expect(page.locator("#totals")).to_be_hidden()

    page.keyboard.press("f")  # no row has the focus yet
    page.keyboard.type("jfljo")
    expect(row_of(page, ids[3]).locator("dd")).to_have_text(["450", "40", "DE"])
    page.keyboard.press("Control+l")
    page.keyboard.type("k")
    page.keyboard.down("f")
    page.keyboard.down("f")  # held down
    page.keyboard.up("f")
    page.keyboard.type("/fl")
    expect(field(page, "Transaction id")).to_have_value("fl")
    expect(row_of(page, ids[2]).locator(".outcome")).to_contain_text("Graded")
    assert [look_up(service, id_)["label"] for id_ in ids[:5]] == [True, False, True, None, None]

    row_of(page, ids[48]).focus()
    page.keyboard.press("ArrowDown")
    expect(row_of(page, ids[59])).to_be_attached()


@pytest.mark.parametrize("width", [1280, 340])
def test_nothing_moves_until_the_analyst_asks(page, service, width):
    page.set_viewport_size({"width": width, "height": 900})
    first, second, third = pay(service, 3)
    sign_in(page)
    button = row_of(page, third).get_by_role("button", name="Fraud")
    place = button.bounding_box()

    newest, _ = pay(service, 2)
    row_of(page, first).get_by_role("button", name="Legitimate").click()
    label = {"id": second, "label": "bad", "source": "chargeback"}
    service.http.post("/v1/labels", json=[label]).raise_for_status()
    expect(row_of(page, second).locator(".outcome")).to_contain_text("Fraud, by chargeback")
    expect(page.locator("#newer")).to_have_text("Show 2 new")
    drift = service.http.get("/v1/drift").json() | {"is_drifting": True}
    page.route("**/v1/drift", lambda route: route.fulfill(json=drift))
    expect(page.get_by_role("link", name="Input drift")).to_be_visible()
    page.route("**/v1/model", lambda route: route.abort())
    expect(page.get_by_role("status")).to_have_text("Not connected")
    assert button.bounding_box() == place

    page.locator("#newer").click()
    expect(page.locator("#alerts .id").first).to_have_text(newest)
    expect(page.locator("#alerts .id").nth(2)).to_have_text(third)


def test_a_verdict_that_a_chargeback_outranks_says_so(page, service):
    (id_,) = pay(service, amount=5)
    service.http.post("/v1/labels", json=[{"id": id_, "label": "bad", "source": "chargeback"}])
    sign_in(page, "analyst")
    row = find(page, f" {id_} ")
    expect(row.locator(".outcome")).to_have_text("Fraud, by chargeback. Graded as a fraud missed.")

    row.get_by_role("button", name="Legitimate").click()
    expect(row.locator(".outcome")).to_have_text("Your verdict is outranked. Fraud, by chargeback.")
    expect(row.get_by_role("button", pressed=True)).to_have_text("Fraud")


def test_a_verdict_that_a_later_label_beats_does_not_wait_for_ever(page, service):
    (id_,) = pay(service)
    service.http.post("/v1/labels", json=[{"id": id_, "label": "bad", "source": "analyst"}])
    page.route("**/v1/labels", lambda route: route.fulfill(status=202, json={"accepted": 1}))
    sign_in(page, "analyst")
    row = find(page, id_)
    row.get_by_role("button", name="Legitimate").click()
    expect(row.locator(".outcome")).to_contain_text("Sent")

    page.clock.set_system_time(time.time() + 30)
    expect(row.locator(".outcome")).to_contain_text("replaced by a later label. Fraud, by analyst")


def test_a_verdict_that_fails_is_announced_and_outlasts_a_reload_until_it_is_sent(page, service):
    (id_,) = pay(service)
    page.route("**/v1/labels", lambda route: route.fulfill(status=503, json={"detail": "Down"}))
    page.on("dialog", lambda warning: warning.accept())
    sign_in(page)
    row_of(page, id_).get_by_role("button", name="Fraud").click()
    expect(page.get_by_role("alert")).to_contain_text(f"Fraud for {id_}: The service answered")

    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("1 verdict not sent")
    expect(row_of(page, id_).locator(".outcome")).to_contain_text("Not sent")
    page.unroute("**/v1/labels")
    page.clock.fast_forward(3000)
    expect(row_of(page, id_).locator(".outcome")).to_contain_text("Graded")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_rule_an_extreme_value_and_an_awkward_id_are_plain_text_on_a_phone(page, service):
    page.set_viewport_size({"width": 340, "height": 700})
    (id_,) = pay(service, amount=9e9, ids=[f"a/../b?c#%41{MARKUP}"])
    sign_in(page)
    row = find(page, id_)

    expect(row.locator(".remark")).to_have_text(
        [
            "The rule “<b>huge</b>” decided this",
            "amount is far outside all that the model has seen",
        ]
    )
    row.get_by_role("button", name="Fraud").click()
    expect(row_of(page, id_).locator(".outcome")).to_contain_text("Graded")
    expect(page.locator("#rule-rows td")).to_have_text(["1", "1", "1", "100.0%"])
    assert page.locator("main img, main script, #rules b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    for absent in ["absent", ".."]:
        expect(find(page, absent)).to_have_count(0)
        expect(page.locator("#not-found")).to_contain_text("No transaction has that id")


def test_an_api_key_reads_the_figures_and_is_told_what_the_queue_needs(page, service):
    pay(service)
    sign_in(page, "api")
    expect(page.locator("#review-note")).to_contain_text("need an analyst key")
    expect(page.locator("#events")).to_contain_text("The service started")

    page.get_by_role("button", name="Change key").click()
    enter_key(page, "admin-key")
    expect(page.locator("#alerts .row").first).to_be_visible()
    expect(page.locator("#review-note")).to_be_hidden()


def test_a_frozen_worker_shows_long_before_it_is_unhealthy_and_loses_no_verdict(page, service):
    (id_,) = pay(service)
    sign_in(page, "analyst")
    row, worker = row_of(page, id_), service.worker_pid
    expect(row).to_be_visible()
    os.kill(worker, signal.SIGSTOP)
    try:
        row.get_by_role("button", name="Fraud").click()
        expect(page.get_by_role("status")).to_have_text("Stale")
        assert service.http.get("/healthz").status_code == 200
        expect(page.get_by_role("alert")).to_contain_text("The worker has been silent")
        expect(row.locator(".outcome")).to_contain_text("hasn't applied it yet")
        time.sleep(0.5)  # for the history's next sample
    finally:
        os.kill(worker, signal.SIGCONT)

    expect(page.get_by_role("status")).to_have_text("Live")
    expect(row.locator(".outcome")).to_contain_text("Graded")
    events = service.http.get("/v1/quality/history").json()["events"]
    assert ("wait", ["worker_silent"]) in [(event["kind"], event["names"]) for event in events]


def test_the_page_says_when_the_service_would_refuse_the_source(page, service):
    def without_analyst(route):
        reply = route.fetch().json()
        reply["labels"]["sources"] = ["chargeback"]
        route.fulfill(json=reply)

    (id_,) = pay(service)
    page.route("**/status/service", without_analyst)
    sign_in(page)

    expect(page.get_by_text('Add "analyst" to labels.sources')).to_be_visible()
    expect(row_of(page, id_).get_by_role("button", name="Fraud")).to_be_disabled()
    page.unroute_all(behavior="ignoreErrors")


@pytest.mark.brokers("mock")
def test_where_labels_wait_for_maturity_a_verdict_is_shown_as_held(browser, topics, tmp_path):
    service = start(tmp_path, topics, missing="legit", unverified=["block"])
    try:
        (id_,) = pay(as_admin(service), amount=6000)
        with tab(browser, service.url) as page:
            sign_in(page, state="Warming up")
            row_of(page, id_).get_by_role("button", name="Fraud").click()

            expect(page.locator(".outcome")).to_contain_text("Held until maturity, 30 days after")
            expect(page.locator("#tp-yours")).to_be_hidden()
    finally:
        service.stop(signal.SIGKILL)
