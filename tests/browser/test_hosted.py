import json

import pytest
from playwright.sync_api import expect

from mehet.demo.samples import FIRST_MESSAGES
from tests.support import samples

ANSWERS = {
    "after-call": "New burrs. (E-mailed.)",
    "reception": "The visit is executed.",
    "case-planner": "The refund is executed.",
}


@pytest.mark.release
def test_an_admin_takes_each_sample_to_its_effect_across_a_kill(visit, live):
    with samples.serving(live) as shop:
        page, addresses = visit(shop.url), {}
        for name, message in FIRST_MESSAGES.items():
            page.get_by_role("link", name="Runs").click()
            page.get_by_role("link", name="Try an agent").click()
            page.get_by_label("Agent").select_option(label=name)
            page.get_by_label("First message").fill(message if isinstance(message, str) else json.dumps(message))
            page.get_by_role("button", name="Start").click()
            expect(page.locator("#run-state")).to_have_text("Waiting for a person")
            addresses[name] = page.url
        page.goto("about:blank")

        live.kill()
        live.start()
        for name, address in addresses.items():
            page.goto(address)
            if name == "reception":
                page.get_by_label("Your next message").fill("Thanks")
            card = visit(live.url + page.locator(".made a").get_attribute("href"))
            expect(card.get_by_text("How it came about")).to_be_visible()
            card.wait_for_timeout(600)  # A row ignores clicks just after it changes.
            card.locator(".panel .foot .go").click()
            expect(page.locator(".talk .output")).to_contain_text(ANSWERS[name])
            expect(page.locator(".waterfall .execution")).to_have_count(1)
            if name == "reception":
                page.get_by_role("button", name="Send").click()
                expect(page.locator(".talk .output").last).to_contain_text("Goodbye.")
                page.locator(".waterfall .handoff summary").click()
                expect(page.locator(".waterfall .handoff")).to_contain_text("The first free time")
        shop.assert_each_effect_happened_once()
