"""Using a row as a person does."""

import re

from playwright.sync_api import expect

BETWEEN_KEYS_MS = 200  # A key that comes again sooner is taken for a bounce.


def row_of(page, proposal):
    return page.locator(f'[data-proposal="{proposal["id"]}"]')


def control(row, name):
    return row.locator("a:visible, button:visible").filter(has_text=re.compile(f"^{re.escape(name)}$"))


def settle(row):
    """Waits out the half second in which a row that has changed or moved ignores clicks and keys."""
    row.evaluate(
        """async (li) => {
          const load = (name) => import(new URL(name, document.querySelector("script[type=module]").src));
          const [rows, focus] = [await load("rows.js"), await load("focus.js")];
          while (li.ariaBusy || rows.hasJustChanged(li) || rows.hasJustMoved() || focus.hasJustArrived(li)) {
            await new Promise((resolve) => setTimeout(resolve, 20));
          }
        }"""
    )


def click(row, name):
    control(row, name).wait_for()
    settle(row)
    control(row, name).click()


def press(row, key):
    row.page.wait_for_timeout(BETWEEN_KEYS_MS)
    settle(row)
    row.page.keyboard.press(key)


def shows(row, state):
    expect(row).to_have_attribute("data-state", state)
