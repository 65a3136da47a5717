"""Keeps an approval counting toward its member's limits while its payment may be real, though it was called failed."""

from django.db.models import Q, QuerySet

from approvals.lifecycle.invalidation import outdate_related
from approvals.lifecycle.write import update_without_event
from approvals.models import Decision, Proposal, State, Verdict
from tenants.audit.audit_log import events_of
from tenants.models import Member


def _approvals(proposal: Proposal) -> QuerySet[Decision]:
    return Decision.objects.filter(proposal=proposal, verdict=Verdict.APPROVE)


def count_despite_own_word(proposal: Proposal, member: Member) -> None:
    """Otherwise members could renew their own limits by calling their payments failed."""
    _approvals(proposal).filter(Q(member=member) | Q(on_behalf_of=member), voided=False).update(still_counts=True)


def count_as_paid(proposal: Proposal, key: str) -> None:
    """The target has carried it out under this key, and a retry may have voided the approvals that sent it."""
    events = events_of(proposal).filter(action="proposal.attempted")
    versions = [data["version"] for data in events.values_list("data", flat=True) if data["key"] == key]
    if versions and _approvals(proposal).filter(version=max(versions), voided=True).update(still_counts=True):
        outdate_related(proposal)


def stop_counting(proposal: Proposal) -> None:
    """The target says that it failed. Its approvers may now reach its retry, and the others on its subject."""
    if _approvals(proposal).filter(still_counts=True).update(still_counts=False):
        outdate_related(proposal)
        if proposal.state == State.PENDING:
            update_without_event(proposal, {"is_outdated": True})
