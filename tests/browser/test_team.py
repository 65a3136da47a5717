import csv
import io
import json
import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.authenticator import code_of
from tests.support.documents import PASSWORD, complaint_closure, contract_change, member, refund, tenant_file, unique
from tests.support.live import until
from tests.support.mailbox import links_in
from tests.support.targets import Reply

WCAG = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]}


def violations(page):
    found = Axe().run(page, options=WCAG).response["violations"]
    return [(page.url, each["id"], [node["target"] for node in each["nodes"]][:3]) for each in found]


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= screen.width")


def test_a_new_supervisor_goes_from_invitation_to_a_verified_approval_in_hungarian_on_a_phone(
    visit, live, payouts, tmp_path
):
    slug = unique("bolt")
    file = tenant_file(slug, payouts.url, members=[member("uj", ["supervisor", "auditor"], password="")])
    shop = live.apply(file | {"tenant": file["tenant"] | {"require_totp": True, "language": "hu"}})
    proposal = shop.submit(refund("12990.50", currency="HUF", customer_name="Tölgyfa Műhely"))
    invitation = until(lambda: [each for each in live.mailbox.of("uj") if "Meghívó" in each["Subject"]])[0]

    page = visit(*links_in(invitation), who=None, width=390)
    page.get_by_role("button", name="Magyar").click()
    for name in ("password1", "password2"):
        page.locator(f"[name={name}]").fill(PASSWORD)
    assert violations(page) == []
    page.get_by_role("button", name="Mentés és belépés").click()
    page.locator("[name=code]").fill(code_of(page.locator("#secret").inner_text()))
    assert (violations(page), fits(page)) == ([], True)
    page.get_by_role("button", name="Bekapcsolás").click()
    page.get_by_role("link", name="Tovább").click()

    row = page.locator("[data-proposal]")
    expect(row).to_contain_text("12 990,50 Ft visszatérítése Tölgyfa Műhely részére")
    expect(page).to_have_title(re.compile(r"^\(1\) "))
    expect(page.locator("#link")).to_have_text("Élő")
    row.get_by_role("button", name="Jóváhagyás").tap()
    expect(row).to_contain_text("Visszatérítve")

    page.get_by_role("link", name="Előzmények").click()
    page.get_by_role("searchbox").fill("TOLGYFA muhely")
    page.get_by_role("button", name="Keresés").click()
    expect(page).to_have_url(re.compile("q=TOLGYFA"))
    expect(row).to_have_attribute("data-proposal", proposal["id"])
    assert fits(page)

    def downloaded(name):
        page.locator(".search .menu").evaluate("menu => menu.open = true")
        with page.expect_download() as download:
            page.locator(".search .menu").get_by_text(name).click()
        download.value.save_as(tmp_path / "file")
        return (tmp_path / "file").read_text("utf-8-sig")

    [exported] = csv.DictReader(io.StringIO(downloaded("CSV")))
    assert (exported["executed_amount"], exported["approved_by"]) == ("12990.50", "uj@example.com")
    header, *links = map(
        json.loads, until(lambda: "proposal.executed" in (text := downloaded("auditnapló")) and text).splitlines()
    )
    [approval] = [link["event"] for link in links if link["event"]["action"] == "proposal.approved"]
    assert (approval["object_id"], header["actors"][str(approval["actor_id"])]) == (proposal["id"], "uj@example.com")
    key = live.command("audit-key").stdout.strip()
    elsewhere = {"MEHET_DATA_DIR": str(tmp_path / "elsewhere"), "DATABASE_URL": "", "REDIS_URL": ""}
    verified = live.command("verify-audit", "--export", tmp_path / "file", "--public-key", key, **elsewhere)
    assert verified.stdout == f"{slug}: {len(links)} events are intact.\n", verified.stderr


def test_a_row_shows_who_has_it_open_and_new_cards_are_announced(visit, shop):
    mine, theirs = visit(shop.url), visit(shop.url, "colleague")
    shop.submit(refund(order_id="A-555"))
    expect(mine.locator("#announcer")).to_contain_text("New in the queue: Refund €129.90 for order A-555")
    height = mine.locator("[data-proposal]").bounding_box()["height"]
    theirs.locator(".line").click()
    expect(mine.locator(".present")).to_have_text("Colleague has this open")
    assert (mine.locator("[data-proposal]").bounding_box()["height"], theirs.locator(".present").count()) == (height, 0)
    expect(theirs.locator(".panel")).to_be_visible()
    theirs.wait_for_timeout(1200)  # A row ignores clicks just after it changes.
    theirs.get_by_role("link", name="Note").click()
    theirs.get_by_label("Note").fill("Rang them")
    theirs.wait_for_timeout(1200)
    theirs.keyboard.press("Enter")
    expect(mine.locator(".noted")).to_have_text("1 note")
    theirs.wait_for_timeout(1200)
    theirs.get_by_role("button", name="Close").click()
    expect(mine.locator(".present")).to_have_count(0)


def test_shortcuts_can_be_switched_off(visit, shop):
    shop.submit()
    page = visit(shop.url, "colleague")
    for is_on in (False, True):
        page.goto(f"{shop.url}preferences/")
        page.get_by_label("Single-key shortcuts").set_checked(is_on)
        page.get_by_role("button", name="Save").click()
        page.get_by_role("link", name="Queue").click()
        page.wait_for_load_state()
        page.keyboard.press("j")
        expect(page.locator("[data-proposal]:focus")).to_have_count(int(is_on))


@pytest.mark.parametrize(("scheme", "width"), [("light", 390), ("dark", 1366)])
def test_axe_finds_nothing(visit, shop, person, payouts, scheme, width):
    payouts.script.append(Reply(500))
    person("lead").decide("approve", unknown := shop.submit())
    shop.reaches(unknown, "unknown")
    trace = {"traceparent": f"00-{width:032x}-{'a' * 16}-01"}
    card = shop.api.post("/proposals", json=refund(order_id=unknown["payload"]["order_id"]), headers=trace).json()
    shop.submit(contract_change()), shop.submit(complaint_closure()), shop.submit()
    paths = [
        "",
        "attention/",
        "history/",
        "insights/",
        "runs/",
        f"runs/{width:032x}/",
        "usage/",
        "preferences/",
        "away/",
    ]
    paths += [
        f"proposals/{unknown['id']}/",
        *(f"proposals/{card['id']}/?form={form}" for form in ("", "edit", "reject", "note")),
    ]
    page, found = visit(shop.url, scheme=scheme, width=width), []
    for path in paths:
        page.goto(shop.url + path)
        found += violations(page) + ([] if fits(page) else [(path, "too wide")])
    found += violations(visit(shop.url, who=None, scheme=scheme, width=width))
    assert found == []
