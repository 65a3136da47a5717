"""Erases one customer. The audit chain holds no text, so it stays valid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from agents import erasing as traces
from agents.models import Run
from approvals import lifecycle
from approvals.ids import id_key
from approvals.mentions import Mentions
from approvals.models import Proposal
from approvals.policy import Policy, current_policy
from approvals.searching import folded
from tenants import audit
from tenants.models import AuditText, Tenant

TEXTS = ("search_text", "evidence", "metadata", "result", "error", "check_results")


@dataclass(frozen=True)
class Found:
    mentions: Mentions
    spellings: list[str]  # Of the customer's id.
    proposals: list[Proposal]
    others: list[Proposal]  # Other customers' proposals, which mention this one.
    runs: list[Run]
    trials: list[int]  # The audit texts of tools that an admin tried with their data.
    busy: list[str]  # What is not over yet, and so cannot be erased.


def _words_of(proposal: Proposal) -> list[Any]:
    """Without its own ids and amount, which a short numeric id could equal by chance."""
    own = {folded(str(value)) for value in (proposal.subject, proposal.customer, proposal.payload.get("amount", ""))}
    words = [each for each in proposal.search_text.split("  ") if each.strip() not in own]
    return [*words, *(getattr(proposal, column) for column in TEXTS if column != "search_text")]


def find(customer_id: str, also: Sequence[str]) -> Found:
    mentions, key = Mentions([customer_id, *also]), id_key(customer_id)
    proposals = {row.pk: row for row in Proposal.objects.filter(customer_key=key)}
    spellings = sorted({row.customer for row in proposals.values()})
    subjects = {(row.family, row.subject_key) for row in proposals.values() if row.subject}
    others = []
    for row in Proposal.objects.filter(erased_at=None).exclude(customer_key=key).iterator():
        if row.customer:
            others += [row] if mentions(*_words_of(row)) else []
        elif (row.family, row.subject_key) in subjects or mentions(*(getattr(row, column) for column in TEXTS)):
            proposals[row.pk] = row
    trials = AuditText.objects.filter(event__action="tool.tried").values_list("pk", "content")
    run_ids = set(traces.runs_mentioning(mentions))
    runs = Run.objects.filter(Q(pk__in=run_ids) | Q(trace_id__in={row.trace_id for row in proposals.values()}))
    busy = [f"proposal {row.pk} ({row.state})" for row in proposals.values() if not lifecycle.can_erase(row)]
    busy += [f"run {run}" for run in runs.filter(traces.ACTIVE)]
    tried = [pk for pk, text in trials if mentions(text)]
    return Found(mentions, spellings, list(proposals.values()), others, list(runs), tried, busy)


def erase_proposal(policy: Policy, proposal_id: UUID, *, is_overdue: bool = False) -> bool:
    with transaction.atomic():
        if is_erased := lifecycle.erase(policy, proposal_id, is_overdue=is_overdue):
            traces.forget_callbacks([proposal_id])
    return is_erased


def erase(tenant: Tenant, found: Found) -> int:
    """How many proposals were erased. Runs go first, since it is the proposals that lead to some of them."""
    for run in found.runs:
        traces.erase_run(run)
    AuditText.objects.filter(pk__in=found.trials).delete()
    policy = current_policy(tenant.pk)
    for other in found.others:
        with transaction.atomic():
            lifecycle.erase_mentions(policy, other.pk, found.mentions)
            traces.erase_from_callbacks(other.pk, found.mentions)
    count = sum(erase_proposal(policy, proposal.pk) for proposal in found.proposals)
    audit.record(tenant, "customer_erased", tenant_id=tenant.pk, data={"proposals": count, "runs": len(found.runs)})
    return count


def still_mentioning(found: Found) -> list[Proposal]:
    """The others whose terms cannot change yet, or whose own customer has the name."""
    others = Proposal.objects.filter(pk__in=[each.pk for each in found.others])
    return [each for each in others if found.mentions(each.payload, each.original_payload, each.verified_name)]
