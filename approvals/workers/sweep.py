"""The steps of the sweep that concern proposals. Each is bounded, and reads only rows that are due."""

import logging
import time
from collections.abc import Callable, Iterable
from uuid import UUID

from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone
from django_scopes import scope

from approvals import lifecycle
from approvals.jobs import dispatch, dispatch_checks, dispatch_lookup
from approvals.models import Proposal, State
from approvals.models.proposal import PENDING, SCHEDULED
from approvals.tenant_config import config_of, current_config
from infra.db.errors import DATABASE_DOWN
from infra.jobs.fairness import due_per_group
from tenants.models import Tenant

logger = logging.getLogger(__name__)

BATCH = 200
PER_CONNECTION = 50
STEP_SECONDS = 0.5  # A long step would delay the dispatch of actions.


def _each(rows: Iterable[tuple[int, UUID]], act: Callable[[int, UUID], None]) -> None:
    deadline = time.monotonic() + STEP_SECONDS
    for tenant_id, proposal_id in rows:
        try:
            with scope(tenant=tenant_id):
                act(tenant_id, proposal_id)
        except DATABASE_DOWN:  # The database is at fault, not the row.
            raise
        except Exception:  # One bad row must not stop the others.
            logger.exception("The sweep failed on proposal %s", proposal_id)
        if time.monotonic() > deadline:
            return


def _dispatch_fairly(due: QuerySet[Proposal], time_field: str, send: Callable[[int, int, UUID], None]) -> None:
    for row in due_per_group(due, by=time_field, for_each="connection", most=PER_CONNECTION):
        send(*row)


def dispatch_due_actions() -> None:
    unbraked = Proposal.of_all_tenants().filter(
        tenant__is_paused=False, kind__connection__is_paused=False, proposer__is_suspended=False, is_on_hold=False
    )
    _dispatch_fairly(unbraked.filter(run_at__lte=timezone.now(), lease=None), "run_at", dispatch)


def dispatch_due_lookups() -> None:
    _dispatch_fairly(Proposal.of_all_tenants().filter(look_at__lte=timezone.now()), "look_at", dispatch_lookup)


def dispatch_due_checks() -> None:
    _dispatch_fairly(Proposal.of_all_tenants().filter(check_at__lte=timezone.now()), "check_at", dispatch_checks)


def escalate_overdue() -> None:
    overdue = Proposal.of_all_tenants().filter(state=State.PENDING, is_escalated=False, due_at__lte=timezone.now())
    rows = overdue.filter(due_at__lt=F("expires_at")).values_list("tenant", "pk")
    _each(rows[:BATCH], lambda tenant_id, pk: lifecycle.escalate(current_config(tenant_id), pk))


def lapse_leases() -> None:
    lapsed = (
        Proposal.of_all_tenants().filter(run_at__lte=timezone.now(), lease__isnull=False).values_list("tenant", "pk")
    )
    _each(lapsed[:BATCH], lambda tenant_id, pk: lifecycle.lapse(current_config(tenant_id), pk))


def expire_undecided() -> None:
    overdue = (
        Proposal.of_all_tenants()
        .filter(state=State.PENDING, expires_at__lte=timezone.now(), is_on_hold=False)
        .values_list("tenant", "pk")
    )
    _each(overdue[:BATCH], lambda _, pk: lifecycle.expire(pk))


def follow_configuration() -> None:
    """A scheduled action follows too, so that one that has to return to the queue does so before its day."""
    outdated = Proposal.of_all_tenants().filter(
        tenant=OuterRef("pk"), config_version__lt=OuterRef("assessment_version")
    )
    for tenant in Tenant.objects.filter(Exists(outdated.filter(PENDING)) | Exists(outdated.filter(SCHEDULED))):
        follow_configuration_of(tenant)


def follow_configuration_of(tenant: Tenant) -> None:
    rows = Proposal.of_all_tenants().filter(tenant=tenant, config_version__lt=tenant.assessment_version)
    for waiting in (PENDING, SCHEDULED):
        ids = rows.filter(waiting).values_list("tenant", "pk")[:BATCH]
        _each(ids, lambda _, pk: lifecycle.refresh(config_of(tenant), pk))


def refresh_outdated() -> None:
    rows = Proposal.of_all_tenants().filter(is_outdated=True).order_by("due_at").values_list("tenant", "pk")
    _each(rows[:BATCH], lambda tenant_id, pk: lifecycle.refresh(current_config(tenant_id), pk))
