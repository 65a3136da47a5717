import copy

import pytest
from django.db.models import TextField
from django.db.models.functions import Cast
from django.utils import translation

from approvals.models import Proposal
from formats.messages import Message, edited, joined, translated
from tenants.audit.sealing import seal_all
from tests.approvals.support import answered
from tests.support.commands import command
from tests.support.targets import Reply

ANSWER = Message("The target answered {status}: {said}", status=500, said="{status} for token s3cret")


@pytest.fixture
def in_hungarian():
    with translation.override("hu"):
        yield


def raw_error(company):
    with company.scope():
        return Proposal.objects.values_list(Cast("error", TextField()), flat=True).get()


def test_a_parameter_is_text_and_no_template():
    assert ANSWER == copy.deepcopy(ANSWER) == "The target answered 500: {status} for token s3cret"


def test_messages_inside_a_message_are_translated_too(in_hungarian):
    assert translated(joined([ANSWER, "Checked"])).startswith("A célrendszer válasza: 500")
    assert translated(joined([ANSWER, "Checked"])).endswith(" · Checked")


def test_an_edit_reaches_the_parameters(in_hungarian):
    assert translated(edited(ANSWER, lambda text: text.replace("s3cret", "*"))).endswith("for token *")


def test_an_edit_that_spans_parameters_leaves_only_its_result(in_hungarian):
    assert translated(edited(ANSWER, lambda text: text.replace("500: {status}", "*"))) == (
        "The target answered * for token s3cret"
    )


def test_a_text_that_was_stored_without_a_code_stays_in_english(acme, hook):
    proposal = answered(acme, hook, 500)
    with translation.override("hu"):
        assert translated(acme.row(proposal).error["message"]).startswith("A célrendszer")
        acme.set(proposal, error=proposal["error"])
        assert translated(acme.row(proposal).error["message"]) == proposal["error"]["message"]


def test_a_reply_that_the_sentence_does_not_quote_is_not_stored(acme, hook):
    hook.script.append(Reply(200, b"<html>Sign in, Ada</html>"))
    assert acme.carry_out()["error"]["code"] == "web_page"
    assert "Ada" not in raw_error(acme)


def test_the_timeline_is_translated_while_the_audit_log_holds_and_exports_english(acme, hook):
    proposal = answered(acme, hook, 500)
    acme.browser().post("/t/acme/preferences/", {"language": "hu"})
    assert '<q dir="auto">A célrendszer válasza: 500' in acme.page(f"proposals/{proposal['id']}/").text
    seal_all()
    assert "events are intact" in command("verify_audit")
    export = b"".join(acme.page("audit.jsonl", "auditor").streaming_content).decode()
    assert ("The target answered 500" in export, "{status}" in export) == (True, False)
