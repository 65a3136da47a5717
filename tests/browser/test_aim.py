"""A key or a click does what the person aimed at, or says that it did nothing."""

import pytest
from playwright.sync_api import expect

from tests.browser.rows import click, control, press, row_of, settle, shows
from tests.browser.test_deciding import posts_of, release
from tests.support.targets import HANG


def rest_on(button):
    box = button.bounding_box()
    button.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def click_where_it_rests(page):
    page.mouse.down()
    page.mouse.up()


@pytest.mark.parametrize(("key", "label", "text"), [("r", "Reason", "package was opened"), ("e", "Amount", "50 kuna")])
def test_what_is_typed_before_the_form_comes_goes_into_it(shop, visit, key, label, text):
    proposal = [shop.submit() for _ in range(2)][1]
    page = visit(shop.url)
    posts, held = posts_of(page), []
    page.route("**/?form=*", lambda route: held.append(route))
    page.keyboard.type(f"jj{key}{text}x")
    for name in ("Backspace", "Enter"):
        page.keyboard.press(name)
    expect(page.locator("#toast")).to_contain_text("the form was not there yet")
    release(page, held)
    expect(row_of(page, proposal).get_by_label(label)).to_have_value(text)
    assert posts == []


def test_letters_after_an_r_that_opens_nothing_are_no_commands(slow_shop, visit, person):
    above, decided = slow_shop.submit(), slow_shop.submit()
    page = visit(slow_shop.url)
    posts = posts_of(page)
    page.keyboard.type("jj")
    person("colleague").decide("approve", decided)
    shows(row_of(page, decided), "approved")
    page.keyboard.press("r")
    page.wait_for_timeout(1700)  # People wait for the form before they type.
    page.keyboard.type("package unopened")
    expect(page.locator("#toast")).to_contain_text("does nothing on this row. Keys do nothing until you press Esc.")
    expect(row_of(page, decided)).to_be_focused()
    page.keyboard.press("Escape")
    press(row_of(page, decided), "u")  # A colleague's approval is undone only from the panel.
    page.keyboard.press("k")
    expect(row_of(page, above)).to_be_focused()
    assert posts == []


def test_a_form_that_did_not_come_gets_the_text_on_the_second_try(shop, visit):
    proposal = [shop.submit() for _ in range(2)][1]
    page = visit(shop.url)
    posts, held = posts_of(page), []
    page.route("**/?form=*", lambda route: held.append(route), times=1)
    page.keyboard.type("jjrpackage")
    expect(row_of(page, proposal)).to_have_attribute("aria-busy", "true")
    held[0].abort()
    expect(page.locator("#toast")).to_contain_text("The form did not open")
    page.keyboard.type(" kaput")
    page.wait_for_timeout(1700)
    page.keyboard.press("r")
    expect(row_of(page, proposal).get_by_label("Reason")).to_have_value("package")
    assert posts == []


def test_a_form_is_asked_for_once_the_row_is_free_and_tab_moves_on_in_it(shop, visit):
    row = row_of(page := visit(shop.url), proposal := shop.submit())
    held = []
    page.route(f"**/{proposal['id']}/", lambda route: held.append(route))
    press(row, "j")
    press(row, "Enter")
    page.keyboard.type("e50")
    page.keyboard.press("Tab")
    page.keyboard.type("2 items. ")
    release(page, held)
    expect(row.get_by_label("Amount")).to_have_value("50")
    expect(row.get_by_label("Reason")).to_have_value("2 items. Arrived damaged")


def test_a_panel_that_fills_up_moves_no_row_from_under_the_pointer(shop, visit, payouts):
    first, _second, aimed_at = (shop.submit() for _ in range(3))
    page = visit(shop.url)
    row = row_of(page, first)
    payouts.released.clear()
    payouts.script.append(HANG)
    row.locator(".line").click()
    click(row, "Refund €129.90")
    shows(row, "executing")
    rest_on(control(row_of(page, aimed_at), "Approve"))
    payouts.released.set()
    expect(row).to_contain_text("payouts answered")
    settle(row_of(page, aimed_at))
    click_where_it_rests(page)
    shop.reaches(aimed_at, "executed")


def test_a_late_click_does_not_undo_a_colleagues_approval(slow_shop, visit, person):
    proposal = slow_shop.submit()
    page = visit(slow_shop.url)
    row, posts = row_of(page, proposal), posts_of(page)
    rest_on(control(row, "Approve"))
    person("colleague").decide("approve", proposal)
    shows(row, "approved")
    settle(row)
    click_where_it_rests(page)
    expect(control(row, "Undo their approval")).to_be_visible()
    assert posts == []
    click(row, "Undo their approval")
    shows(row, "pending")


@pytest.mark.parametrize("by", ["pointer", "key"])
def test_what_comes_under_a_resting_hand_is_not_approved_however_long_ago(slow_shop, visit, person, by):
    person("lead").decide("approve", proposal := slow_shop.submit())
    page = visit(slow_shop.url)
    row, posts = row_of(page, proposal), posts_of(page)
    rest_on(control(row, "Undo"))
    page.keyboard.press("j")
    person("colleague").decide("undo", proposal)
    shows(row, "pending")

    def act():
        settle(row)
        click_where_it_rests(page) if by == "pointer" else press(row, "a")

    act()
    expect(page.locator("#toast")).to_contain_text("That did not count")
    assert posts == []
    act()
    shows(row, "approved")
