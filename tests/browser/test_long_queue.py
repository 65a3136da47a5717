"""One key for one card, the sort and the filters, and batches."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.rows import click, control, press, row_of, settle, shows
from tests.browser.test_deciding import posts_of, release
from tests.browser.test_team import fits, violations
from tests.support.documents import complaint_closure, refund, tenant_file, unique

PAST_A_FREEZE_MS = 700
# Whether the button that approves takes clicks, at the moment that the page gets it.
NOTE_FIRST_HIT = """new MutationObserver(() => {
  const button = document.querySelector("button.go[data-key=a]");
  if (button) requestAnimationFrame(() => (window.firstHit ??= getComputedStyle(button).pointerEvents));
}).observe(document, { childList: true, subtree: true });"""


@pytest.fixture
def batch_shop(live, payouts):
    rules = [
        {"name": "Small", "kind": "refund", "when": "amount <= 25", "batch": True},
        {"name": "Huge", "kind": "refund", "when": "amount > 5000", "warn": "Look twice"},
    ]
    return live.apply(tenant_file(unique("batches"), payouts.url, undo_seconds=60, rules=rules))


def states(shop, proposals):
    return [shop.get(proposal)["state"] for proposal in proposals]


def shown_ids(page):
    return page.locator("[data-proposal]").evaluate_all("rows => rows.map((li) => li.dataset.proposal)")


def arrive(page, heading):
    """Waits for a page that ignores the keys and clicks of its first half second."""
    expect(page.get_by_role("heading", level=1)).to_have_text(heading)
    page.wait_for_load_state()
    page.wait_for_timeout(PAST_A_FREEZE_MS)


def test_one_key_decides_one_card_and_u_undoes_the_last(slow_shop, visit, person):
    first, theirs, review, rejected, last = proposals = [
        slow_shop.submit(body) for body in (refund(), refund(), complaint_closure(reply="Sorry."), refund(), refund())
    ]
    page = visit(slow_shop.url)
    person("colleague").decide("approve", theirs)
    shows(row_of(page, theirs), "approved")
    page.keyboard.press("j")
    press(row_of(page, first), "a")
    expect(row_of(page, review)).to_be_focused()
    press(row_of(page, review), "a")
    expect(row_of(page, review).locator(".panel")).to_be_visible()
    press(row_of(page, review), "a")
    expect(row_of(page, rejected)).to_be_focused()
    expect(page.locator(".panel")).to_have_count(0)
    page.keyboard.type("rNo")
    expect(page.get_by_label("Reason")).to_have_value("No")
    press(row_of(page, rejected), "Enter")
    expect(row_of(page, last)).to_be_focused()
    assert states(slow_shop, proposals) == ["approved"] * 3 + ["rejected", "pending"]

    after = row_of(page, slow_shop.submit())
    expect(after).to_be_visible()
    press(row_of(page, last), "a")
    expect(after).to_be_focused()
    press(row_of(page, last), "u")
    shows(row_of(page, last), "pending")
    expect(row_of(page, last)).to_be_focused()


@pytest.mark.parametrize("how", ["held", "chatter on release", "doubled"])
def test_a_key_that_comes_again_by_itself_never_approves_the_next_card(slow_shop, visit, how):
    proposals = [slow_shop.submit() for _ in range(2)]
    page = visit(slow_shop.url)
    posts, second = posts_of(page), row_of(page, proposals[1])
    # Events from inside the page, since the test's own would come as late as the machine is busy.
    send = """(li, types) => {
      for (const type of types) li.dispatchEvent(new KeyboardEvent(type, { key: "a", bubbles: true }));
    }"""
    if how == "doubled":
        second.evaluate(f"(li) => li.addEventListener('focus', () => queueMicrotask(() => ({send})(li, ['keydown'])))")
    page.keyboard.press("j")
    held = []
    page.route("**/approve", lambda route: held.append(route), times=1)
    page.keyboard.down("a")
    page.wait_for_timeout(PAST_A_FREEZE_MS)
    release(page, held)
    expect(second).to_be_focused()
    settle(second)
    if how == "held":
        page.keyboard.down("a")
    elif how == "chatter on release":
        second.evaluate(send, ["keyup", "keydown"])
    page.keyboard.up("a")
    settle(second)
    if how != "held":
        expect(page.locator("#toast")).to_contain_text("only just moved on" if how == "doubled" else "counts once")
    assert (posts, states(slow_shop, proposals)) == (["approve"], ["approved", "pending"])


def test_a_click_moves_the_focus_on_and_a_key_approves_no_row_that_is_out_of_sight(slow_shop, visit):
    first, second, *_others = (slow_shop.submit() for _ in range(24))
    page = visit(slow_shop.url)
    posts = posts_of(page)
    click(row_of(page, first), "Approve")
    expect(row_of(page, second)).to_be_focused()
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    press(row_of(page, second), "a")
    expect(page.locator("#toast")).to_contain_text("out of sight")
    assert posts == ["approve"]
    press(row_of(page, second), "a")
    shows(row_of(page, second), "approved")


@pytest.mark.parametrize("key", ["j", "k", "a"])
def test_the_keys_reach_the_cards_behind_new(slow_shop, visit, key):
    first = slow_shop.submit()
    page = visit(slow_shop.url)
    page.keyboard.press("j")
    urgent = slow_shop.submit(refund() | {"expires_in": 600})
    expect(page.locator("#show-new")).to_have_text("1 new")
    press(row_of(page, first), key)
    expect(row_of(page, urgent)).to_be_focused()
    expect(page.locator("#show-new")).to_be_hidden()


@pytest.mark.parametrize("width", [1366, 390])
def test_the_sort_and_the_filters_stay_in_the_address_and_hold_for_new_cards(shop, visit, width):
    _small, middle, large = (shop.submit(refund(amount)) for amount in ("5", "50", "500"))
    page = visit(shop.url, width=width)
    if width == 390:
        page.get_by_text("Sort and filter").tap()
    page.get_by_label("Order of the rows").select_option("largest")
    page.get_by_label("Amount from").fill("10")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{shop.url}?sort=largest&min=10")
    expect(page.locator("#link")).to_have_text("Live")
    _hidden, last, between = (shop.submit(refund(amount)) for amount in ("9", "20", "100"))
    expect(page.locator("#waiting-money")).to_have_text("Worth €670.00")
    page.get_by_text("1 new", exact=True).click()
    assert shown_ids(page) == [proposal["id"] for proposal in (large, between, middle, last)]
    assert fits(page)


def test_rows_are_selected_approved_and_undone_by_keyboard(batch_shop, visit):
    proposals = [batch_shop.submit(refund(amount)) for amount in ("5", "7", "99", "9")]
    page = visit(f"{batch_shop.url}?sort=oldest")
    for proposal in proposals[:3]:
        page.keyboard.press("j")
        press(row_of(page, proposal), "x")
    expect(page.locator("#selected")).to_have_text("3 selected")
    page.keyboard.press("b")
    arrive(page, "Approve together")
    expect(page.locator(".left-out")).to_contain_text("Refund €99.00")
    expect(page.locator(".batch-lines li")).to_have_count(2)
    expect(control(page, "Approve 2 · €12.00")).to_be_visible()
    assert violations(page) == []
    page.keyboard.press("a")
    arrive(page, "Waiting for you")
    expect(page).to_have_url(re.compile(r"\?sort=oldest$"))
    assert states(batch_shop, proposals) == ["approved"] * 2 + ["pending"] * 2
    assert violations(page) == []
    page.keyboard.press("u")
    expect(page.locator(".batch-notice")).to_contain_text("No approval of this batch stands")
    assert states(batch_shop, proposals) == ["pending"] * 4


def test_the_key_approves_a_long_batch_only_once_its_end_is_in_sight(batch_shop, visit):
    proposals = [batch_shop.submit(refund("5")) for _ in range(24)]
    page = visit(batch_shop.url)
    page.keyboard.press("b")
    arrive(page, "Approve together")
    posts = posts_of(page)
    page.keyboard.down("a")
    expect(page.locator(".batch-lines li").last).to_be_in_viewport()
    page.wait_for_timeout(PAST_A_FREEZE_MS)
    page.keyboard.down("a")  # Still held.
    page.keyboard.up("a")
    page.wait_for_timeout(PAST_A_FREEZE_MS)
    assert posts == []
    page.keyboard.press("a")
    expect(page.locator(".batch-notice")).to_contain_text("Lead approved 24 proposals, worth €120.00.")
    assert set(states(batch_shop, proposals)) == {"approved"}


def test_a_row_that_changes_leaves_the_selection_or_the_batch_and_is_named(batch_shop, visit, person):
    early, late, noted = (batch_shop.submit(refund("5", order_id=order)) for order in ("E-1", "L-1", "N-1"))
    page = visit(batch_shop.url, width=390)
    place = row_of(page, early).bounding_box()
    page.get_by_label("Select all rows").tap()
    assert row_of(page, early).bounding_box() == place
    person("colleague").decide("note", noted, reason="Rang them")
    expect(row_of(page, noted)).to_contain_text("1 note")
    person("colleague").decide("edit", early, amount="6000")
    expect(page.locator("#toast")).to_have_text(
        "No longer selected, because it has changed: Refund €5.00 for order E-1"
    )
    expect(page.locator("#selected")).to_have_text("2 selected")
    control(page, "Approve…").tap()
    arrive(page, "Approve together")
    person("colleague").decide("reject", late, reason="No")
    control(page, "Approve 2 · €10.00").tap()
    expect(page.locator(".left-out")).to_contain_text("order L-1 Colleague has already decided")
    assert states(batch_shop, [early, late, noted]) == ["pending", "rejected", "approved"]
    assert (violations(page), fits(page)) == ([], True)


def test_batches_work_without_javascript(batch_shop, visit):
    proposals = [batch_shop.submit(refund(amount)) for amount in ("5", "7", "80", "90")]
    page = visit(batch_shop.url, javascript=False)
    for proposal in proposals[2:]:
        row_of(page, proposal).get_by_role("checkbox").check()
    control(page, "Reject…").click()
    page.get_by_label("Reason").fill("Out of policy")
    control(page, "Reject 2").click()
    control(page, "Review 2 as a batch").click()
    control(page, "Approve 2 · €12.00").click()
    expect(page.locator(".batch-notice")).to_contain_text("Lead approved 2 proposals")
    assert states(batch_shop, proposals) == ["approved"] * 2 + ["rejected"] * 2
    page.get_by_role("button", name="Undo all").click()
    expect(page.locator("[data-proposal]")).to_have_count(2)


def test_a_batch_and_the_queue_after_it_take_no_click_at_first_even_without_scripts(batch_shop, visit):
    for amount in ("5", "7", "80"):
        batch_shop.submit(refund(amount))
    page = visit(batch_shop.url, before=lambda page: page.add_init_script(NOTE_FIRST_HIT))
    page.route("**/*.js", lambda route: route.abort())
    for label, heading in [("Review 2 as a batch", "Approve together"), ("Approve 2 · €12.00", "Waiting for you")]:
        control(page, label).click()
        arrive(page, heading)
        assert page.evaluate("window.firstHit") == "none"


def test_an_edit_that_was_only_saved_says_so_and_keeps_the_focus(batch_shop, visit):
    proposal, after = batch_shop.submit(), batch_shop.submit()
    page = visit(batch_shop.url)
    row = row_of(page, proposal)
    page.keyboard.type("je6000")
    expect(row.get_by_label("Amount")).to_have_value("6000")
    press(row, "Enter")
    expect(row.get_by_role("alert")).to_contain_text("Saved, but not approved")
    expect(row.locator(".edited")).to_have_text("Edited from €129.90")
    expect(row).to_be_focused()
    press(row, "a")
    expect(row_of(page, after)).to_be_focused()
