"""Erases one customer. The audit chain holds no text, so it stays valid."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from agents import erasing as traces
from agents.models import Run
from approvals import lifecycle
from approvals.models import Proposal
from approvals.policy import Policy, current_policy
from approvals.searching import folded
from tenants import audit
from tenants.models import AuditText, Tenant
from tenants.storable import clean_text

TEXTS = ("search_text", "evidence", "metadata", "result", "error", "check_results")
ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")


@dataclass(frozen=True)
class Found:
    proposals: list[Proposal]
    runs: list[Run]
    trials: list[int]  # The audit texts of tools that an admin tried with their data.
    busy: list[str]  # What is not over yet, and so cannot be erased.


def _matcher(terms: Sequence[str]) -> Callable[..., bool]:
    pattern = re.compile("|".join(rf"(?<![\w.-]){re.escape(folded(term))}(?![\w-]|\.\w)" for term in terms))

    def mentions(*values: object) -> bool:
        text = ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", " ".join(map(str, values)))
        return bool(pattern.search(folded(clean_text(text))))

    return mentions


def find(customer_id: str, also: Sequence[str]) -> Found:
    """A proposal that names another customer is theirs, whatever it mentions."""
    mentions = _matcher([customer_id, *also])
    proposals = {row.pk: row for row in Proposal.objects.filter(customer=customer_id)}
    subjects = {(row.family, row.subject) for row in proposals.values() if row.subject}
    for row in Proposal.objects.filter(customer="", erased_at=None).iterator():
        if (row.family, row.subject) in subjects or mentions(*(getattr(row, column) for column in TEXTS)):
            proposals[row.pk] = row
    trials = AuditText.objects.filter(event__action="tool.tried").values_list("pk", "content")
    run_ids = set(traces.runs_mentioning(mentions))
    runs = Run.objects.filter(Q(pk__in=run_ids) | Q(trace_id__in={row.trace_id for row in proposals.values()}))
    busy = [f"proposal {row.pk} ({row.state})" for row in proposals.values() if not lifecycle.can_erase(row)]
    busy += [f"run {run}" for run in runs.filter(traces.ACTIVE)]
    return Found(list(proposals.values()), list(runs), [pk for pk, text in trials if mentions(text)], busy)


def erase_proposal(policy: Policy, proposal_id: UUID) -> bool:
    with transaction.atomic():
        if is_erased := lifecycle.erase(policy, proposal_id):
            traces.forget_callbacks([proposal_id])
    return is_erased


def erase(tenant: Tenant, found: Found) -> int:
    """How many proposals were erased. Runs go first, since it is the proposals that lead to some of them."""
    for run in found.runs:
        traces.erase_run(run)
    AuditText.objects.filter(pk__in=found.trials).delete()
    policy = current_policy(tenant.pk)
    count = sum(erase_proposal(policy, proposal.pk) for proposal in found.proposals)
    audit.record(tenant, "customer_erased", tenant_id=tenant.pk, data={"proposals": count, "runs": len(found.runs)})
    return count
