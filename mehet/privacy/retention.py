"""Erases what is past a tenant's retention."""

from datetime import timedelta

from celery import shared_task
from django.utils import timezone

from approvals.models import Drill, Proposal
from approvals.tenant_config import current_config
from infra.db.connections import task_context
from infra.jobs.enqueue import enqueue
from mehet import checkpoints
from mehet.privacy import runs as traces
from mehet.privacy.erasure import MAY_NAME_CUSTOMERS, erase_proposal
from tenants.models import AuditText, Tenant

RETAIN = "mehet.apply_retention"
INTERVAL_SECONDS = 3600


def apply_retention(tenant_id: int) -> None:
    config = current_config(tenant_id)
    if config.tenant.retention_days is None:
        return
    cutoff = timezone.now() - timedelta(days=config.tenant.retention_days)
    traces.delete_runs_before(cutoff)
    Drill.objects.filter(placed_at__lt=cutoff).delete()
    personal = [*MAY_NAME_CUSTOMERS, "member.signed_in", "user.signed_in"]  # A sign-in's text has an IP address.
    AuditText.objects.filter(event__action__in=personal, event__at__lt=cutoff).delete()
    old = Proposal.objects.filter(created_at__lt=cutoff, settled_at__lt=cutoff, erased_at=None)
    erasable = old.filter(is_provisional=False, is_on_hold=False).values_list("pk", flat=True)
    while ids := list(erasable[: traces.BATCH]):
        for proposal_id in ids:
            erase_proposal(config, proposal_id, is_overdue=True)
    checkpoints.wipe_log()


@shared_task(name=RETAIN)
def retain(tenant_id: int) -> None:
    with task_context(tenant_id):
        apply_retention(tenant_id)


def dispatch() -> None:
    for tenant_id in Tenant.objects.exclude(retention_days=None).values_list("pk", flat=True):
        enqueue(RETAIN, tenant_id, queue="background")
