from playwright.sync_api import expect

from tests.browser.rows import click, control, row_of
from tests.support.documents import refund


def test_a_rule_is_built_tried_and_saved_and_changes_an_open_queue(visit, live, new_live_tenant):
    shop = new_live_tenant()
    small, large = shop.submit(refund("20.00")), shop.submit(refund("750.00"))
    queue = visit(shop.url)
    row = row_of(queue, large)

    admin = visit(f"{live.url}/admin/?tenant={shop.slug}", "admin")
    admin.goto(f"{live.url}/admin/approvals/rule/add/")
    admin.fill("[name=name]", "Large refunds")
    admin.select_option("[name=kind]", "refund")
    admin.get_by_label("Amount above").fill("500")
    admin.get_by_label("Currency").fill("EUR")
    admin.get_by_label("Approvers").fill("2")
    expect(admin.get_by_label("Message")).to_be_hidden()
    admin.get_by_role("button", name="Try it on the last 90 days").click()
    expect(admin.locator("#trial")).to_contain_text("Every refund needs 2 different approvers if the amount is above")
    expect(admin.locator("#trial")).to_contain_text("caught 1 of 2 proposals in the last 90 days, worth €750.00")
    expect(row).not_to_contain_text("approvals")

    for _ in range(2):  # The second half of a slow double click confirms nothing.
        with admin.expect_navigation():
            admin.get_by_role("button", name="Save", exact=True).click()
        expect(admin.locator("#impact")).to_contain_text("This touches 1 waiting proposal, worth €750.00")
    admin.get_by_role("button", name="Save it all the same").click()
    expect(row).to_contain_text("0 of 2 approvals")
    expect(row_of(queue, small)).not_to_contain_text("approvals")

    height = row.bounding_box()["height"]
    click(row, "Approve")
    expect(row).to_contain_text("1 of 2 approvals")
    expect(control(row, "Undo")).to_be_visible()
    assert row.bounding_box()["height"] == height
    assert shop.get(large)["state"] == "pending"
