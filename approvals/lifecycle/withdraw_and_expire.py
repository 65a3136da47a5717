"""The ways that a proposal ends with no person's decision, and what any ending means for those that come after it."""

from uuid import UUID

from django.utils import timezone

from approvals.changes import Changes
from approvals.errors import Conflict
from approvals.lifecycle import queries
from approvals.lifecycle.locks import locked
from approvals.lifecycle.transitions import record_decision, void_approvals
from approvals.lifecycle.write import change, update_without_event
from approvals.models import Proposal, State, Verdict
from approvals.tenant_config import TenantConfig
from tenants.models import Principal


def withdraw(proposer: Principal, proposal_id: UUID) -> Proposal:
    with locked(proposal_id) as proposal:
        if proposal.proposer_id != proposer.pk:
            raise Proposal.DoesNotExist
        if proposal.state != State.PENDING:
            raise Conflict(f"Only a pending proposal can be withdrawn, and this one is {proposal.state}.")
        if proposal.is_on_hold:
            raise Conflict("Mehet was restored from a backup, and this proposal may have been carried out since.")
        change(proposal, "withdrawn", {"state": State.WITHDRAWN}, actor=proposer)
        withdraw_followers(proposal)
    return proposal


def expire(proposal_id: UUID) -> None:
    with locked(proposal_id) as proposal:
        if proposal.has_run_out:
            change(proposal, "expired", {"state": State.EXPIRED})
            withdraw_followers(proposal)


def reject_in_the_name_of(name: str, proposal: Proposal, config: TenantConfig, reason: str, values: Changes) -> None:
    """For a rule or a check."""
    void_approvals(proposal)
    record_decision(proposal, config, Verdict.REJECT, by=name, reason=reason)
    change(proposal, "rejected", values | {"state": State.REJECTED}, text={"by": name, "reason": reason})
    withdraw_followers(proposal)


def withdraw_as_orphan(proposal: Proposal) -> None:
    change(proposal, "orphaned", {"state": State.WITHDRAWN}, data={"after": str(proposal.after_id)})


def withdraw_followers(proposal: Proposal) -> None:
    """For a proposal that has settled without being executed."""
    ended = [proposal]
    while ended:
        for follower in queries.lock_followers(ended.pop()):
            withdraw_as_orphan(follower)
            ended.append(follower)


def release_followers(proposal: Proposal) -> None:
    """Schedules an executed proposal's approved followers, whose `run_at` was cleared while they waited."""
    # All are locked, because a worker may be putting one off at this moment.
    for follower in queries.lock_followers(proposal):
        if follower.state == State.APPROVED and follower.run_at is None:
            update_without_event(follower, {"run_at": timezone.now()})
