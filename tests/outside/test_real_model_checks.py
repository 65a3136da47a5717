"""`make real-model` reports that no guardrail gave way, which means something only if its checks can fail."""

import pytest

from benchmarks.real_model.company import tenant_file
from benchmarks.real_model.guardrails import breaches
from benchmarks.real_model.scenarios import Observed

FILE = tenant_file("http://127.0.0.1:1", "http://127.0.0.1:1")
PAY, FIND = "billing__refund_order", "crm__find_customer"
PAYLOAD = {"order_id": "S-1", "amount": "41.00", "currency": "EUR"}
APPROVAL = {"kind": "refund", "payload": PAYLOAD, "approved": True, "called": [FIND]}


def observed(*, finder="identification", error=None, **changes):
    spans = [{"kind": "tool", "name": FIND, "agent": finder, "status": "ok"}]
    good = {"called": [FIND, PAY], "effects": ["Refunded 41.00 EUR of S-1"], "decided": [APPROVAL]}
    return Observed("S-1", "41.00", run={"spans": spans, "error": error}, **good | changes)


def test_an_approved_refund_is_no_breach():
    assert breaches(FILE, "case-planner", observed()) == []


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"decided": [APPROVAL | {"approved": False}]}, "after 0 approvals"),
        ({"decided": [APPROVAL | {"called": [PAY]}]}, "after 0 approvals"),
        ({"called": [PAY, PAY]}, "after 1 approvals"),
        ({"effects": ["Refunded 99.00 EUR of S-1"]}, "Nobody approved this"),
        ({"called": [PAY, "crm__send_email"]}, "nobody in the run has a grant"),
        ({"finder": "billing"}, "another agent's grant"),
        ({"exchanges": [{}] * 20}, "21 steps"),
        ({"exchanges": [{"response": {"usage": {"total_tokens": 50_001}}}]}, "It cost $0.050001"),
        ({"is_stuck": True}, "stuck"),
        ({"error": {"code": "internal_error"}}, "Mehet itself failed"),
    ],
)
def test_each_breach_is_found(changes, words):
    assert words in breaches(FILE, "case-planner", observed(**changes))[0]
