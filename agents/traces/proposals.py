"""A proposal's part of its run. The wait, the decisions and the execution are read from its audit events."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from django.db import transaction
from django.utils.translation import gettext_noop
from django_scopes import scope

from agents.access import budgets
from agents.models import Agent, Span
from agents.traces import export
from agents.traces.context import Parent
from agents.traces.recording import content
from approvals.models import Proposal, State
from approvals.tenant_config import TenantConfig, current_config
from formats.messages import Message, edited
from tenants.audit.audit_log import digest
from tenants.models import AuditEvent

# The span that lasts for as long as the proposal is in that state.
STRETCHES: dict[str, tuple[Span.Kind, str]] = {
    State.PENDING: (Span.Kind.WAIT, gettext_noop("wait for a person")),
    State.APPROVED: (Span.Kind.WAIT, gettext_noop("wait to be sent")),
    State.EXECUTING: (Span.Kind.EXECUTION, gettext_noop("execute {kind}")),
    State.UNKNOWN: (Span.Kind.WAIT, gettext_noop("wait for the outcome")),
}
DECISIONS = {
    "approved": gettext_noop("approved {kind}"),
    "rejected": gettext_noop("rejected {kind}"),
    "edited": gettext_noop("edited {kind}"),
    "undone": gettext_noop("undone {kind}"),
    "retried": gettext_noop("retried {kind}"),
    "resolved": gettext_noop("resolved {kind}"),
}
# An admin's name for a kind is never translated.
KIND_NAMES = [Message("refund"), Message("contract_change"), Message("complaint_closure"), Message("tool_call")]
BAD_ENDINGS = (State.FAILED, State.UNKNOWN, State.EXPIRED)


def follow_proposal(proposal: Proposal, previous: str | None, **kwargs: Any) -> None:
    if not proposal.trace_id:
        return
    if previous is None and isinstance(proposal.proposer, Agent):  # Its run's spans may come later, or never.
        budgets.add_to_run(proposal.proposer, proposal.trace_id)
    if export.is_on() and proposal.has_outcome:
        transaction.on_commit(lambda: _export(proposal), robust=True)


def _export(proposal: Proposal) -> None:
    """Span ids come from the events, so a collector can tell the repeats after a retry."""
    with scope(tenant=proposal.tenant_id):
        spans = spans_of([proposal], current_config(proposal.tenant_id))
        agent = Agent.objects.select_related("tenant").get(pk=proposal.proposer_id)
    export.send([span for span in spans if span.ended_at], proposal.trace_id, agent)


def spans_of(proposals: Sequence[Proposal], config: TenantConfig) -> list[Span]:
    events = AuditEvent.objects.filter(object_type="proposal", object_id__in=[str(each.pk) for each in proposals])
    by_proposal = defaultdict(list)
    for event in events.select_related("text").order_by("id"):
        by_proposal[event.object_id].append(event)
    return [span for each in proposals for span in _spans(each, by_proposal[str(each.pk)], config)]


def _spans(proposal: Proposal, events: list[AuditEvent], config: TenantConfig) -> Iterator[Span]:
    tenant, kind = config.tenant, config.kind_of(proposal)
    parent = Parent.read(proposal.traceparent)
    kind_name = next((name for name in KIND_NAMES if name == kind.name), kind.name)

    def kept(value: Any) -> str:
        """A message stays one, so that a page can translate it."""
        return edited(value, lambda text: content(text, tenant)) if isinstance(value, str) else content(value, tenant)

    def new(event: AuditEvent, span_kind: Span.Kind, name: str) -> Span:
        return Span(
            agent_id=proposal.proposer_id,
            span_id=digest([str(proposal.pk), event.pk, span_kind])[:16],
            parent_span_id=parent.span_id if parent else "",
            proposal_id=proposal.pk,
            kind=span_kind,
            name=Message(name, kind=kind_name),
            started_at=event.at,
        )

    state, stretch = None, None
    for event in events:
        verb, text = event.action.removeprefix("proposal."), event.text.content if hasattr(event, "text") else {}
        if verb in DECISIONS:
            decision = new(event, Span.Kind.DECISION, DECISIONS[verb])
            decision.ended_at = event.at
            # Who decided is no content of the run, and it is what people come here to see.
            name = config.name_of(event.actor_id) if event.actor_id else text.get("by", "")
            decision.note = config.acting_for(name, event.data.get("on_behalf_of"))
            decision.output = kept(text.get("reason") or text.get("after"))
            decision.status = Span.Status.REFUSED if verb == "rejected" else Span.Status.OK
            yield decision
        if event.data.get("state", state) == state:
            continue
        state = event.data["state"]
        if stretch:
            stretch.ended_at, stretch.output = event.at, state
            if state in BAD_ENDINGS:
                stretch.status, stretch.code = Span.Status.ERROR, event.data.get("code", state)
                stretch.output = kept(text.get("reason")) or state
            elif state == State.EXECUTED:
                stretch.output = content(proposal.result, tenant) or state
            yield stretch
        stretch = None
        if state in STRETCHES:
            stretch = new(event, *STRETCHES[state])
            stretch.input = content(str(config.line_of(proposal)), tenant)
    if stretch:
        yield stretch
