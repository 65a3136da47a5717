"""How many keys it takes to approve 300 real refunds, in Chromium. Exits non-zero above 200.

python -m benchmarks.long_queue CSV

The file holds the cancellations of the UCI Online Retail data set, with its columns. Each invoice is one refund.
"""

import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

from benchmarks.cancellations import refunds_in
from tests.support.documents import PASSWORD, tenant_file
from tests.support.live import LiveMehet, until
from tests.support.targets import HttpTarget

REFUNDS, MOST = 300, 200
RULE = {"name": "Small refunds", "kind": "refund", "when": 'currency == "GBP" && amount <= 25', "batch": True}
READING_MS = 650  # Longer than the half second in which a card that has just come up takes no key.


def clear(page: Page) -> Counter[str]:
    """Approves everything, and counts each key that it presses, whether or not the page took it."""
    keys: Counter[str] = Counter()

    def press(key: str, purpose: str) -> None:
        page.wait_for_timeout(READING_MS)
        page.keyboard.press(key)
        keys[purpose] += 1

    while page.locator("#batch-offer button").count():
        press("b", "batches")
        page.wait_for_url("**/batch/?*")
        while not page.locator(".batch-foot").evaluate("foot => foot.getBoundingClientRect().bottom <= innerHeight"):
            press("a", "batches")
        with page.expect_navigation():
            press("a", "batches")
    press("j", "single cards")
    while page.locator("[data-state=pending]").count():
        press("a" if page.locator("[data-state=pending]:focus").count() else "j", "single cards")
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
    return keys


def main() -> None:
    refunds = [{"kind": "refund", "payload": each.payload} for each in refunds_in(Path(sys.argv[1]))[:REFUNDS]]
    chromium = shutil.which("chromium") or sys.exit("This needs `chromium` on the PATH.")
    expect.set_options(timeout=30_000)
    with tempfile.TemporaryDirectory() as folder, HttpTarget() as target, LiveMehet(Path(folder)) as mehet:
        shop = mehet.apply(tenant_file("shop", target.url, undo_seconds=5, rules=[RULE]))
        proposals = [shop.submit(body) for body in refunds]
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(shop.url)
            page.locator("[name=login]").fill("lead@example.com")
            page.locator("[name=password]").fill(PASSWORD)
            page.keyboard.press("Enter")
            expect(page.locator("#link")).to_have_text("Live")
            keys = clear(page)
        until(lambda: len(target.requests) >= len(proposals), 60)
        assert all(len(target.deliveries(proposal)) == 1 for proposal in proposals)
        batched = sum(shop.get(proposal)["decisions"][0]["batch"] is not None for proposal in proposals)
    warned = sum(bool(proposal["flags"]) for proposal in proposals)
    print(f"{len(proposals)} refunds, each paid once. {batched} went in batches, and {warned} had a warning.")
    print(f"{keys.total()} keys, of {MOST} at most:", ", ".join(f"{count} for {what}" for what, count in keys.items()))
    sys.exit(keys.total() > MOST)


if __name__ == "__main__":
    main()
