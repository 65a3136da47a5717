"""What a release stored opens in today's Mehet, and its open work goes on. The release's own code makes the data."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.admin.pages import Inputs
from tests.approvals.support import codes, standing
from tests.support.documents import PASSWORD, refund, tenant_file, webhook
from tests.support.live import MANAGE, LiveMehet, Person, until
from tests.support.targets import HttpTarget, Reply

pytestmark = pytest.mark.live

RELEASES = {"format 1": "4172c6b"}
KEY_IN_URL = "a-key-in-the-query"
RULE = {"name": "Large", "when": 'currency == "EUR" && customer_total_30d > 1000', "require": {"approvals": 2}}


def program_of(commit, folder):
    archive = subprocess.run(["git", "archive", commit], cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("It needs the project's git history.")
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
    return [sys.executable, str(folder / "manage.py")]


def change_in_admin(admin, path, **typed):
    fields = Inputs(admin.http.get(path)).values | typed
    assert admin.post(path, **{name: value for name, value in fields.items() if value}).status_code == 302


def stored_by_the_release(live, hook):
    connections = [webhook("payouts", f"{hook.url}/pay?code={KEY_IN_URL}")]
    document = tenant_file("shop", "", connections=connections, rules=[RULE])
    shop, lead = live.apply(document), Person(live.url, "lead@example.com", PASSWORD)
    admin = Person(live.url, "admin@example.com", PASSWORD)

    def approved(body, state, *replies):
        hook.script.extend(replies)
        lead.decide("approve", proposal := shop.submit(body))
        return shop.reaches(proposal, state)

    cards = {
        "paid": approved(refund("900", order_id="É-1", customer_id="Anna-7"), "executed"),
        "failed": approved(refund(customer_id="C-1"), "failed", Reply(422)),
        "unknown": approved(refund(customer_id="C-2"), "unknown", Reply(500)),
        "twin": shop.submit(refund("5", order_id="#é-1", customer_id="C-3")),
        "half": approved(refund("1500", order_id="é-1"), "pending"),
    }
    change_in_admin(admin, "/admin/tenants/member/4/change/", is_active="")
    change_in_admin(admin, "/admin/tenants/tenant/1/change/", is_paused="on")
    cards["approved"] = approved(refund("90000", currency="GBP"), "approved")
    (live.folder / "chain.jsonl").write_text(live.command("export-audit", "shop").stdout)
    return SimpleNamespace(live=live, hook=hook, shop=shop, lead=lead, admin=admin, document=document, **cards)


@pytest.fixture(scope="module", params=RELEASES)
def old(request, tmp_path_factory):
    live = LiveMehet(tmp_path_factory.mktemp("upgrade"), is_empty=True)
    live.program = program_of(RELEASES[request.param], live.folder / "release")
    with HttpTarget() as hook, live:
        stored = stored_by_the_release(live, hook)
        live.kill()
        live.program = MANAGE
        live.start()
        yield stored


def test_the_open_work_goes_on_and_no_approval_is_void(old):
    shop = old.shop
    twin = until(lambda: codes(card := shop.get(old.twin)) and card)
    assert (codes(old.twin), codes(twin)) == ([], ["duplicate"])
    for card in (old.paid, old.failed, old.unknown, old.half, old.approved):
        now = shop.get(card)
        assert [decision.pop("batch") or decision.pop("via") for decision in now["decisions"]] == [None] * len(
            card["decisions"]
        )
        assert card.items() <= now.items()  # Later releases add fields.
    assert shop.submit(refund("200", customer_id="anna-7"))["approvals_needed"] == 2
    assert old.paid["id"] in old.lead.http.get("/t/shop/history/", params={"q": "#É–1"}).text
    for text in ("900,00 € visszatérítése", 'refund "arrived damaged" €900.00'):
        assert old.paid["id"] in old.lead.http.get("/t/shop/history/", params={"q": text}).text

    change_in_admin(old.admin, "/admin/tenants/tenant/1/change/", is_paused="")
    Person(old.live.url, "colleague@example.com", PASSWORD).decide("approve", old.half)
    assert standing(shop.reaches(old.half, "executed")) == ["lead", "colleague"]
    assert standing(shop.reaches(old.approved, "executed")) == ["lead"]
    cards = old.paid, old.failed, old.unknown, old.half, old.approved, twin
    assert [len(old.hook.deliveries(card)) for card in cards] == [1, 1, 1, 1, 1, 0]


def test_the_first_apply_keeps_what_an_admin_did_under_the_release(old):
    path = old.live.folder / "next.yaml"
    path.write_text(yaml.safe_dump(old.document | {"tenant": old.document["tenant"] | {"name": "Renamed"}}))
    assert old.live.command("apply", path).stdout.splitlines()[:-1] == [
        "changed tenant Renamed",
        "kept member Auditor: is_active: The admin has false, and the file true.",
    ]


def test_the_chain_goes_on_and_its_export_leaves_out_a_key_that_the_release_recorded(old):
    live, earlier = old.live, old.live.folder / "chain.jsonl"
    (later := live.folder / "later.jsonl").write_text(live.command("export-audit", "shop").stdout)
    assert (KEY_IN_URL in earlier.read_text(), KEY_IN_URL in later.read_text()) == (True, False)
    key = live.command("audit-key").stdout.strip()
    assert "intact" in live.command("verify-audit", "--export", later, "--public-key", key, "--against", earlier).stdout
