from playwright.sync_api import expect

from approvals.oversight.haste import RUN
from tests.browser.rows import control, press, row_of, shows
from tests.support.documents import refund


def test_after_haste_the_key_opens_a_large_row_that_was_drawn_before(new_live_tenant, person, visit):
    shop = new_live_tenant()
    small, large = shop.submit(refund("20")), shop.submit(refund("900"))
    page = visit(shop.url)
    row = row_of(page, large)
    expect(control(row, "Approve")).to_be_visible()
    for _ in range(RUN):
        # A card that is shown in the future is looked at for no time, however slow this machine is.
        person("lead").decide("approve", shop.submit(refund("20")), _shown_at=9 * 10**12)
    expect(control(row, "Review")).to_be_visible()
    expect(control(row_of(page, small), "Approve")).to_be_visible()
    row.focus()
    press(row, "a")
    expect(row).to_contain_text("Your last approvals were very quick")
    assert shop.get(large) == large
    with page.expect_request("**/approve?panel") as sent:
        press(row, "a")
    assert int(sent.value.headers["mehet-seen-for"]) > 0
    shows(row, "executed")
