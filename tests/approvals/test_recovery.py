import pytest
from django.db import DataError, IntegrityError
from django.utils import timezone

from approvals import lifecycle
from approvals.workers import execute, sweep
from connectors.outcomes import Done, Refused
from mehet.serving.sweeper import Step, Sweeper
from tests.approvals.support import ago, answered, bounce, claim, decided, followed, keys_sent, lapse, record
from tests.support.documents import complaint_closure, refund, webhook
from tests.support.targets import Reply


def resolved(company, proposal, outcome):
    return decided(company, "resolve", proposal, outcome=outcome, reason="Asked the bank")


def abandoned(company):
    """An unknown proposal, and the claim of the worker that went silent."""
    approved = company.approve(company.submit())
    claimed = claim(company, approved)
    return lapse(company, approved), claimed


def codes(proposal):
    return [flag["code"] for flag in proposal["flags"]]


def test_a_retry_goes_back_to_the_queue_and_needs_approval_afresh(acme, hook):
    failed = answered(acme, hook, 400)
    acme.set(failed, expires_at=ago())
    back = acme.work(decided(acme, "retry", failed))
    assert (back["state"], back["settled"], back["version"], back["error"]) == ("pending", False, 2, None)
    assert (back["decisions"][0]["voided"], acme.row(back).needs_attention, len(hook.requests)) == (True, False, 1)
    assert acme.row(back).expires_at > timezone.now()


def test_after_the_targets_own_refusal_the_key_changes_and_the_terms_may(acme, hook):
    back = decided(acme, "retry", answered(acme, hook, 400))
    assert acme.work(decided(acme, "edit", back, amount="5"))["state"] == "executed"
    assert keys_sent(hook) == [f"{back['id']}-1", f"{back['id']}-2"]
    assert hook.requests[1].json["data"]["payload"]["amount"] == "5.00"


def test_a_persons_say_so_changes_neither_the_key_nor_the_terms(acme, hook):
    back = decided(acme, "retry", resolved(acme, answered(acme, hook, 500), "failed"))
    assert acme.decide("edit", back, amount="5").status_code == 422
    assert acme.work(acme.approve(back, "colleague"))["state"] == "executed"
    assert keys_sent(hook) == [f"{back['id']}-1"] * 2
    assert hook.requests[0].body == hook.requests[1].body


def test_an_old_refusal_does_not_change_the_key_a_second_time(acme, hook):
    hook.script.extend([Reply(400), Reply(500)])
    unknown = acme.work(acme.approve(decided(acme, "retry", acme.carry_out())))
    acme.work(acme.approve(decided(acme, "retry", resolved(acme, unknown, "failed"))))
    assert [key.rpartition("-")[2] for key in keys_sent(hook)] == ["1", "2", "2"]


@pytest.mark.parametrize(("outcome", "attention"), [("executed", False), ("failed", True)])
def test_resolving_takes_an_outcome_and_a_note_and_sends_nothing(acme, hook, outcome, attention):
    unknown = answered(acme, hook, 500)
    for fields in ({"outcome": outcome}, {"outcome": "pending", "reason": "Seen"}, {"reason": "Seen"}):
        assert acme.decide("resolve", unknown, **fields).status_code == 422
    done = acme.work(resolved(acme, unknown, outcome))
    assert (done["state"], done["settled"], acme.row(done).needs_attention) == (outcome, True, attention)
    assert done["error"] == ({"code": "resolved_as_failed", "message": "Asked the bank"} if attention else None)
    assert len(hook.requests) == 1


@pytest.mark.parametrize("steps", range(4), ids=["unknown", "failed", "pending", "approved"])
def test_a_late_success_is_always_recorded_and_calls_for_attention(acme, hook, steps):
    proposal, claimed = abandoned(acme)
    since = [("resolve", {"outcome": "failed", "reason": "Not on the statement"}), ("retry", {}), ("approve", {})]
    for action, fields in since[:steps]:
        proposal = decided(acme, action, proposal, **fields)
    record(acme, claimed, Done({"reference": "late"}))
    done = acme.work(proposal)
    assert (done["state"], done["result"], done["error"]) == ("executed", {"reference": "late"}, None)
    assert (acme.row(done).needs_attention, hook.requests) == (True, [])


def test_a_late_success_confirms_what_a_person_found_out(acme):
    unknown, claimed = abandoned(acme)
    resolved(acme, unknown, "executed")
    record(acme, claimed, Done({"reference": "late"}))
    assert (acme.get(unknown)["result"], acme.row(unknown).needs_attention) == ({"reference": "late"}, False)


def test_two_successes_under_one_key_are_one_action(new_company):
    company = new_company(idempotent=True)
    proposal, claimed = abandoned(company)
    done = company.work(proposal, skip_wait=True)
    record(company, claimed, Done({"reference": "late"}))
    assert (company.get(done), company.row(done).needs_attention) == (done, False)


def test_a_refusal_that_comes_after_the_lease_lapsed_changes_nothing(acme):
    unknown, claimed = abandoned(acme)
    record(acme, claimed, Refused("refused", "No"))
    assert acme.get(unknown) == unknown


def test_a_worker_that_was_frozen_after_claiming_sends_nothing(acme, hook, monkeypatch):
    approved, real_claim = acme.approve(acme.submit()), lifecycle.claim

    def claim_then_freeze(*arguments):
        claimed = real_claim(*arguments)
        monkeypatch.setattr(execute.timezone, "now", lambda: claimed.lapses_at)
        return claimed

    monkeypatch.setattr(lifecycle, "claim", claim_then_freeze)
    assert (acme.work(approved)["state"], hook.requests) == ("executing", [])


def test_actions_on_one_subject_run_one_at_a_time(acme, hook):
    first, second = (acme.approve(acme.submit(refund(amount, order_id="A"))) for amount in "12")
    claimed = claim(acme, first)
    assert (acme.work(second)["state"], hook.requests) == ("approved", [])
    assert acme.carry_out(refund(order_id="B"))["state"] == "executed"
    record(acme, claimed, Done(None))
    assert acme.work(second, skip_wait=True)["state"] == "executed"


def test_an_unknown_warns_the_others_on_its_subject_but_does_not_block_them(acme, new_company, hook):
    other = new_company()
    pending, approved = acme.submit(refund("1", order_id="A")), acme.approve(acme.submit(refund("2", order_id="A")))
    unrelated = [acme.submit(refund(order_id="B")), acme.submit(complaint_closure(complaint_id="A"))]
    unknown = answered(acme, hook, 500, refund("3", order_id="A"))
    newcomer = acme.submit(refund("4", order_id="A"))

    warned = [followed(acme, proposal) for proposal in (pending, approved, newcomer)]
    assert [(one["state"], codes(one)) for one in warned] == [("pending", ["unknown_sibling", "duplicate"])] * 3
    assert [one["version"] for one in warned] == [2, 2, 1]
    assert [acme.get(proposal) for proposal in unrelated] == unrelated
    assert codes(other.submit(refund(order_id="A"))) == []
    assert acme.work(acme.approve(warned[1]))["state"] == "executed"

    resolved(acme, unknown, "failed")
    assert codes(followed(acme, pending)) == ["duplicate"]
    assert acme.row(pending).flags[0]["proposal"] == approved["id"]


def test_the_sweep_dispatches_what_is_due_in_every_tenant_and_nothing_else(acme, new_company, hook, monkeypatch):
    other, patient = new_company(), new_company(undo_seconds=60)
    retrying = answered(acme, hook, 429)
    acme.set(retrying, run_at=ago())
    due = [retrying, acme.approve(acme.submit()), other.approve(other.submit())]
    acme.submit()
    patient.approve(patient.submit())
    claim(acme, acme.approve(acme.submit()))
    sent = []
    monkeypatch.setattr(sweep, "dispatch", lambda tenant, connection, proposal: sent.append(str(proposal)))
    sweep.dispatch_due_actions()
    assert sent == [proposal["id"] for proposal in due]

    sent.clear()
    monkeypatch.setattr(sweep, "PER_CONNECTION", 1)
    sweep.dispatch_due_actions()
    assert sent == [due[0]["id"], due[2]["id"]]


def test_the_sweep_lapses_only_leases_that_have_run_out(acme):
    dead, alive, unclaimed = (acme.approve(acme.submit()) for _ in range(3))
    for proposal in (dead, alive):
        claim(acme, proposal)
    acme.set(dead, run_at=ago())
    sweep.lapse_leases()
    assert [acme.get(one)["state"] for one in (dead, alive, unclaimed)] == ["unknown", "executing", "approved"]


@pytest.mark.parametrize("error", [RuntimeError, IntegrityError, DataError])
def test_one_bad_row_does_not_stop_the_sweep(acme, monkeypatch, error):
    proposals, expire, seen = [acme.submit(), acme.submit()], lifecycle.expire, []

    def expire_all_but_the_first(proposal_id):
        seen.append(proposal_id)
        if len(seen) == 1:
            raise error
        expire(proposal_id)

    for proposal in proposals:
        acme.set(proposal, expires_at=ago())
    monkeypatch.setattr(lifecycle, "expire", expire_all_but_the_first)
    monkeypatch.setattr(sweep, "STEP_SECONDS", 60)
    sweep.expire_undecided()
    assert sorted(acme.get(proposal)["state"] for proposal in proposals) == ["expired", "pending"]


def test_a_refusal_after_a_persons_word_is_unknown_again_and_keeps_the_key(acme, hook):
    proposal = answered(acme, hook, 500)
    for _ in range(2):
        proposal = decided(
            acme, "retry", decided(acme, "resolve", proposal, outcome="failed", reason="Not in the ledger")
        )
        hook.script.append(Reply(400))
        proposal = acme.work(acme.approve(proposal))
        assert proposal["state"] == "unknown"
    assert len(hook.requests) == 3
    assert len(set(keys_sent(hook))) == 1


def test_a_follower_is_not_retried_while_the_one_before_it_stands_failed(acme, hook):
    first = acme.carry_out()
    second = answered(acme, hook, 422, refund() | {"after": first["id"]})
    bounce(acme, first)

    refusal = acme.decide("retry", second)
    assert (refusal.status_code, acme.get(second)) == (409, second)
    assert "comes after a proposal that was not carried out" in refusal.text

    first = decided(acme, "retry", acme.get(first))
    assert acme.work(acme.approve(decided(acme, "retry", second)))["state"] == "approved"
    acme.work(acme.approve(first))
    assert acme.work(second)["state"] == "executed"


def test_an_unknown_action_names_the_target_that_it_went_to(new_company, hook):
    shop = new_company(
        connections=[webhook("old-bank", hook.url), webhook("new-bank", f"{hook.url}/new")],
        kinds=[{"name": "refund", "connection": "old-bank"}],
    )
    hook.script.append(Reply(500))
    proposal = shop.carry_out()
    shop.reconfigure(kinds=[{"name": "refund", "connection": "new-bank"}])
    assert "Look in old-bank" in shop.page(f"proposals/{proposal['id']}/").text


def test_only_one_that_waits_for_an_earlier_proposal_says_so(acme):
    first = acme.submit()
    second = acme.approve(acme.submit(refund() | {"after": first["id"]}))
    acme.work(second)
    assert "waits for an earlier" in acme.page(f"proposals/{second['id']}/").text
    acme.work(acme.approve(first))
    assert "waits for an earlier" not in acme.page(f"proposals/{second['id']}/").text


def test_one_bad_step_does_not_stop_the_sweep(db):
    def broken():
        raise IntegrityError

    sweeper, taken = Sweeper(), []
    sweeper.steps = [Step(broken), Step(lambda: taken.append("the next"))]
    sweeper.sweep()
    assert taken == ["the next"]
