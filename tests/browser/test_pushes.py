import re

from playwright.sync_api import expect

from tests.browser.rows import BETWEEN_KEYS_MS, click, press, row_of, shows
from tests.support.documents import member, refund, tenant_file, unique


def test_pushes_never_take_the_focus_or_erase_a_draft(shop, visit, person):
    mine, other = shop.submit(), shop.submit()
    page = visit(shop.url)
    row = row_of(page, mine)
    page.keyboard.press("j")
    press(row, "r")
    reason = row.get_by_label("Reason")
    expect(reason).to_be_focused()
    page.keyboard.type("Half a")

    expect(row_of(page, shop.submit())).to_be_visible()
    person("colleague").decide("reject", other, reason="No")
    person("colleague").decide("approve", mine)
    shows(row, "executed")
    page.keyboard.type(" thought")
    expect(reason).to_have_value("Half a thought")

    # The other decided row goes in its time, and the one with the draft stays even without the focus.
    reason.blur()
    expect(row_of(page, other)).to_have_count(0)
    page.locator("#clear").click()
    expect(reason).to_have_value("Half a thought")


def test_a_more_urgent_row_waits_behind_a_button(shop, visit):
    first = shop.submit()
    page = visit(shop.url)
    place = row_of(page, first).bounding_box()
    urgent = shop.submit(refund() | {"expires_in": 600})
    expect(page.locator("#show-new")).to_have_text("1 new")
    assert row_of(page, first).bounding_box() == place
    page.locator("#show-new").click()
    expect(page.locator("[data-proposal]").first).to_have_attribute("data-proposal", urgent["id"])


def test_a_decided_row_stays_until_the_pointer_leaves_the_list(shop, visit):
    proposal = shop.submit()
    page = visit(shop.url, before=lambda page: page.clock.install())
    row = row_of(page, proposal)
    click(row, "Approve")
    shows(row, "executed")
    expect(page.locator("#clear")).to_be_visible()
    page.clock.run_for(6000)
    assert row.is_visible()
    page.mouse.move(0, 0)
    expect(row).to_have_count(0)


def test_a_page_that_is_cut_off_says_so_and_then_catches_up(shop, visit, person):
    decided, *_others = (shop.submit() for _ in range(8))
    keep_sockets = """window.sockets = [];
        window.WebSocket = class extends WebSocket { constructor(url) { super(url); sockets.push(this); } };"""
    page = visit(shop.url, width=390, before=lambda page: page.add_init_script(keep_sockets))
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    page.context.set_offline(True)
    page.evaluate("sockets.forEach((socket) => socket.close())")  # Going offline spares the open ones.
    expect(page.locator("#link")).to_contain_text("Offline")
    expect(page.locator("#link")).to_be_in_viewport()

    missed = shop.submit()
    person("colleague").decide("reject", decided, reason="No")
    assert row_of(page, missed).count() == 0
    page.context.set_offline(False)
    expect(page.locator("#link")).to_have_text("Live")
    shows(row_of(page, missed), "pending")
    shows(row_of(page, decided), "rejected")


def test_the_page_of_a_proposal_follows_it(shop, visit, person):
    proposal = shop.submit()
    page = visit(f"{shop.url}proposals/{proposal['id']}/", scheme="dark")
    person("colleague").decide("approve", proposal)
    expect(page.locator(".timeline")).to_contain_text("Colleague approved")
    expect(page.locator(".timeline")).to_contain_text("Carried out")


def test_a_removed_member_loses_the_socket_and_the_page(live, payouts, visit):
    document = tenant_file(unique("tenant"), payouts.url)
    page = visit(live.apply(document).url, "colleague")
    # The page's own polling would find out too, so only the socket is left to tell it.
    page.route(page.url, lambda route: route.abort() if route.request.method == "POST" else route.fallback())
    live.apply(document | {"members": [member("lead"), member("admin", ["admin"])]}, "--prune")
    expect(page.get_by_role("heading")).to_have_text("There is no such page")


def fetches_of(page):
    posts = []
    page.on("request", lambda request: posts.append(request) if request.method == "POST" else None)
    return posts


def test_a_page_asks_at_once_only_for_what_may_belong_on_it(shop, visit):
    page = visit(shop.url)
    belongs = "async (hint) => (await import('/static/mehet/belonging.js')).belongsOnPage(hint)"
    mine = page.locator("#rows").get_attribute("data-mark")
    page.evaluate("Object.assign(document.getElementById('pager').dataset, { after: '2', upTo: '5' })")
    hint = {"state": "pending", "audience": "*", "needsAttention": False, "positions": {"due_at": "3"}}
    others = [{}, {"audience": f",0,{mine}"}, {"state": "failed", "needsAttention": True}]
    others += [{"state": "approved", "isUndoable": True, "positions": {"due_at": "6"}}]
    others += [
        {"audience": ",0,"},
        {"state": "executed"},
        {"positions": {"due_at": "6"}},
        {"positions": {"due_at": "1"}},
    ]
    assert page.evaluate(f"(hints) => Promise.all(hints.map({belongs}))", [hint | each for each in others]) == [
        *[True] * 4,
        *[False] * 4,
    ]


def test_a_row_that_changes_on_its_way_to_the_page_is_fetched_again(shop, visit):
    frames, made = [], []
    page = visit(
        shop.url,
        before=lambda page: page.on("websocket", lambda ws: ws.on("framereceived", lambda f: frames.append(f))),
    )

    def withdraw_before_the_answer(route):
        answer = route.fetch()
        if made and (proposal := made[0])["id"] in answer.text():
            made.clear()
            shop.api.post(f"/proposals/{proposal['id']}/withdraw").raise_for_status()
            while not any("withdrawn" in frame for frame in frames):
                page.wait_for_timeout(20)
        route.fulfill(response=answer)

    page.route(page.url, withdraw_before_the_answer)
    page.locator("#rows").dispatch_event("pointerenter")  # So that the row stays.
    made.append(proposal := shop.submit())
    shows(row_of(page, proposal), "withdrawn")


def test_a_change_elsewhere_still_reaches_the_counts(shop, visit):
    page = visit(f"{shop.url}attention/")
    shop.submit()
    expect(page.locator("#count-queue")).to_have_text("1")


def test_an_open_history_keeps_its_address_short_and_its_new_rows_few(shop, visit):
    shop.submit()
    page = visit(f"{shop.url}history/")
    posts = fetches_of(page)
    for _ in range(120):
        shop.submit()
    expect(page.locator("#show-new")).to_have_text("100+ new")
    assert {request.url for request in posts} == {page.url}
    page.keyboard.type("jk", delay=BETWEEN_KEYS_MS)  # It shows the hundred, and leaves the later ones out.
    last = shop.submit()
    page.get_by_role("button", name=re.compile(r"^\d+ new$")).click()
    page.get_by_role("button", name="Reload to see more").click()
    expect(page.locator("[data-proposal]").first).to_have_attribute("data-proposal", last["id"])
