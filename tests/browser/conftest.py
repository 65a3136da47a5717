"""Chromium against the real server. A script error fails the test."""

import os
import shutil
from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.documents import PASSWORD, tenant_file, unique
from tests.support.live import Person
from tests.support.targets import HttpTarget

PATIENCE_MS = 20_000
PHONE_WIDTH = 500


@pytest.fixture(scope="package")
def chromium():
    """Scoped to this package, because Django's ORM refuses to work while Playwright's event loop lives."""
    path = shutil.which("chromium-headless-shell") or shutil.which("chromium")  # The first takes far less CPU.
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("The browser tests need `chromium` on PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture(scope="package")
def person(chromium, live):
    """`person("lead")` is signed in, once for all tests, and can decide without a browser."""
    return cache(lambda who: Person(live.url, f"{who}@example.com", PASSWORD))


@pytest.fixture
def visit(chromium, person, live):
    """Opens a page in a browser of its own. With `who=None` nobody is signed in."""
    contexts, errors = [], []

    def note(message):
        # Refusals and cut lines are logged as failed loads, and htmx adds the names of its error events.
        expected = ("Failed to load resource", "WebSocket connection", "htmx:", "Response Status Error")
        if message.type == "error" and not message.text.startswith(expected):
            errors.append(message.text)

    def open_page(url, who="lead", *, width=1366, scheme="light", javascript=True, before=None, browser=chromium):
        phone = width < PHONE_WIDTH
        context = browser.new_context(
            viewport={"width": width, "height": 844 if phone else 768},
            color_scheme=scheme,
            java_script_enabled=javascript,
            has_touch=phone,
            is_mobile=phone,
        )
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        # Chromium starts to intercept a moment after the first route is set, and a test's request could slip past it.
        context.route("**/never-requested", lambda route: route.abort())
        if who:
            cookies = person(who).http.cookies.items()
            context.add_cookies([{"name": name, "value": value, "url": live.url} for name, value in cookies])
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error.stack or error.message))
        page.on("console", note)
        if before:
            before(page)
        page.goto(url)
        if javascript and page.locator("#link").count():
            expect(page.locator("#link")).to_have_text("Live")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture(scope="package")
def payouts():
    """The target of the shared tenants."""
    with HttpTarget() as target:
        yield target


@pytest.fixture(scope="package")
def _shared_tenant(chromium, live, payouts):
    """The tests share tenants, and empty them afterwards."""
    kinds = [
        {"name": "refund", "connection": "payouts", "reject_reasons": ["Too late", "Wrong amount"]},
        {"name": "contract_change", "connection": "payouts"},
        {"name": "complaint_closure", "connection": "payouts"},
    ]
    return cache(lambda undo: live.apply(tenant_file(unique("shop"), payouts.url, undo_seconds=undo, kinds=kinds)))


def _empty(tenant, lead):
    def those(state):
        return tenant.api.get("/proposals", params={"state": state}).json()["items"]

    for proposal in those("approved"):
        lead.decide("undo", proposal)
    for proposal in those("unknown"):
        lead.decide("resolve", proposal, outcome="executed", reason="Tidied up")
    for proposal in those("failed"):
        lead.decide("dismiss", proposal)
    # A rejection keeps one test's quick approvals from being the next one's haste.
    lead.decide("reject", tenant.submit(), reason="Tidied up")
    while pending := those("pending"):
        for proposal in pending:
            tenant.api.post(f"/proposals/{proposal['id']}/withdraw").raise_for_status()


@pytest.fixture
def shop(_shared_tenant, person, payouts):
    """A tenant with an empty queue, whose approvals go to `payouts` at once."""
    yield _shared_tenant(0)
    payouts.script.clear()
    _empty(_shared_tenant(0), person("lead"))


@pytest.fixture
def slow_shop(_shared_tenant, person):
    """The same, with an undo window that outlasts a test."""
    yield _shared_tenant(60)
    _empty(_shared_tenant(60), person("lead"))
