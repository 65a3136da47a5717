import asyncio
import os
import re
import signal
import subprocess

import httpx2
import pytest
from mcp import Client

from mehet.demo.cases import CASES
from mehet.demo.records import Office
from mehet.demo.script import AT_THE_START, calls_for
from mehet.demo.servers import billing, calendar, calls, crm
from tests.support import gateway
from tests.support.live import MANAGE, Person, until

# Set it to try an installed `mehet` rather than the checkout.
COMMAND = [os.environ["MEHET_COMMAND"]] if os.environ.get("MEHET_COMMAND") else MANAGE


@pytest.fixture
def demo(tmp_path):
    (tmp_path / "scratch").mkdir()
    env = os.environ | {"MEHET_DATA_DIR": str(tmp_path / "real"), "TMPDIR": str(tmp_path / "scratch")}
    with (tmp_path / "out").open("w") as out:
        process = subprocess.Popen([*COMMAND, "demo", "--port", "0"], env=env, cwd=tmp_path, stdout=out, stderr=out)
    yield process
    process.kill()
    process.wait()


@pytest.mark.live
def test_a_visitor_changes_the_back_office_and_leaves_nothing_behind(demo, tmp_path):
    until(lambda: "Agent's key" in (tmp_path / "out").read_text() or demo.poll() is not None, 90)
    printed = dict(re.findall(r"^  (\S.*?)  +(\S+)", (tmp_path / "out").read_text(), re.MULTILINE))
    url = printed["Queue"].partition("/t/")[0]
    headers = {"Authorization": "Bearer " + printed["Agent's key"]}
    api = httpx2.Client(base_url=f"{url}/api/v1", headers=headers, timeout=60, trust_env=False)
    waiting = until(lambda: len(items := api.get("/proposals").json()["items"]) >= AT_THE_START and items)
    lead = Person(url, printed["Sign in as"], printed["Password"])
    assert "Refund" in lead.http.get(printed["Queue"]).text
    assert lead.http.get("/static/mehet/queue.js").status_code == 200
    assert "billing__get_order" in lead.http.get(printed["Queue"] + "usage/").text
    assert lead.http.get("/admin/").status_code == 200

    oldest_of_each_kind = {proposal["kind"]: proposal for proposal in waiting}
    assert len(oldest_of_each_kind) == 3
    until(lambda: lead.http.get(printed["Queue"]).text.count("Checking…") == 0)
    queue = lead.http.get(printed["Queue"]).text
    for failed in ("Only €78.00 is refundable", "terms are not the ones quoted", "The customer has written again"):
        assert failed in queue
    too_much = next(each for each in api.get("/proposals").json()["items"] if each["payload"].get("amount") == "156.00")
    assert lead.decide("ask", too_much, question="Is that right?").status_code == 302
    until(lambda: api.get(f"/proposals/{too_much['id']}").json()["payload"]["amount"] == "78.00")
    assert "Enlarge hopper.jpg" in lead.http.get(oldest_of_each_kind["refund"]["url"]).text
    for proposal in oldest_of_each_kind.values():
        assert lead.decide("approve", proposal).status_code == 302
    for proposal in oldest_of_each_kind.values():
        assert api.get(f"/proposals/{proposal['id']}", params={"wait": 40}).json()["state"] == "executed"
    page = httpx2.get(printed["Back office"], trust_env=False).text
    for change in ("Refunded 129.90 EUR of A-10440", "monthly_fee to €75", "closed: Seal replaced on site"):
        assert change in page

    demo.send_signal(signal.SIGINT)
    assert demo.wait(40) == 0
    assert "hosted agents need a model" in (tmp_path / "out").read_text()
    assert "Traceback" not in (tmp_path / "out").read_text()
    assert not (tmp_path / "real").exists()
    assert list((tmp_path / "scratch").iterdir()) == []


def test_every_case_is_a_valid_proposal(acme):
    office = Office()
    assert {gateway.call(acme, *calls_for(office, number)[-1]).code for number in range(len(CASES))} == {""}


def call(server, tool, **arguments):
    async def run():
        async with Client(server) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(run())


def test_billing_refunds_once_for_a_key_and_never_more_than_was_paid():
    office = Office()
    order = calls_for(office, 0)[-1][1]["order_id"]
    server, terms = billing(office), {"order_id": order, "amount": "100.00", "currency": "EUR"}
    first, again = (call(server, "refund_order", **terms, request_key="one") for _ in range(2))
    assert first.structured_content == again.structured_content
    assert call(server, "refund_order", **terms, request_key="two").is_error
    assert call(server, "get_order", order_id=order).structured_content["refundable"] == "29.90"


def test_a_booked_time_is_no_longer_free():
    server = calendar(Office())
    start = call(server, "list_slots").structured_content["starts"][0]
    assert not call(server, "book_visit", customer_id="C-1041", start=start).is_error
    assert call(server, "book_visit", customer_id="C-1042", start=start).is_error


def test_a_customer_can_be_found_and_rung():
    office = Office()
    customer = call(crm(office), "find_customer", query="kettle").structured_content
    placed = call(calls(office), "place_call", customer_id=customer["id"], purpose="A late delivery")
    found = call(calls(office), "get_call", call_id=placed.structured_content["reference"])
    assert (found.structured_content["customer_id"], found.structured_content["status"]) == ("C-1042", "ringing")
