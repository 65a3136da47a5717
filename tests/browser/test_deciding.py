from playwright.sync_api import expect

from tests.browser.rows import BETWEEN_KEYS_MS, click, control, press, row_of, settle, shows
from tests.support.documents import PASSWORD, complaint_closure, refund
from tests.support.live import until
from tests.support.targets import Reply


def posts_of(page):
    """The last word of each address that the page posts to from now on."""
    posts = []
    page.on(
        "request",
        # A list posts to its own address to catch up, which decides nothing.
        lambda request: (
            request.method == "POST" and request.url != page.url and posts.append(request.url.rsplit("/", 1)[1])
        ),
    )
    return posts


def release(page, held):
    # Playwright hands over a held request only while it is being called.
    until(lambda: page.title() and held)[0].continue_()


def test_a_new_row_arrives_live_and_one_click_carries_it_out(shop, visit, payouts):
    page = visit(shop.url)
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    proposal = shop.submit()
    row = row_of(page, proposal)
    expect(page).to_have_title("(1) Queue · Mehet")
    expect(page.get_by_text("Nothing is waiting")).to_be_hidden()
    click(row, "Approve")
    expect(row).to_contain_text("Refunded")
    expect(row).to_contain_text("by Lead")
    assert len(payouts.deliveries(proposal)) == 1


def test_an_approval_can_be_undone_also_after_a_reload(slow_shop, visit):
    proposal = slow_shop.submit()
    page = visit(slow_shop.url)
    row = row_of(page, proposal)
    click(row, "Approve")
    expect(row).to_contain_text("sending in")
    page.reload()
    click(row, "Undo")
    expect(control(row, "Approve")).to_be_visible()
    assert slow_shop.get(proposal)["state"] == "pending"


def test_a_double_click_never_undoes(slow_shop, visit):
    proposal = slow_shop.submit()
    page = visit(slow_shop.url)
    row, posts = row_of(page, proposal), posts_of(page)
    # The quickest second click there can be: the moment that Undo takes the place of Approve.
    row.evaluate(
        """(li) => new MutationObserver(() => li.querySelector(".undo button")?.click())
          .observe(li, { childList: true })"""
    )
    click(row, "Approve")
    shows(row, "approved")
    settle(row)
    # And the slowest, which the browser still counts as the second of a pair.
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    settle(row)
    assert posts == ["approve"]
    assert slow_shop.get(proposal)["state"] == "approved"


def test_a_reason_to_reject_is_picked_or_typed(shop, visit):
    picked, typed = shop.submit(), shop.submit()
    page = visit(shop.url)
    click(row_of(page, picked), "Reject")
    click(row_of(page, picked), "Wrong amount")
    shows(row_of(page, picked), "rejected")
    click(row_of(page, typed), "Reject")
    expect(row_of(page, typed).get_by_label("Reason")).to_be_focused()
    page.keyboard.type("Already paid, ask Erik")  # Holds the letters that are also keys.
    press(row_of(page, typed), "Enter")
    shows(row_of(page, typed), "rejected")
    reasons = [shop.get(proposal)["decisions"][0]["reason"] for proposal in (picked, typed)]
    assert reasons == ["Wrong amount", "Already paid, ask Erik"]


def test_a_bad_edit_is_explained_at_its_field_and_a_good_one_is_carried_out(shop, visit, payouts):
    proposal = shop.submit()
    row = row_of(visit(shop.url), proposal)
    row.locator(".line").click()
    click(row, "Edit")
    amount = row.get_by_label("Amount")
    amount.fill("12.3456")
    click(row, "Save and approve")
    expect(row.locator("label small")).to_contain_text("decimal")
    expect(amount).to_be_focused()
    expect(amount).to_have_value("12.3456")
    amount.fill("100")
    click(row, "Save and approve")
    shows(row, "executed")
    expect(row.locator(".line")).to_contain_text("€100.00")
    assert [request.json["data"]["payload"]["amount"] for request in payouts.deliveries(proposal)] == ["100.00"]


def test_keys_act_on_the_focused_row_and_a_held_key_counts_once(slow_shop, visit):
    proposals = [slow_shop.submit(), slow_shop.submit(complaint_closure(reply="We are sorry.")), slow_shop.submit()]
    page = visit(slow_shop.url)
    first, second, third = (row_of(page, proposal) for proposal in proposals)
    posts = posts_of(page)
    page.keyboard.press("a")  # No row has the focus yet.
    for _ in range(3):
        page.keyboard.down("j")
    page.keyboard.up("j")
    expect(first).to_be_focused()

    page.keyboard.press("j")
    page.wait_for_timeout(BETWEEN_KEYS_MS)
    page.keyboard.down("a")
    expect(second.locator(".panel")).to_be_visible()
    settle(second)
    page.keyboard.down("a")  # Still held, and now over the panel's approve button.
    page.keyboard.up("a")
    press(second, "Enter")
    expect(second.locator(".panel")).to_have_count(0)

    page.keyboard.press("j")
    press(third, "a")
    shows(third, "approved")
    assert [slow_shop.get(proposal)["state"] for proposal in proposals] == ["pending", "pending", "approved"]
    press(third, "u")
    shows(third, "pending")
    assert posts == ["approve", "undo"]
    page.keyboard.press("k")
    expect(second).to_be_focused()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()


def test_success_is_not_shown_early_and_the_second_decider_is_told_who_was_first(shop, visit, person):
    proposal = shop.submit()
    page = visit(shop.url)
    row, held = row_of(page, proposal), []
    page.route("**/approve", lambda route: held.append(route))
    click(row, "Approve")
    expect(row).to_have_attribute("aria-busy", "true")
    shows(row, "pending")
    person("colleague").decide("reject", proposal, reason="Paid already")
    release(page, held)
    expect(page.locator("#toast")).to_contain_text("Colleague has already decided")
    shows(row, "rejected")


def test_a_refusal_in_the_panel_stays_for_as_long_as_it_is_true(slow_shop, visit, person):
    proposal = slow_shop.submit()
    page = visit(slow_shop.url)
    row, held = row_of(page, proposal), []
    page.route("**/approve?panel", lambda route: held.append(route))
    row.locator(".line").click()
    click(row, "Refund €129.90")
    person("colleague").decide("approve", proposal)
    release(page, held)
    shows(row, "approved")
    expect(row_of(page, slow_shop.submit())).to_be_visible()
    expect(row.get_by_role("alert")).to_contain_text("Colleague has already decided")
    person("colleague").decide("undo", proposal)
    shows(row, "pending")
    expect(row.get_by_role("alert")).to_have_count(0)


def test_a_click_that_gets_no_answer_says_so_and_can_be_repeated(shop, visit):
    proposal = shop.submit()
    page = visit(shop.url)
    row = row_of(page, proposal)
    page.route("**/approve", lambda route: route.abort(), times=1)
    click(row, "Approve")
    expect(page.locator("#toast")).to_contain_text("may or may not have gone through")
    click(row, "Approve")
    shows(row, "executed")


def test_a_failed_action_is_sent_back_and_an_unknown_one_is_recorded(shop, visit, person, payouts):
    page = visit(f"{shop.url}attention/")
    failed, unknown = shop.submit(), shop.submit()
    for proposal, status, state in [(failed, 400, "failed"), (unknown, 500, "unknown")]:
        payouts.script.append(Reply(status))
        person("lead").decide("approve", proposal)
        shows(row_of(page, proposal), state)
    click(row_of(page, failed), "Review")
    click(row_of(page, failed), "Send back to the queue")
    shows(row_of(page, failed), "pending")
    row = row_of(page, unknown)
    click(row, "Review")
    row.get_by_label("It happened").check()
    row.get_by_label("How you found out").fill("On the bank statement")
    click(row, "Record")
    shows(row, "executed")
    expect(page.locator("#count-attention")).to_have_text("0")


def test_signing_in_approving_and_rejecting_work_without_javascript(shop, visit):
    approved, rejected = shop.submit(), shop.submit(refund("5.00"))
    page = visit(shop.url, who=None, javascript=False)
    page.get_by_label("E-mail address").fill("colleague@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    control(page, "Sign in").click()
    control(row_of(page, approved), "Approve").click()
    shop.reaches(approved, "executed")
    control(row_of(page, rejected), "Reject").click()
    page.get_by_label("Reason").fill("Too small")
    control(page, "Reject").click()
    assert shop.reaches(rejected, "rejected")["decisions"][0]["reason"] == "Too small"
