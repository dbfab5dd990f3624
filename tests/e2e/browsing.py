"""Chromium, as the tests of the page drive it."""

import contextlib

from playwright.sync_api import expect, sync_playwright

from tests.tools import require

MARKUP = '<img src=x onerror="document.title=1"></label><script>alert(1)</script>'
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

expect.set_options(timeout=60_000)  # only ends a test that would hang


@contextlib.contextmanager
def chromium():
    path = require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_OFFLINE)


@contextlib.contextmanager
def tab(browser, url):
    """It must end with no script error, policy violation or request to another host."""
    context = browser.new_context(base_url=url)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line))
    page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent))
    page.clock.install()
    try:
        yield page
    finally:
        context.close()
    assert not faults


def visit(page, state="Live", path="/"):
    page.goto(path)
    expect(page.get_by_role("status")).to_have_text(state)


def field(page, name):
    return page.get_by_label(name, exact=True)


def enter_key(page, key):
    field(page, "API key").fill(key)
    field(page, "API key").press("Enter")
