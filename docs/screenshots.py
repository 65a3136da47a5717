"""Takes the manual's screenshots from `mehet demo`. Run it with `make screenshots`; it needs `chromium` on the PATH."""

import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, expect, sync_playwright

DOCS = Path(__file__).parent
ACCOUNT = "lead@example.com"
CARDS = 8  # The demo starts with nine proposals, which arrive one by one.
TIMEOUT_MS = 90_000


@contextmanager
def running_demo() -> Iterator[tuple[str, str]]:
    """Starts the demo on a free loopback port, and yields the queue's URL and the password that it prints."""
    command = [sys.executable, str(DOCS.parent / "manage.py"), "demo", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:  # noqa: S603
        try:
            welcome = ""
            for line in demo.stdout or ():
                welcome += line
                if found := re.search(r"Queue +(\S+).*Password +(\S+)", welcome, re.DOTALL):
                    yield found[1], found[2]
                    return
            sys.exit(f"The demo did not start.\n{welcome}")
        finally:
            demo.send_signal(signal.SIGINT)  # On Ctrl-C the demo deletes its data.
            demo.communicate()


def signed_in(browser: Browser, queue_url: str, password: str) -> Page:
    page = browser.new_context(viewport={"width": 1280, "height": 720}).new_page()
    page.set_default_timeout(TIMEOUT_MS)
    page.goto(queue_url)
    page.locator("[name=login]").fill(ACCOUNT)
    page.locator("[name=password]").fill(password)
    page.locator("[name=password]").press("Enter")
    page.wait_for_url(queue_url)
    return page


def open_queue(page: Page, queue_url: str) -> None:
    """Reloads until the demo's proposals have arrived and their checks have finished."""
    for _attempt in range(60):
        page.goto(queue_url)
        expect(page.locator("#link")).to_have_text("Live")
        cards = page.locator("[data-proposal]")
        if cards.count() >= CARDS and not cards.filter(has_text="Checking").count():
            return
        page.wait_for_timeout(1000)
    sys.exit("The demo's queue did not fill.")


def save(page: Page, name: str) -> None:
    page.mouse.move(0, 0)
    page.screenshot(path=DOCS / f"{name}.png", animations="disabled")


def take_all(browser: Browser, queue_url: str, password: str) -> None:
    page = signed_in(browser, queue_url, password)
    open_queue(page, queue_url)
    save(page, "queue")

    refund = page.locator("[data-proposal]").filter(has_text="Refund").first
    refund.locator("a.line").click()
    run_link = refund.locator("a[href*='/runs/']").first
    expect(run_link).to_be_visible()
    save(page, "panel")

    page.goto(run_link.evaluate("link => link.href"))
    save(page, "run")

    page.goto(queue_url.partition("/t/")[0] + "/admin/approvals/rule/")
    save(page, "admin")

    phone = browser.new_context(
        viewport={"width": 390, "height": 720},
        is_mobile=True,
        has_touch=True,
        storage_state=page.context.storage_state(),
    ).new_page()
    open_queue(phone, queue_url)
    save(phone, "phone")


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("The screenshots need `chromium` on the PATH.")
    expect.set_options(timeout=TIMEOUT_MS)
    with running_demo() as (queue_url, password), sync_playwright() as playwright:
        arguments = ["--disable-background-networking", "--disable-lcd-text"]  # Grey text edges make smaller files.
        take_all(playwright.chromium.launch(executable_path=chromium, args=arguments), queue_url, password)


if __name__ == "__main__":
    main()
