"""Plays people, an agent, an admin, workers and a target against each other, and holds the promises at every step."""

import copy
import json
import os
from collections import Counter, defaultdict
from contextlib import ExitStack, nullcontext, suppress
from decimal import Decimal
from itertools import pairwise
from uuid import UUID

import pytest
from django.db import transaction
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from approvals import lifecycle
from approvals.actions.retry_schedule import BACK_OFF_SECONDS
from approvals.errors import Conflict, Refusal
from approvals.lifecycle.queries import standing_approvals
from approvals.models import Decision, Proposal
from approvals.tenant_config import current_config
from connectors.outcomes import Done
from mehet.restore.hold import hold_if_restored
from tenants import restore_detection
from tenants.audit.audit_log import digest
from tenants.models import AuditEvent, Member, Origin, Tenant
from tests.approvals.ledger import BEHAVIOURS, Flight, Ledger
from tests.approvals.support import ago
from tests.support.documents import member, refund

MOVES = {
    "pending": {"approved", "rejected", "expired", "withdrawn"},
    "approved": {"pending", "executing", "withdrawn"},
    "executing": {"executed", "failed", "unknown"},
    "unknown": {"executed", "failed"},
    "failed": {"pending"},
    "executed": {"failed"},  # The provider's late word.
}
COMMITTED = ("approved", "executing", "executed", "unknown")
LIVE = ("pending", "approved", "executing", "unknown", "failed")
USUAL_LIVES = 12
LIVES = int(os.environ.get("LIVES", USUAL_LIVES))
LIMITS = {"lead": 1000, "colleague": 1000, "junior": 100}
LARGE = 100

picks = st.integers(0, 11)
people = st.sampled_from(list(LIMITS))
amounts = st.sampled_from(["50.00", "150.00", "70.00"])
behaviours = st.sampled_from(BEHAVIOURS)
drafts = st.tuples(st.sampled_from(["A-1", "#a–1", "B"]), amounts, st.none() | picks)


def order_of(row):
    return "B" if row.subject == "B" else "A"


def when_any(*states):
    return precondition(lambda life: any(row.state in states for row in life.rows))


class Life(RuleBasedStateMachine):
    def __init__(self, company, *, idempotent):
        super().__init__()
        self.company, self.ledger = copy.copy(company), Ledger(idempotent=idempotent)
        self.rows, self.flights, self.before = [], [], {}
        self.needed_if_large, self.is_paused = 1, False
        self.approvers = defaultdict(set)  # By proposal, version and payload.
        self.backup = None
        self.exits = ExitStack()
        self.exits.enter_context(transaction.atomic())
        self.exits.enter_context(company.scope())

    def teardown(self):
        transaction.set_rollback(True)
        self.exits.close()

    @property
    def config(self):
        return current_config(self.company.tenant.pk)

    def pick(self, index, *states):
        rows = [row for row in self.rows if row.state in states]
        return rows[index % len(rows)]

    def set(self, row, **values):
        Proposal.objects.filter(pk=row.pk).update(**values)

    def decide(self, action, row, who="lead", **fields):
        person = Member.objects.select_related("tenant", "user").get(user__email=f"{who}@example.com")
        return action(person, row.pk, **{"version": row.version} | fields)

    def sign(self, row, who, **typed):
        twins = [each for each in Proposal.objects.filter(state__in=COMMITTED) if order_of(each) == order_of(row)]
        promised_more = row.approvals_needed - len(standing_approvals(row)) > 1
        with suppress(Refusal):
            signed = self.decide(lifecycle.edit, row, who, typed=typed)
            self.approvers[row.pk, signed.version, digest(signed.payload)].add(who)
            if signed.state == "approved":
                assert not row.is_on_hold
                assert not twins or "duplicate" in [flag["code"] for flag in row.flags], "The card had no warning."
                assert not promised_more or signed.payload != row.payload, "The card promised another person."
        row.refresh_from_db()

    def claim(self, row):
        """A task arrives once any wait is over. It may arrive in any state."""
        Proposal.objects.filter(pk=row.pk, lease=None, run_at__isnull=False).update(run_at=ago())
        claim = lifecycle.claim(self.config, row.pk)
        if claim is None:
            return None
        assert not self.is_paused
        assert not row.is_on_hold
        assert row.lease is None
        assert row.state in ("approved", "executing")
        assert (claim.call.key, json.loads(claim.call.body)["data"]["payload"]) == (row.key, row.payload)
        if row.state == "approved":
            self.require_clearance(row)
        self.flights.append(Flight(claim))
        return self.flights[-1]

    def require_clearance(self, row):
        amount = Decimal(row.payload["amount"])
        standing = Decision.objects.filter(proposal=row, verdict="approve", voided=False, version=row.version)
        names = {by.removesuffix("@example.com") for by in standing.values_list("by", flat=True)}
        names &= self.approvers[row.pk, row.version, digest(row.payload)]
        assert sum(LIMITS[name] >= amount for name in names) >= (self.needed_if_large if amount > LARGE else 1)
        assert row.after_id is None or Proposal.objects.get(pk=row.after_id).state == "executed"

    def arrive(self, flight, behaviour):
        flight.outcome = flight.outcome or self.ledger.receive(flight.claim, behaviour)

    def land(self, flight, behaviour):
        self.arrive(flight, behaviour)
        self.flights.remove(flight)
        lifecycle.record_outcome(self.config, flight.claim, flight.outcome)
        if isinstance(flight.outcome, Done):
            assert Proposal.objects.get(pk=flight.claim.proposal_id).state == "executed"

    def stall(self, row):
        self.set(row, run_at=ago())
        lifecycle.lapse(self.config, row.pk)

    def tell_the_truth(self, row, behaviour):
        """Nobody can truly say that it failed while a request is still on its way."""
        for flight in self.flights:
            if flight.claim.proposal_id == row.pk:
                self.arrive(flight, behaviour)
        outcome = "executed" if self.ledger.effects[row.pk] else "failed"
        self.decide(lifecycle.resolve, row, outcome=outcome, reason="Read the statement")

    @initialize(first=st.lists(drafts, min_size=2, max_size=3))
    def begin(self, first):
        for draft in first:
            self.submit(draft)

    @precondition(lambda life: sum(row.state in LIVE for row in life.rows) < 3)
    @rule(draft=drafts)
    def submit(self, draft):
        subject, amount, after = draft
        body = refund(amount, order_id=subject, reason=f"Number {len(self.rows)}")
        if after is not None and self.rows:
            body["after"] = str(self.rows[after % len(self.rows)].pk)
        self.rows.append(Proposal.objects.get(pk=UUID(self.company.submit(body)["id"])))

    @when_any("pending")
    @rule(index=picks, who=people, amount=st.none() | amounts)
    def approve_or_edit(self, index, who, amount):
        self.sign(self.pick(index, "pending"), who, **{"amount": amount} if amount else {})

    @when_any("pending")
    @rule(index=picks, who=people)
    def approve_from_a_stale_page(self, index, who):
        row = self.pick(index, "pending")
        with pytest.raises(Refusal):
            self.decide(lifecycle.approve, row, who, version=row.version - 1)

    @rule(index=picks, who=people, how=st.sampled_from(["undo", "retry", "reject", "withdraw", "expire"]))
    def step_in_whatever_the_state(self, index, who, how):
        row = self.rows[index % len(self.rows)]
        with suppress(Refusal):
            if how == "expire":
                self.set(row, expires_at=ago())
                lifecycle.expire(row.pk)
            elif how == "withdraw":
                lifecycle.withdraw(row.proposer, row.pk)
            else:
                self.decide(getattr(lifecycle, how), row, who, **{"reason": "No"} if how == "reject" else {})

    @rule(approvals=st.integers(0, 3), by_total=st.booleans())
    def change_the_rule(self, approvals, by_total):
        """With no approvals, the rule is deleted. A total is never below the amount, so it asks at least as much."""
        self.needed_if_large = approvals or 1
        when = f"{'subject_total' if by_total else 'amount'} > {LARGE}"
        rules = [{"name": "Large", "when": when, "require": {"approvals": approvals}}] if approvals else []
        self.company.reconfigure(rules=rules, prune=True)

    @when_any("pending")
    @rule(index=picks, is_swept=st.booleans(), is_half_approved=st.booleans())
    def relax_the_rule_behind_an_open_card(self, index, is_swept, is_half_approved):
        """Single steps at random would seldom meet in this order."""
        row = self.pick(index, "pending")
        self.change_the_rule(3 if is_half_approved else 2, by_total=True)
        self.sweep()
        row.refresh_from_db()
        if is_half_approved:
            self.sign(row, "colleague")
        self.change_the_rule(0, by_total=False)
        if is_swept:
            self.sweep()
        self.sign(row, "lead")

    @rule()
    def sweep(self):
        for row in self.rows:
            lifecycle.refresh(self.config, row.pk)

    @precondition(lambda life: life.backup is None and not any(row.is_on_hold for row in life.rows))
    @rule()
    def back_up(self):
        self.backup = transaction.savepoint(), self.needed_if_large, self.is_paused

    @precondition(lambda life: life.backup)
    @rule(behaviour=behaviours)
    def restore(self, behaviour):
        for flight in self.flights:  # Their workers are gone, but the requests may still arrive.
            self.arrive(flight, behaviour)
        savepoint, self.needed_if_large, self.is_paused = self.backup
        transaction.savepoint_rollback(savepoint)
        Origin(1, restore_detection.BACKUP).save()
        self.backup, self.flights, self.before = None, [], {}
        self.ledger.bodies.clear()
        self.rows = list(Proposal.objects.all())
        assert not any(map(self.claim, self.rows)), "It was sent before the restore was noticed."
        hold_if_restored()

    def compare_and_release(self, row):
        was_paid = bool(self.ledger.effects[row.pk])
        lifecycle.release(self.config, row.pk, was_carried_out=was_paid, admin=None, by="operator@example.com")

    def brake(self, *, is_paused):
        tenant = Tenant.objects.get(pk=self.company.tenant.pk)
        self.is_paused = tenant.is_paused = is_paused
        tenant.save(update_fields=["is_paused"])

    @rule(is_paused=st.booleans())
    def pause_or_resume(self, is_paused):
        self.brake(is_paused=is_paused)
        for row in self.rows if is_paused else []:
            self.claim(row)

    @rule(index=picks)
    def deliver_a_task(self, index):
        self.claim(self.rows[index % len(self.rows)])

    @precondition(lambda life: life.flights)
    @rule(index=picks, behaviour=behaviours, is_recorded=st.booleans())
    def reach_the_target(self, index, behaviour, is_recorded):
        (self.land if is_recorded else self.arrive)(self.flights[index % len(self.flights)], behaviour)

    @when_any("executing")
    @rule(index=picks)
    def use_up_the_retries(self, index):
        self.set(self.pick(index, "executing"), attempts=len(BACK_OFF_SECONDS) + 1)

    @when_any("executing")
    @rule(index=picks)
    def let_the_target_forget_a_key(self, index):
        row = self.pick(index, "executing")
        if all(flight.outcome for flight in self.flights):  # No request is a whole day on its way.
            self.set(row, key_first_used_at=ago(hours=24))
            self.ledger.remembered.discard(row.key)

    @when_any("executed")
    @rule(index=picks)
    def bounce(self, index):
        row = self.pick(index, "executed")
        if self.backup is None and all(flight.claim.proposal_id != row.pk for flight in self.flights):
            self.set(row, look_at=ago())
            started = lifecycle.start_lookup(current_config(row.tenant_id), row.pk)
            lifecycle.finish_lookup(self.config, started, self.ledger.take_back(row))

    @when_any(*LIVE)
    @rule(index=picks, turns=st.lists(st.tuples(behaviours, st.booleans()), min_size=2, max_size=7))
    def press_on(self, index, turns):
        """Whoever is next does their part. Single steps at random would seldom get as far as a second attempt."""
        row = self.pick(index, *LIVE)
        if self.is_paused:
            self.brake(is_paused=False)
        for behaviour, is_slow in turns:
            row.refresh_from_db()
            if row.is_on_hold:
                self.claim(row)
                self.compare_and_release(row)
            elif row.state == "pending":
                for who in LIMITS:
                    if row.state == "pending":
                        self.sign(row, who)
            elif row.state == "failed":
                with suppress(Conflict) if row.after_id else nullcontext():
                    self.decide(lifecycle.retry, row)
            elif row.state == "unknown":
                self.tell_the_truth(row, behaviour)
            elif row.lease:
                self.stall(row)
            elif (flight := self.claim(row)) and not is_slow:
                self.land(flight, behaviour)
            self.the_promises_hold()

    @invariant()
    def the_promises_hold(self):
        self.rows = list(Proposal.objects.order_by("created_at", "pk"))
        events = defaultdict(list)
        for event in AuditEvent.objects.filter(object_type="proposal").order_by("pk"):
            events[event.object_id].append(event)
        for row in self.rows:
            self.the_money_agrees(row)
            self.the_record_agrees(row, events[str(row.pk)])
            self.it_is_not_stranded(row)
            self.it_follows_from(self.before.get(row.pk, row), row)
        self.before = {row.pk: copy.copy(row) for row in self.rows}
        assert max(Counter(order_of(row) for row in self.rows if row.state == "executing").values(), default=0) <= 1

    def the_money_agrees(self, row):
        allowed = {"executed": {1}, "executing": {0, 1}, "unknown": {0, 1}}.get(row.state, {0})
        assert self.ledger.effects[row.pk] in ({0, 1} if row.is_on_hold else allowed), row.state

    def the_record_agrees(self, row, events):
        assert len(events) == row.sequence
        assert (events[-1].data["state"], events[-1].data["version"]) == (row.state, row.version)
        for earlier, later in pairwise(events):
            old, new = earlier.data["state"], later.data["state"]
            is_news = later.action == "proposal.executed_late" or (
                later.action == "proposal.resolved" and row.restored_at
            )
            assert new == old or new in MOVES.get(old, ()) or is_news, (old, new)
            if (old, new) == ("pending", "approved"):
                assert (later.action, later.actor_id is None) == ("proposal.approved", False), "No person completed it."

    def it_is_not_stranded(self, row):
        earlier = next((each for each in self.rows if each.pk == row.after_id), None)
        is_held = earlier is not None and earlier.state != "executed"
        if row.state in ("pending", "approved"):
            assert not (is_held and earlier.is_settled), "It waits for one that has ended."
        if row.state == "executing" or (row.state == "approved" and not is_held):
            assert row.run_at, "No sweep would find it."

    def it_follows_from(self, old, row):
        assert row.sequence >= old.sequence
        assert row.version >= old.version
        if any(getattr(row, name) != getattr(old, name) for name in ("state", "version", "payload", "flags", "key")):
            assert row.sequence > old.sequence
        assert row.payload == old.payload or row.version > old.version
        assert row.key == old.key or old.key in self.ledger.refused


@pytest.mark.parametrize("idempotent", [False, True], ids=["plain target", "idempotent target"])
def test_the_promises_hold_whatever_happens_in_whatever_order(new_company, idempotent):
    members = [member(name, limits={"EUR": str(limit)}) for name, limit in LIMITS.items()]
    company = new_company(idempotent=idempotent, members=members)
    run_state_machine_as_test(
        lambda: Life(company, idempotent=idempotent),
        settings=settings(
            max_examples=LIVES,
            stateful_step_count=25,
            derandomize=LIVES <= USUAL_LIVES,  # A long run takes new walks each time.
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
            phases=[Phase.generate],  # Shrinking would take minutes. The failing steps are printed all the same.
        ),
    )
