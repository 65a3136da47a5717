"""Claiming an action, and recording what came of it. The call itself happens between the two, in no transaction."""

import uuid
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Sum
from django.utils import timezone

from approvals.actions.request import build_call
from approvals.actions.retry_schedule import LEASE_MARGIN, may_send_again
from approvals.cel.evaluate import ExpressionError
from approvals.cel.variables import action_variables
from approvals.changes import Changes
from approvals.checks.asking import time_needed
from approvals.checks.findings import Findings
from approvals.flags import obstacle
from approvals.lifecycle import queries
from approvals.lifecycle.locks import locked
from approvals.lifecycle.reassessment import reassess
from approvals.lifecycle.record_checks import take_findings
from approvals.lifecycle.record_outcomes import end, record_call_error, start_polling, succeed
from approvals.lifecycle.write import change, update_without_event
from approvals.models import Kind, Proposal, State
from approvals.tenant_config import TenantConfig
from connectors.base import Call
from connectors.outcomes import Ambiguous, Blocked, Done, Outcome, Pending
from formats.messages import Message
from tenants import restore_detection
from tenants.audit.audit_log import digest
from tenants.models import Connection

SHORTEST_SUBJECT_WAIT, LONGEST_SUBJECT_WAIT = timedelta(seconds=0.4), timedelta(seconds=15)


@dataclass(frozen=True)
class Claim:
    proposal_id: uuid.UUID
    kind: Kind
    call: Call
    lease: uuid.UUID
    lapses_at: datetime
    variables: dict[str, Any]

    @property
    def connection(self) -> Connection:
        return self.kind.connection


@dataclass
class AwaitingChecks:
    """An approved action, put off until its worker has run the checks and comes back with `findings`."""

    proposal: Proposal
    subject_mark: int | None
    findings: Findings | None = None


def claim(
    config: TenantConfig, proposal_id: uuid.UUID, held: AwaitingChecks | None = None
) -> Claim | AwaitingChecks | None:
    """The sole right to make the next attempt, if one is due."""
    with locked(proposal_id, findings=held.findings if held else None) as proposal:
        if proposal.run_at is None or proposal.lease or config.is_paused_or_suspended(proposal):
            return None
        if proposal.is_on_hold or restore_detection.is_restored():
            return None
        if proposal.run_at <= timezone.now():
            held = None  # If there was one, it has run out, and its findings are stale.
        elif held is None or held.proposal.run_at != proposal.run_at:
            return None
        if proposal.state == State.APPROVED:
            clearance = _clearance(proposal, config, held)
            if isinstance(clearance, AwaitingChecks):
                return clearance
            if not clearance:
                return None
        call = _first_call(proposal, config) if proposal.state == State.APPROVED else _repeated_call(proposal, config)
        if call is None:
            return None
        kind, lease, now = config.kind_of(proposal), uuid.uuid4(), timezone.now()
        lapses_at = now + timedelta(seconds=kind.connection.timeout_seconds) + LEASE_MARGIN
        values: Changes = {
            "state": State.EXECUTING,
            "lease": lease,
            "run_at": lapses_at,
            "attempts": proposal.attempts + 1,
            "key_first_used_at": proposal.key_first_used_at or now,
            "call": {"target": proposal.target_digest, "request": asdict(call)},
            "poll": None,
        }
        data = {"attempt": proposal.attempts + 1, "key": call.key, "request_digest": digest(asdict(call))}
        change(proposal, "attempted", values, data=data)
        return Claim(proposal.pk, kind, call, lease, lapses_at, action_variables(proposal, config))


def _clearance(proposal: Proposal, config: TenantConfig, held: AwaitingChecks | None) -> bool | AwaitingChecks:
    """Whether rules, authority and facts allow the first attempt, or that the checks must run first."""
    if must_wait(proposal):
        return False
    reassess(proposal, config)
    if proposal.state != State.APPROVED or not proposal.checks_digest:
        return proposal.state == State.APPROVED
    mark, findings = _subject_mark(proposal), held.findings if held else None
    if not (held and findings and held.subject_mark == mark and findings.checks_digest == proposal.checks_digest):
        update_without_event(
            proposal, {"run_at": timezone.now() + time_needed(config.checks_of(config.kind_of(proposal)))}
        )
        return AwaitingChecks(proposal, mark)
    take_findings(proposal, config, findings)
    if proposal.state == State.APPROVED and findings.is_worth_waiting:
        update_without_event(proposal, {"run_at": findings.try_again_at, "check_at": None})
        return False
    return proposal.state == State.APPROVED


def _subject_mark(proposal: Proposal) -> int | None:
    """Changes whenever another action on the subject starts or ends, which outdates the facts."""
    if not proposal.subject:
        return None
    attempted = Proposal.objects.filter(subject_key=proposal.subject_key, attempts__gt=0)
    mark: int | None = attempted.aggregate(mark=Sum("sequence"))["mark"]
    return mark


def _first_call(proposal: Proposal, config: TenantConfig) -> Call | None:
    if proposal.call and proposal.call["target"] == proposal.target_digest:
        return Call(**proposal.call["request"])  # Sent before under this key, which must not meet another body.
    try:
        return build_call(proposal, config)
    except ExpressionError as error:
        end(
            proposal,
            State.FAILED,
            Blocked("bad_arguments", Message("The arguments could not be built. {said}", said=error)),
        )
        return None


def must_wait(proposal: Proposal) -> bool:
    """Puts an approved action off while the one before it, or another on its subject, is not through."""
    # Not locked: a proposal that ends locks its followers, and the opposite order would deadlock.
    if proposal.after_id and not Proposal.objects.filter(pk=proposal.after_id, state=State.EXECUTED).exists():
        update_without_event(proposal, {"run_at": None})
        return True
    if proposal.subject and queries.is_subject_executing(proposal):
        now = timezone.now()  # A target can take a day over the other one, so the wait grows.
        waited = now - (proposal.not_before or proposal.approved_at or now)
        update_without_event(
            proposal, {"run_at": now + min(max(waited / 50, SHORTEST_SUBJECT_WAIT), LONGEST_SUBJECT_WAIT)}
        )
        return True
    return False


def _repeated_call(proposal: Proposal, config: TenantConfig) -> Call | None:
    kind, call = config.kind_of(proposal), Call(**(proposal.call or {})["request"])
    if kind.target_digest != proposal.target_digest:
        call_error = Blocked("target_changed", Message("The kind's target was changed between two attempts."))
    elif objection := obstacle(config.objections_to_target(proposal)):
        call_error = Blocked("target_changed", objection)
    elif proposal.may_have_happened and not may_send_again(proposal, kind.connection, call):
        call_error = Blocked(
            "no_longer_idempotent",
            Message("An attempt may have worked, and repeating it is no longer safe."),
        )
    else:
        return call
    end(proposal, State.UNKNOWN if proposal.may_have_happened else State.FAILED, call_error)
    return None


def record_outcome(config: TenantConfig, claim: Claim, outcome: Outcome) -> None:
    with locked(claim.proposal_id) as proposal:
        if isinstance(outcome, Done):
            succeed(proposal, config, claim.call.key, outcome)
        elif proposal.lease == claim.lease and isinstance(outcome, Pending):
            start_polling(proposal, config, outcome, claim.connection.url)
        elif proposal.lease == claim.lease:
            record_call_error(proposal, config, outcome)
        # Otherwise the lease lapsed, and the attempt already counts as ambiguous.


def lapse(config: TenantConfig, proposal_id: uuid.UUID) -> None:
    with locked(proposal_id) as proposal:
        if proposal.lease and proposal.run_at and proposal.run_at <= timezone.now():
            record_call_error(
                proposal,
                config,
                Ambiguous("lease_lapsed", Message("The worker stopped in the middle of the call.")),
            )
