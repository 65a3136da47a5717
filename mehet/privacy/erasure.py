"""Erases one customer. The audit chain holds no text, so it stays valid."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from agents.models import Run
from approvals import lifecycle
from approvals.checks.results import OF_THE_CUSTOMER
from approvals.models import Drill, Kind, Proposal, SpotCheck
from approvals.tenant_config import TenantConfig, current_config
from formats.ids import id_key
from formats.mentions import Mentions
from infra.db.batches import in_batches
from mehet.privacy import runs as traces
from tenants.audit import audit_log
from tenants.models import AuditText, Member, Tenant

SHORT_NUMBER = re.compile(r"[0-9.]{1,4}")
TEXTS = ("search_text", "evidence", "metadata", "result", "error", "facts")
MAY_NAME_CUSTOMERS = ("tool.tried", "tenant.exported")  # Besides the events of proposals.


@dataclass(frozen=True)
class Found:
    mentions: Mentions  # For the others.
    spellings: list[str]  # Of the customer's id.
    proposals: list[Proposal]
    others: list[Proposal]  # Other customers' proposals, which mention this one.
    runs: list[Run]
    audit_texts: list[int]  # Of tools that an admin tried with their data, and of exports that searched for them.
    busy: list[str]  # What is not over yet, and so cannot be erased.
    keys: set[str]  # The customer's, in the normal form of `formats.ids`.

    @property
    def is_empty(self) -> bool:
        return not (self.proposals or self.others or self.runs or self.audit_texts)

    @property
    def digest(self) -> str:
        """Of what would be erased. Exporting the customer adds an audit text, so those do not count."""
        groups = (self.proposals, self.others, self.runs)
        return audit_log.digest([sorted(self.keys), *(sorted(str(row.pk) for row in rows) for rows in groups)])


def _texts_in(row: Proposal) -> list[Any]:
    """Without Mehet's own numbers and times, in which a short id would be found by chance."""
    messages = [*row.conversation, *(each for result in row.check_results for each in result.get("messages", []))]
    return [
        *(getattr(row, column) for column in TEXTS),
        *([result["text"], result["facts"]] for result in row.check_results),
        *(each["text"] for each in messages),
        *(each["name"] for each in row.attachments),
        *([each["text"], each["answer"], each.get("revision")] for each in row.questions),
    ]


def _verified_keys_of(key: str) -> Iterator[str]:
    """A check may have replaced the id that the agent gave with the system's own, for the same customer."""
    checked = Proposal.objects.filter(erased_at=None).exclude(customer_key__in=["", key]).exclude(check_results=[])
    kinds = {kind.pk: kind for kind in Kind.objects.all()}
    for row in in_batches(checked):
        is_disputed = any(result["check"].endswith(OF_THE_CUSTOMER) for result in row.check_results)
        if id_key(kinds[row.kind_id].shape.keys(row.payload).customer) == key and not is_disputed:
            yield row.customer_key


def find(customer_id: str, also: Sequence[str]) -> Found:
    mentions, key = Mentions([customer_id, *also]), id_key(customer_id)
    # On another customer's card, a short number is far more likely an amount or a count.
    telling = Mentions([term for term in (customer_id, *also) if not SHORT_NUMBER.fullmatch(id_key(term))])
    keys = {key, *_verified_keys_of(key)}
    proposals = {row.pk: row for row in Proposal.objects.filter(customer_key__in=keys)}
    spellings = sorted({row.customer for row in proposals.values()})
    subjects = {(row.family, row.subject_key) for row in proposals.values() if row.subject}
    others, reasons = [], dict(SpotCheck.objects.exclude(reason="").values_list("proposal", "reason"))
    for row in in_batches(Proposal.objects.filter(erased_at=None).exclude(customer_key__in=keys)):
        written = [*_texts_in(row), reasons.get(row.pk, "")]
        if row.customer:
            others += [row] if telling(row.payload, *written) else []
        elif (row.family, row.subject_key) in subjects or mentions(*written):
            proposals[row.pk] = row
    audited = AuditText.objects.filter(event__action__in=MAY_NAME_CUSTOMERS).values_list("pk", "content")
    run_ids = set(traces.runs_mentioning(mentions))
    runs = Run.objects.filter(Q(pk__in=run_ids) | Q(trace_id__in={row.trace_id for row in proposals.values()}))
    busy = [f"proposal {row.pk} ({row.state})" for row in proposals.values() if not lifecycle.can_erase(row)]
    busy += [f"run {run}" for run in runs.filter(traces.ACTIVE)]
    naming = [pk for pk, text in audited if mentions(text)]
    return Found(telling, spellings, list(proposals.values()), others, list(runs), naming, busy, keys)


def erase_proposal(config: TenantConfig, proposal_id: UUID, *, is_overdue: bool = False) -> bool:
    with transaction.atomic():
        if is_erased := lifecycle.erase(config, proposal_id, is_overdue=is_overdue):
            traces.forget_callbacks([proposal_id])
    return is_erased


def erase(tenant: Tenant, found: Found, *, by: str, actor: Member | None = None) -> int:
    """How many proposals were erased. Runs go first, since it is the proposals that lead to some of them."""
    for run in found.runs:
        traces.erase_run(run)
    AuditText.objects.filter(pk__in=found.audit_texts).delete()
    # A drill reuses texts that three customer ids shared, and one person can have as many.
    drills = Drill.objects.values_list("pk", "payload", "rationale", "check_results")
    for pk, *texts in in_batches(drills):
        if found.mentions(*texts):
            Drill.objects.filter(pk=pk).delete()
    config = current_config(tenant.pk)
    for other in found.others:
        with transaction.atomic():
            lifecycle.erase_mentions(other.pk, found.mentions)
            traces.erase_from_callbacks(other.pk, found.mentions)
    count = sum(erase_proposal(config, proposal.pk) for proposal in found.proposals)
    data = {"proposals": count, "runs": len(found.runs)}
    audit_log.record(tenant, "customer_erased", tenant_id=tenant.pk, actor=actor, data=data, text={"by": by})
    return count


def still_mentioning(found: Found) -> list[Proposal]:
    """The others whose terms cannot change."""
    others = Proposal.objects.filter(pk__in=[each.pk for each in found.others])
    return [each for each in others if found.mentions(each.payload, each.original_payload, each.verified_name)]
