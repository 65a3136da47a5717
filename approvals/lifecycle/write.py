"""Writes a proposal's row: with an audit event by `change`, and without one by `update_without_event`."""

import logging
from typing import Any

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import search_text
from approvals.changes import Changes, Verb
from approvals.errors import Conflict
from approvals.jobs import dispatch, dispatch_checks
from approvals.lifecycle import queries
from approvals.lifecycle.invalidation import note_change
from approvals.models import SETTLED, WAITING, Proposal, State
from approvals.paging import MOST_URGENT_FIRST, OLDEST_FIRST
from infra import push
from tenants.audit import audit_log
from tenants.configuration import tenant_group
from tenants.models import Principal

logger = logging.getLogger(__name__)

# Sent inside the transaction with `proposal` and `previous`, its state before. Receivers only write rows.
changed = Signal()


def change(
    proposal: Proposal,
    verb: Verb,
    values: Changes,
    *,
    actor: Principal | None = None,
    data: dict[str, Any] | None = None,
    text: dict[str, Any] | None = None,
) -> None:
    """Updates the row unless someone else has, and audits that. The caller holds the transaction."""
    previous = proposal.state
    state = values.get("state", previous)
    remark = text.get("reason", "") if text and actor else ""
    values = {**values, "sequence": proposal.sequence + 1, **search_text.columns_after(proposal, values, remark)}
    if state != previous:
        values["settled_at"] = timezone.now() if state in SETTLED else None
    if state not in (State.APPROVED, State.EXECUTING):
        values |= {"run_at": None, "lease": None}
    if proposal.accepted_at and state != State.EXECUTING:
        values["accepted_at"] = None
    if state not in WAITING:
        values["check_at"] = None
    if not queries.update_if_unchanged(proposal, values):
        raise Conflict(_("The proposal has just changed. Look at it again."))
    for name, value in values.items():
        setattr(proposal, name, value)
    note_change(proposal, previous, is_edited=bool(values.keys() & {"amount_minor", "subject_key", "customer_key"}))
    announce(proposal, verb, previous, actor=actor, data=data, text=text)


def update_without_event(proposal: Proposal, values: Changes) -> None:
    """Writes columns that are bookkeeping, and no event in the proposal's life."""
    Proposal.objects.filter(pk=proposal.pk).update(**values)
    vars(proposal).update(values)
    if values.keys() & {"audience", "is_stuck", "is_batchable", "checked_at", "unreachable_since"}:
        _tell_pages(proposal)
    _dispatch_due_checks(proposal)


def _tell_pages(proposal: Proposal) -> None:
    """With enough for a page to see whether the row belongs on it, without asking."""
    hint = {
        "state": str(proposal.state),
        "audience": proposal.audience,
        "isUndoable": bool(proposal.state == State.APPROVED and proposal.run_at and proposal.run_at > timezone.now()),
        "needsAttention": proposal.needs_attention,
        "positions": {order.field: order.cursor(proposal) for order in (MOST_URGENT_FIRST, OLDEST_FIRST)},
    }
    push.publish_change(tenant_group(proposal.tenant_id), proposal.pk, hint)


def _dispatch_due_checks(proposal: Proposal) -> None:
    if proposal.state == State.PENDING and proposal.check_at and proposal.check_at <= timezone.now():
        dispatch_checks(proposal.tenant_id, proposal.connection_id, proposal.pk)


def announce(
    proposal: Proposal,
    verb: Verb,
    previous: str | None,
    *,
    actor: Principal | None = None,
    data: dict[str, Any] | None = None,
    text: dict[str, Any] | None = None,
) -> None:
    facts = {"state": str(proposal.state), "version": proposal.version, **(data or {})}
    audit_log.record(proposal, verb, tenant_id=proposal.tenant_id, actor=actor, data=facts, text=text)
    if logger.isEnabledFor(logging.INFO):
        ids = {"proposal_id": str(proposal.pk), "trace_id": proposal.trace_id or None, "state": proposal.state}
        transaction.on_commit(lambda: logger.info("Proposal %s %s", proposal.pk, verb, extra={"ids": ids}))
    _tell_pages(proposal)
    _dispatch_due_checks(proposal)
    if proposal.state == previous:
        return
    changed.send(Proposal, proposal=proposal, previous=previous)
    if proposal.state == State.APPROVED and proposal.run_at and proposal.run_at <= timezone.now():
        dispatch(proposal.tenant_id, proposal.connection_id, proposal.pk)
