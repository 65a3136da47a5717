import csv

import pytest
from playwright.sync_api import expect

from tests.support.documents import refund, unique

FITS = """(control) => {
  const shown = control.getBoundingClientRect().width;
  Object.assign(control.style, { width: "max-content", maxWidth: "none", flex: "none" });
  return control.getBoundingClientRect().width <= shown + 0.5;
}"""


def exported(page):
    page.locator(".search summary").press("Enter")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").press("Enter")
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize("javascript", [True, False])
def test_an_export_takes_filters_that_were_not_searched_yet_and_enter_still_searches(shop, visit, javascript):
    name = unique("Név")
    wanted, _other = shop.submit(refund("77.70", customer_name=name)), shop.submit(refund(customer_name=name))
    page = visit(f"{shop.url}history/", javascript=javascript)
    page.get_by_role("searchbox").fill(f"77,70 € {name}")
    page.locator("[name=state]").select_option("pending")
    assert [row["id"] for row in exported(page)] == [wanted["id"]]
    page.get_by_role("searchbox").press("Enter")
    expect(page.locator("[data-proposal]")).to_have_count(1)
    expect(page.locator(".dates time")).to_be_visible()


def test_a_paid_sum_leads_to_an_export_that_adds_up_to_it(shop, visit, person):
    for amount in ("600", "0.35"):
        person("lead").decide("approve", proposal := shop.submit(refund(amount, currency="NOK")))
        shop.reaches(proposal, "executed")
    page = visit(f"{shop.url}insights/", javascript=False)
    paid = page.locator(".sums tr", has_text="NOK").locator("td").nth(1).locator("a")
    expect(paid).to_contain_text("600.35")
    paid.click()
    assert [row["executed_amount"] for row in exported(page)] == ["600.00", "0.35"]


@pytest.mark.parametrize("width", [1280, 390])
def test_no_filter_is_clipped_in_hungarian(shop, visit, width):
    shop.submit()
    page = visit(f"{shop.url}history/", width=width)
    page.set_extra_http_headers({"Accept-Language": "hu"})
    page.reload()
    expect(page.locator("h1")).to_have_text("Előzmények")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    controls = page.locator(".search :is(select, [type=date])").all()
    assert [control.get_attribute("name") for control in controls if not control.evaluate(FITS)] == []
