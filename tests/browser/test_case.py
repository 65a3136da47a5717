import pytest
from playwright.sync_api import expect

from tests.support.documents import key_of, refund, tenant_file, unique
from tests.support.files import PDF, photo
from tests.support.live import until


@pytest.fixture
def shop(live, payouts):
    slug = unique("case")
    agents = [{"name": "bot", "key": key_of(slug), "kinds": ["refund"], "answers_questions": True}]
    return live.apply(tenant_file(slug, payouts.url, agents=agents))


def upload(shop, name, content):
    return shop.api.post("/attachments", files={"file": (name, content)}).raise_for_status().json()["id"]


@pytest.mark.parametrize("width", [1366, 390])
def test_a_photo_enlarges_by_keyboard_and_a_pdf_downloads(shop, visit, width):
    files = [upload(shop, "crack.png", photo(size=(1200, 900))), upload(shop, "invoice.pdf", PDF.ljust(3_000_000))]
    talk = [{"from": "customer", "text": f"Message {number}"} for number in range(30)]
    page = visit(shop.submit(refund() | {"attachments": files, "conversation": talk})["url"], width=width)
    page.locator(".chat").scroll_into_view_if_needed()
    expect(page.get_by_text("Message 29")).to_be_in_viewport()
    page.get_by_role("button", name="Enlarge crack.png").press("Enter")
    page.wait_for_function("() => document.querySelector('.enlarged:popover-open img')?.naturalWidth === 1200")
    page.keyboard.press("Escape")
    expect(page.locator(".enlarged")).to_be_hidden()
    with page.expect_download() as download:
        page.get_by_role("link", name="invoice.pdf").click()
    assert download.value.suggested_filename == "invoice.pdf"
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_question_is_asked_by_keyboard_and_the_row_comes_back_live(shop, visit):
    proposal = shop.submit(body := refund("100"))
    page = visit(shop.url)
    page.keyboard.press("j")
    page.keyboard.press("q")
    page.keyboard.type("Are all damaged?")  # Its letters are shortcuts, and the form may not be there yet.
    expect(page.get_by_label("Question")).to_have_value("Are all damaged?")
    page.keyboard.press("Enter")
    heard = until(lambda: shop.api.get(f"/proposals/{proposal['id']}?wait=9&until=question").json()["questions"])
    expect(page.locator(".row")).to_contain_text("Waits for an answer")
    revision = {"text": "Only one.", "payload": body["payload"] | {"amount": "50"}, "question": heard[0]["id"]}
    shop.api.post(f"/proposals/{proposal['id']}/answer", json=revision).raise_for_status()
    expect(page.locator(".row")).to_contain_text("Answered, with new terms")
    expect(page.locator(".exchange")).to_contain_text("€100.00 → €50.00")
    assert shop.get(proposal)["state"] == "pending"
