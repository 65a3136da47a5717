"""An admin erases a customer, or exports what is held on them, in the browser."""

import io
import json
import zipfile

from tenants.models import AuditEvent
from tests.admin.pages import Inputs, one, rows
from tests.approvals.support import decided
from tests.mehet.test_erasure import WHO, everything_stored
from tests.support.documents import refund
from tests.support.files import PDF, uploaded

PAGE = "/admin/customers/"
OTHER = {"customer_id": "C-88", "customer_name": "Ödön Other"}


def looked_up(company, customer="C-77", **more):
    return company.browser("admin").post(PAGE, {"tenant": company.slug, "customer": customer, **more})


def press(company, button, preview, **more):
    return company.browser("admin").post(PAGE, Inputs(preview).values | {button: "", **more}, follow=True)


def rejected(company, body):
    return decided(company, "reject", company.submit(body), reason="No")


def test_what_was_previewed_is_erased_once_however_often_the_form_is_sent(acme):
    rejected(acme, refund(**WHO))
    other = rejected(acme, refund(**OTHER, reason="A gift for Zsófia Example"))
    preview = looked_up(acme, "c-77", also="Zsófia Example\n\n")
    assert (other["id"] in preview.text, "zsófia" in everything_stored()) == (True, True)
    assert "Tick the box" in press(acme, "erase", preview).text
    press(acme, "export", preview)
    answers = [press(acme, "erase", preview, is_meant="on").text for _ in range(2)]
    assert ("Proposals: 1." in answers[0], "sent twice" in answers[1]) == (True, True)
    assert [word for word in ("zsófia", "c-77", "ödön") if word in everything_stored()] == ["ödön"]
    assert one(acme, AuditEvent, action="tenant.customer_erased").text.content["by"] == "admin@example.com"
    assert "holds nothing" in looked_up(acme).text


def test_nothing_is_erased_that_the_preview_did_not_show_or_that_is_open(acme):
    first = rejected(acme, refund(**WHO))
    preview, second = looked_up(acme), acme.submit(refund(**WHO))
    waiting = looked_up(acme)
    assert ("Not over yet" in waiting.text, "erase" in Inputs(waiting).buttons) == (True, False)
    forced = press(acme, "erase", waiting, is_meant="on", previewed=waiting.context["found"].digest)
    decided(acme, "reject", second, reason="No")
    stale = press(acme, "erase", preview, is_meant="on")
    assert ["Nothing was erased" in each.text for each in (forced, stale)] == [True, True]
    assert (second["id"] in stale.text, acme.row(first).erased_at) == (True, None)


def test_a_form_counts_only_for_its_own_tenant_and_a_real_id(acme, new_company):
    other = new_company("other")
    proposals = [rejected(company, refund(**WHO)) for company in (acme, other)]
    preview = looked_up(acme)
    acme.browser("admin").get("/admin/?tenant=other")
    assert [
        "switched to another" in press(acme, each, preview, is_meant="on").text for each in ("erase", "export")
    ] == [True] * 2
    assert [acme.row(proposals[0]).erased_at, other.row(proposals[1]).erased_at] == [None, None]
    acme.browser("admin").get("/admin/?tenant=acme")
    assert ["found" in looked_up(acme, blank).context for blank in ("", "\u200b", "\0")] == [False] * 3


def test_the_export_has_their_case_and_nothing_of_anyone_else(acme):
    own_file, shared_file = uploaded(acme, PDF, "../receipt.pdf"), uploaded(acme)
    talk = [{"from": "customer", "text": "My neighbour\nÖdön Other (c-88) got one too"}]
    own = acme.submit(refund(**WHO, order_id="A-1") | {"conversation": talk, "attachments": [own_file, shared_file]})
    acme.decide("note", own, reason="She rang twice")
    same_order = acme.submit(refund(order_id="A-1", reason="Postage too"))
    mistaken = acme.submit(refund(**WHO, order_id="B-1"))
    wrong_record = {"check": "x", "outcome": "failed", "text": "Not theirs", "facts": [["name", "A Stranger"]]}
    acme.set(mistaken, check_results=[wrong_record], verified_name="A Stranger")
    acme.submit(refund(**OTHER, order_id="B-1", reason="Secret, like C-77's") | {"attachments": [shared_file]})
    acme.submit(refund(order_id="B-1", reason="Secret, and anybody's"))
    archive = zipfile.ZipFile(io.BytesIO(b"".join(press(acme, "export", looked_up(acme)))))
    assert (archive.namelist(), archive.read(f"files/{own_file}.pdf")) == (
        ["customer.json", f"files/{own_file}.pdf"],
        PDF,
    )
    held = json.loads(text := archive.read("customer.json").decode())
    assert [each["id"] for each in held["proposals"]] == [own["id"], same_order["id"], mistaken["id"]]
    first = held["proposals"][0]
    assert (first["payload"], first["notes"][0]["text"]) == (own["payload"], "She rang twice")
    assert first["conversation"][0]["text"] == "My neighbour\n[erased] ([erased]) got one too"
    assert [word for word in ("Secret", "Stranger", "lead@") if word in text] == []
    assert [each.data["what"] for each in rows(acme, AuditEvent, action="tenant.exported")] == ["customer"]
