"""Each check of the crash test can fail."""

import math
from collections import Counter
from dataclasses import replace

import pytest

from tests.chaos import judge, thoroughness
from tests.chaos.clients import Case, Click
from tests.chaos.deployment import IDEMPOTENT, PLAIN
from tests.chaos.targets import Effect

TERMS = {"order_id": "order-1", "amount": "10.00"}
APPROVAL = Click("anna", "approve", 1, TERMS, at=1, acknowledged=True)
LOST_RACE = replace(APPROVAL, by="bela", acknowledged=False)
DECISION = {"by": "anna", "verdict": "approve", "version": 1, "voided": False}
EFFECT = Effect(IDEMPOTENT, "id", TERMS, at=2)


def verdict(kind=IDEMPOTENT, clicks=(APPROVAL,), effects=(EFFECT,), copies=1, backed_up_at=math.inf, **changes):
    stored = {"id": "id", "payload": TERMS, "original_payload": None, "version": 1, "decisions": [DECISION]}
    stored |= {"state": "executed", "error": None, "flags": []} | changes
    case = Case("acme", kind, TERMS, {"id"}, list(clicks), backed_up_at=backed_up_at)
    return " ".join(judge.breaches([case], [stored] * copies, effects))


def test_the_endings_that_are_promised_pass():
    assert verdict() == ""
    assert verdict(state="failed", effects=[]) == ""
    assert verdict(PLAIN, state="unknown", effects=[replace(EFFECT, target=PLAIN)]) == ""


@pytest.mark.parametrize(
    ("breach", "changes"),
    [
        ("paid 2 times", {"effects": [EFFECT, EFFECT]}),
        ("paid without an approval", {"clicks": [LOST_RACE]}),
        ("paid without an approval", {"effects": [replace(EFFECT, at=0)]}),
        ("paid without an approval", {"clicks": [APPROVAL, replace(APPROVAL, action="undo")]}),
        ("paid without an approval", {"clicks": [replace(APPROVAL, is_partial=True)]}),
        ("was open in the backup", {"backed_up_at": 5}),
        ("terms that nobody approved", {"effects": [replace(EFFECT, payload=TERMS | {"amount": "11.00"})]}),
        ("tells how it ended", {"kind": PLAIN, "state": "unknown", "error": {"code": "not_finished"}}),
        ("wrong target", {"effects": [replace(EFFECT, target=PLAIN)]}),
        ("nobody proposed it", {"effects": [replace(EFFECT, payload={"order_id": "other"})]}),
        ("several proposals", {"copies": 2}),
        ("submission is gone", {"copies": 0}),
        ("decision is gone", {"decisions": []}),
        ("never made", {"decisions": [DECISION, DECISION | {"by": "bela"}]}),
        ("both sides of a race", {"clicks": [APPROVAL, replace(APPROVAL, by="bela")]}),
        ("undo is gone", {"clicks": [APPROVAL, replace(APPROVAL, action="undo")], "effects": []}),
        ("submitted terms have changed", {"payload": TERMS | {"amount": "11.00"}}),
        ("ended executing", {"state": "executing"}),
        ("never paid", {"effects": []}),
        ("paid, but failed", {"state": "failed"}),
        ("though its target is idempotent", {"state": "unknown"}),
    ],
)
def test_a_broken_promise_is_named(breach, changes):
    assert breach in verdict(**changes)


@pytest.mark.parametrize(("flags", "breaches"), [((), 1), (("duplicate",), 0)])
def test_the_twin_that_was_approved_second_must_have_shown_the_warning(flags, breaches):
    cases, stored, effects = [], [], []
    for name, at, seen in [("older", "10:02", flags), ("newer", "10:01", ("duplicate",))]:
        terms = TERMS | {"order_id": name}
        cases.append(Case("acme", PLAIN, terms, {name}, [replace(APPROVAL, terms=terms, flags=seen)]))
        stored.append({"id": name, "payload": terms, "original_payload": None, "version": 1, "state": "executed"})
        stored[-1] |= {"decisions": [DECISION | {"at": at}], "flags": []}
        effects.append(Effect(PLAIN, name, terms, at=2))
    cases[1].twin = cases[0]
    assert len(list(judge.breaches(cases, stored, effects))) == breaches


def gaps(struck=1, dropped=1, clicks=(APPROVAL, LOST_RACE), effects=(EFFECT,), has_twin=True):
    behaviours = Counter({"reply dropped": dropped, "repeat recognised": 1, "202": 1, "poll": 1})
    case = Case("acme", IDEMPOTENT, TERMS, {"id"}, list(clicks))
    case.twin = replace(case) if has_twin else None
    return list(thoroughness.gaps(1, {"kill_web": struck}, behaviours, [case], effects))


def test_a_run_in_which_too_little_happened_fails():
    assert gaps() == []
    assert gaps(struck=0) == ["The fault kill_web never struck."]
    assert gaps(dropped=0) == ["The targets never had a reply dropped."]
    assert gaps(clicks=[APPROVAL]) == ["No supervisor lost a race."]
    assert gaps(clicks=[LOST_RACE]) == ["Only 0 of 1 were approved."]
    assert gaps(has_twin=False) == ["No twins were paid."]
    assert gaps(effects=[]) == ["No twins were paid.", "Only 0 of 1 were paid."]
