from typing import Any

import pytest
from mcp.server.mcpserver import MCPServer

from mehet.demo.hosting import hosted
from tests.pages.reading import words_in
from tests.support.documents import refund, webhook

HOSTILE = '"><img src=x>\u202e'
CHECK = {
    "connection": "billing",
    "tool": "get_order",
    "arguments": {"order": "payload.order_id"},
    "holds": "amount <= double(facts.refundable)",
    "ok": "{refundable} refundable for {goods}",
    "message": "Only {refundable} is refundable for {goods}",
    "show": ["goods", "refundable"],
    "customer_name": "facts.name",
}


@pytest.fixture(scope="module")
def billing():
    server = MCPServer("billing")

    @server.tool()
    def get_order(order: str) -> dict[str, Any]:
        name, goods = (HOSTILE, HOSTILE) if order == "hostile" else ("Real Name", "beans")
        return {"refundable": "200.00", "name": name, "goods": goods, "note": "not chosen"}

    with hosted(server.streamable_http_app(stateless_http=True, json_response=True)) as url:
        yield {"name": "billing", "type": "mcp", "url": f"{url}/mcp", "read_tools": ["get_order"]}


@pytest.fixture
def shop(new_company, hook, billing):
    kinds = [{"name": "refund", "connection": "payouts", "checks": [CHECK]}]
    return new_company(connections=[webhook("payouts", hook.url), billing], kinds=kinds)


def test_a_check_puts_its_result_and_the_real_name_on_the_card(shop):
    proposal = shop.submit(refund(customer_name="Claimed Name"))
    assert "Checking…" in words_in(shop.page())
    shop.check(proposal)
    queue = shop.page()
    assert "€200.00 refundable for beans" in words_in(queue)
    assert '<bdi class="verified">Real Name</bdi>' in queue.text
    assert "Claimed Name" not in queue.text


def test_the_panel_shows_only_the_facts_that_the_admin_chose(shop):
    words = words_in(shop.page(f"proposals/{shop.check(shop.submit())['id']}/"))
    assert "Checked in billing" in words
    assert "Goods beans Refundable €200.00" in words
    assert "not chosen" not in words


def test_a_failed_check_is_approved_only_from_the_panel(shop):
    proposal = shop.check(shop.submit(refund("300.00")))
    assert "Only €200.00 is refundable" in words_in(shop.page())
    assert "/approve" not in shop.page().text
    assert "Refund €300.00 anyway" in words_in(shop.page(f"proposals/{proposal['id']}/"))


@pytest.mark.parametrize("amount", ["100.00", "300.00"])
def test_a_hostile_fact_or_name_stays_text(shop, amount):
    proposal = shop.check(shop.submit(refund(amount, order_id="hostile")))
    for page in (shop.page(), shop.page(f"proposals/{proposal['id']}/")):
        assert "&lt;img src=x&gt;" in page.text
        assert "<img" not in page.text
        assert "\u202e" not in page.text
