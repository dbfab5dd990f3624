"""The status page in Chromium. One real service answers, except where a test edits a reply."""

import re
import signal
import socket
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from csarf.profiles.names import feature_names
from csarf_service.offline import simulator
from tests.e2e.browsing import MARKUP, chromium, enter_key, field, tab, visit
from tests.e2e.harness import Running, Topics, to_toml
from tests.mock_cluster import MockCluster
from tests.service.samples import payments

AWKWARD = [MARKUP, "__proto__", "constructor", "reset", "a.b", "\"'&amp;", "long" * 40]
NUMERIC = ["amount", "age", *AWKWARD, "own_count_1h", *(f"V{n}" for n in range(1, 390))]
FIGURES = ["recall", "precision", "f1", "mcc"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def service(browser, tmp_path_factory):
    """A service with 400 features, which has learned 600 payments."""
    folder, broker = tmp_path_factory.mktemp("status"), MockCluster()
    topics = Topics(broker)
    sections = {
        "schema": {"numeric": NUMERIC, "categorical": ["country"]},
        "quality": {"recent": 200},
    }
    (folder / "csarf.toml").write_text(to_toml(topics.settings() | sections))
    topics.send(payments(600))
    running = Running(folder, "serve")
    try:
        running.ready().until_graded(600)
        yield running
    finally:
        running.stop(signal.SIGKILL)
        broker.close()


@pytest.fixture
def page(browser, service):
    with tab(browser, service.url) as page:
        yield page


@pytest.fixture
def replies(page, service):
    """The service's answers, which the page gets as the test has edited them."""
    replies = {}
    for name in ["quality", "model", "quality/history", "drift"]:
        replies[name] = service.http.get(f"/v1/{name}").json()
        pattern = re.compile(rf"/v1/{name}(\?|$)")
        page.route(pattern, lambda route, _, name=name: route.fulfill(json=replies[name]))
    return replies


def ago(seconds):
    return (datetime.now(UTC) - timedelta(seconds=seconds)).isoformat()


def score(page, values):
    """Fills the form in, and returns the request that it sent."""
    for name, value in values.items():
        field(page, name).fill(value)
    with page.expect_request("**/v1/score?*") as sent:
        page.get_by_role("button", name="Score").click()
    return sent.value


def test_each_window_shows_the_services_figures(page, service):
    windows = service.http.get("/v1/quality").json()
    visit(page)

    for window, words in [("recent", "the last 200 graded"), ("all", "all 600 graded")]:
        field(page, window.title()).check()
        quality = windows[window]
        expect(page.locator("#graded")).to_contain_text(words)
        texts = page.locator(".value").all_inner_texts()
        shown = [float(text[:-1]) / 100 if "%" in text else float(text) for text in texts]
        figures = [*(quality[name]["fraud"] for name in FIGURES[:3]), quality["mcc"]]
        assert shown == pytest.approx(figures, abs=0.0006)
        cells = [str(quality["confusion"][cell]) for cell in ["tp", "fn", "fp", "tn"]]
        expect(page.locator(".confusion b")).to_have_text(cells)
    expect(page.locator("#version")).to_have_text("600")
    expect(page.locator("#warming-up")).to_be_hidden()


def test_an_undefined_figure_is_not_shown_or_drawn_as_zero(page, replies):
    recent = replies["quality"]["recent"]
    recent["recall"]["fraud"] = recent["f1"]["fraud"] = 0
    recent["precision"]["fraud"] = recent["mcc"] = None
    replies["model"]["warming_up"] = True
    point = replies["quality/history"]["points"][-1]
    point["recent"] |= {"recall": 0, "precision": None, "f1": 0, "mcc": None}
    replies["quality/history"]["points"] = [point]
    visit(page, "Warming up")

    expect(page.locator(".value")).to_have_text(["0.0%", "undefined", "0.000", "undefined"])
    expect(page.locator("#recall .line")).to_have_count(1)
    assert [page.locator(f"#{name} .line").count() for name in FIGURES] == [1, 0, 1, 0]
    expect(page.locator("#warming-up")).to_be_visible()


def test_precision_is_shown_as_a_range_when_alerts_got_no_label(page, replies):
    for quality in replies["quality"].values():
        quality |= {"ungraded_alerts": 80, "precision_bounds": [0.2, 1]}
        quality["precision"]["fraud"] = None
    visit(page)

    expect(page.locator("#precision .value")).to_have_text("20.0% to 100.0%")
    expect(page.locator("#ungraded")).to_have_text("Alerts that never got a label: 80")


def test_the_charts_show_the_history_with_its_gaps_drifts_and_events(page, replies):
    history = replies["quality/history"]
    spans = [(900, 800, 0), (800, 700, 3), (300, 200, 0), (200, 100, 0)]
    history["points"] = [
        history["points"][-1]
        | {"start": ago(start), "time": ago(end), "trees_replaced": trees}
        | {"transactions": 1000, "alerts": 10 + 10 * n}
        for n, (start, end, trees) in enumerate(spans)
    ]
    history["events"] = [
        {"time": ago(750), "kind": "trees_replaced", "count": 3, "names": []},
        {"time": ago(300), "kind": "start", "count": 1, "names": []},
        {"time": ago(150), "kind": "input_drift", "count": 1, "names": ["amount", MARKUP]},
    ]
    visit(page)

    expect(page.locator("#recall .line")).to_have_count(2)
    expect(page.get_by_role("img", name="Drifts marked: 1.")).to_have_count(4)
    expect(page.get_by_role("img", name="Alert rate")).to_have_accessible_name(
        re.compile("from 1% to 4%")
    )
    expect(page.locator("#alert-share")).to_have_text("2.5%: 100 of 4,000 transactions")
    expect(page.locator("#alert-rate .event")).to_have_count(2)
    expect(page.locator("#events span")).to_have_text(
        [
            f"Input drift in amount and {MARKUP}",
            "The service started",
            "3 trees replaced after a drift",
        ]
    )
    with page.expect_request("**/v1/quality/history?seconds=86400"):
        field(page, "Day").check()


def test_the_features_that_moved_most_are_named(page, replies):
    def moved(name, severity):
        about = {"kind": "distribution", "summary": f"{name} moved."}
        return about | {"name": name, "severity": severity, "is_drifting": severity >= 1}

    features = [moved(MARKUP, 9), *(moved(f"V{n}", 0.9 / n) for n in range(1, 9))]
    replies["drift"] |= {"is_ready": True, "is_drifting": True, "window_rows": 2000}
    replies["drift"] |= {"features": features, "score": moved("score", 0.2)}
    visit(page)

    expect(page.locator("#inputs-summary")).to_contain_text("1 feature moved far")
    expect(page.locator("#moved bdi")).to_have_text([MARKUP, "V1", "V2", "V3", "V4", "score"])
    expect(page.locator("#moved .drifting")).to_contain_text(f"{MARKUP} moved.")
    expect(page.get_by_role("link", name="Input drift")).to_be_visible()


def test_without_late_labels_it_says_how_to_get_a_queue(page):
    visit(page)

    expect(page.get_by_text("add a [labels] section")).to_be_visible()
    expect(field(page, "Transaction id")).to_be_hidden()


def test_the_docs_work_with_no_other_host(page):
    page.goto("/docs")
    page.get_by_role("button", name="Liveness").press("Enter")
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()

    expect(page.locator(".live-responses-table")).to_contain_text('"ok"')
    assert page.locator("meta[name=viewport]").count() == 1


@pytest.mark.parametrize(
    ("fail", "message"),
    [
        (lambda route: route.abort(), "can't be reached"),
        (lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"), "status 502"),
    ],
    ids=["no answer", "a proxy's error"],
)
def test_an_outage_is_announced_until_it_ends(page, fail, message):
    visit(page)
    page.route("**/v1/*", fail)
    page.clock.fast_forward(1000)
    expect(page.get_by_role("status")).to_have_text("Not connected")
    expect(page.get_by_role("alert")).to_contain_text(message)

    page.unroute("**/v1/*")
    page.clock.fast_forward(1000)
    expect(page.get_by_role("status")).to_have_text("Live")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_form_scores_what_is_filled_in_and_leaves_no_trace(page, service):
    visit(page)
    sent = score(page, {"amount": " 450.5", "age": " ", "V1": "0", "country": "007"})

    assert sent.post_data_json == {"amount": 450.5, "V1": 0, "country": "007"}
    expect(page.locator(".decision")).to_have_text("review")
    score(page, {"amount": "20"})
    expect(page.locator(".decision")).to_have_text("approve")
    assert service.metric("csarf_decisions_total", source="rest") == 0

    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#result")).to_be_empty()
    score(page, {})
    expect(page.locator("#result")).to_contain_text("None of the expected features has a value")


def test_a_field_is_found_among_400_and_a_refusal_points_at_it(page):
    visit(page)
    expect(page.locator("#fields input")).to_have_count(401)  # and the id
    field(page, "Find a field").fill("v389")
    expect(page.locator("#fields input:visible")).to_have_count(1)
    field(page, "V389").fill("0x10")
    field(page, "Find a field").fill("amount")
    score(page, {"amount": "12"})

    expect(page.locator("#result")).to_contain_text("'V389' must be a finite number")
    expect(field(page, "V389")).to_be_focused()
    expect(field(page, "V389")).to_have_attribute("aria-invalid", "true")


def test_users_text_stays_text_and_fits_a_phone(page):
    page.set_viewport_size({"width": 340, "height": 700})
    visit(page)
    result = page.locator("#result")

    sent = score(page, dict.fromkeys(AWKWARD, "1") | {"id": MARKUP, "country": MARKUP})
    assert sent.post_data_json == dict.fromkeys(AWKWARD, 1) | {"id": MARKUP, "country": MARKUP}
    expect(result).to_contain_text(f"Id {MARKUP}")
    score(page, {MARKUP: "text"})
    expect(result).to_contain_text(f"'{MARKUP}' must be a finite number")
    assert page.locator("main img, main script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_the_browser_is_told_to_run_nothing_inline_and_to_parse_no_string_as_html(page):
    policy = page.goto("/").headers["content-security-policy"]

    assert {"default-src 'none'", "script-src 'self'"} <= set(policy.split("; "))
    assert "unsafe" not in policy
    refusal = page.evaluate(
        "() => { try { document.body.innerHTML = '<i>' } catch (error) { return error.message } }"
    )
    assert "TrustedHTML" in refusal


def test_a_block_is_shown_with_its_reasons(page, service):
    reply = service.http.post("/v1/score?record=false", json={"amount": 912}).json()
    reasons = [
        {"feature": "amount", "value": 0, "contribution": 2.1},
        {"feature": MARKUP, "value": MARKUP, "contribution": 0.5},
        {"feature": "age", "contribution": -0.25},
    ]
    reply |= {"decision": "block", "reasons": reasons}
    page.route("**/v1/score?*", lambda route: route.fulfill(json=reply))
    visit(page)
    score(page, {"amount": "912"})

    expect(page.locator(".decision")).to_have_text("block")
    expect(page.get_by_role("table", name="Reasons").locator("td")).to_have_text(
        ["amount", "0", "+2.10", MARKUP, MARKUP, "+0.50", "age", "\N{EN DASH}", "-0.25"]
    )


def shown_reasons(page, service, values):
    """The rows of the table, without their contributions, for a reply with these features."""
    reply = service.http.post("/v1/score?record=false", json={"amount": 912}).json()
    reply["reasons"] = [{"feature": name, "value": v, "contribution": 1} for name, v in values]
    page.route("**/v1/score?*", lambda route: route.fulfill(json=reply))
    visit(page)
    score(page, {"amount": "912"})
    rows = page.get_by_role("table", name="Reasons").locator("tr")
    expect(rows).to_have_count(len(values) + 1)
    return [text.removesuffix("\t+1.00") for text in rows.all_inner_texts()[1:]]


def test_reasons_from_history_are_in_plain_words(page, service):
    expected = {
        ("card_count_1h", 13.87): "This card made 14 payments in the last hour",
        ("merchant_count_1d", 0.999): "This merchant took 1 payment in the last day",
        ("card_amount_ratio_1d", 8.24): "The amount is 8.2 times this card's mean of the last day",
        ("ip_amount_zscore", -3.14): "The amount is 3.1 standard deviations below this ip's usual",
        ("card_seconds_since_last", 0.0123): "This card's previous payment was 0.012 s earlier",
        ("card_seconds_since_last", None): "This card has no known history",
        ("a_b_fraud_share_7d", 0.25): "25% of this a_b's labels in the last 7 days were fraud",
        ("shop_days_since_fraud", 9.2): "This shop's latest known fraud was 9 days earlier",
        ("shop_days_since_fraud_run", 0.5): "This shop's run of frauds began 12 h earlier",
        ("weekday_utc", 6): "It was made on a Sunday, in UTC",
        (f"{MARKUP}_frauds_1d", 2): f"This {MARKUP} had 2 frauds reported in the last day",
        ("own_count_1h", 3): "own_count_1h\t3",  # a field of the schema
    }

    assert shown_reasons(page, service, list(expected)) == list(expected.values())
    assert page.locator("main img, main script").count() == 0


def test_every_feature_of_a_profile_has_words_of_its_own(page, service):
    shown = shown_reasons(page, service, [(name, 2) for name in feature_names(["card"])])

    assert len(set(shown)) == len(shown)
    assert all(re.search("[Tt]his card|UTC", text) for text in shown)


def test_in_the_demo_an_alert_is_found_understood_and_marked_and_the_verdict_counts(
    browser, launch
):
    demo = launch("demo").ready()
    demo.until(lambda: demo.metric("csarf_learned_total") > 8000)

    with tab(browser, demo.url) as page:
        visit(page)
        row = page.locator("#alerts .row").filter(has_text=re.compile("[Tt]his (card|merchant)"))
        expect(page.locator("#alerts .row").first).to_be_visible()
        demo.until(lambda: row.count() or page.locator("#newer").click())
        row = row.first
        url = f"/v1/transactions/{row.locator('.id').inner_text()}"
        assert demo.http.get(url).json()["label"] is None

        row.get_by_role("button", name="Fraud").click()
        expect(row.locator(".outcome")).to_have_text("Fraud, by analyst. Graded as a fraud caught.")
        expect(page.locator("#tp-yours")).to_have_text("1 verdict of yours")
        # The totals move too fast to show one more, but the simulator never corrects a grade.
        assert demo.metric("csarf_regraded_total") == 0
        row.get_by_role("button", name="Legitimate").click()
        expect(page.locator("#fp-yours")).to_have_text("1 verdict of yours")
        demo.until(lambda: demo.metric("csarf_regraded_total") == 1)
        assert demo.quality()["precision"]["fraud"] is not None

        expect(field(page, "card")).to_have_attribute("placeholder", "entity")
        expect(field(page, "country")).to_have_attribute("placeholder", "category")
        sent = score(page, {name: str(value) for name, value in simulator.example().items()})
        assert sent.post_data_json == simulator.example()
        expect(page.locator("#result .decision")).to_be_visible()


def test_a_401_asks_for_a_key_that_is_kept_for_the_tab_only(page):
    def guard(route):
        if route.request.headers.get("authorization") == "Bearer right":
            route.continue_()
        else:
            route.fulfill(status=401, json={"detail": "A key is needed."})

    page.route("**/v1/**", guard)
    visit(page, "Key needed")
    expect(page.get_by_role("alert")).to_have_count(0)
    enter_key(page, "wrong")
    expect(page.get_by_role("alert")).to_have_text("That key was refused.")
    assert page.evaluate("sessionStorage.length") == 0
    enter_key(page, "right")
    expect(page.get_by_role("status")).to_have_text("Live")

    visit(page)
    score(page, {"amount": "20"})
    expect(page.locator(".decision")).to_have_text("approve")
    assert page.evaluate("Object.values(sessionStorage)") == ["right"]
    assert page.context.storage_state() == {"cookies": [], "origins": []}


def test_paused_learning_is_announced(page, replies):
    visit(page)
    expect(page.get_by_text("Learning is paused")).to_be_hidden()

    replies["model"]["paused"] = True
    page.clock.fast_forward(1000)
    expect(page.get_by_text("Learning is paused")).to_be_visible()


@pytest.mark.brokers("mock")
def test_a_scorer_with_keys_waits_for_its_model_and_then_blocks_with_reasons(
    browser, topics, write_config, launch
):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]

    def start(role, **options):
        config = write_config(
            f"{role}.toml",
            state={"directory": role},
            model={"objective": "savings"},
            costs={"review": 5, "false_block": 6},
            http={"api_keys": ["user-key"], "admin_keys": ["admin-key"]},
            scorer={"learner_url": f"http://127.0.0.1:{port}", "api_key": "admin-key"},
        )
        return launch("serve", "--config", config, "--role", role, **options)

    topics.send(payments(1000))
    with browser.new_page(base_url=start("scorer").listening().url) as page:
        visit(page, "Key needed")
        enter_key(page, "user-key")
        expect(page.get_by_role("status")).to_have_text("No model yet")
        expect(page.get_by_text("This is a scorer")).to_be_visible()

        start("all", port=port).ready()
        expect(page.locator("#version")).to_have_text("1,000")
        expect(page.get_by_role("status")).to_have_text("Live")
        expect(page.locator("#recall")).to_be_hidden()
        expect(page.locator("#no-model")).to_be_hidden()
        score(page, {"amount": "450"})
        expect(page.locator(".decision")).to_have_text("block")
        expect(page.get_by_role("table", name="Reasons").locator("td").first).to_have_text("amount")


def test_the_page_works_under_a_proxys_prefix(page, service):
    def proxy(route):
        reply = service.http.get(route.request.url.replace("/fraud/", "/"))
        route.fulfill(status=reply.status_code, headers=dict(reply.headers), body=reply.content)

    page.route("**/*", lambda route: route.abort())
    page.route("**/fraud/**", proxy)
    visit(page, path="/fraud/")

    expect(field(page, "amount")).to_be_visible()


@pytest.mark.parametrize("name", ["absent.js", "__init__.py", "..%2F__init__.py"])
def test_only_the_pages_own_files_are_served(service, name):
    assert service.http.get(f"/status/{name}").status_code == 404
