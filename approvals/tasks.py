from uuid import UUID

from celery import shared_task
from django.conf import settings

from approvals.alerts import sending as alerts
from approvals.execution.dispatch import CARRY_OUT, CHECK, LOOK_UP, dispatch, dispatch_checks, dispatch_lookup
from approvals.execution.lookups import look_up
from approvals.execution.worker import attempt, check
from tenants.shares import Shares
from tenants.working import working_for

_actions = Shares(settings.WORKER_THREADS["actions"], requeue=dispatch)
# Checks, lookups and callbacks share one pool, and one tenant's cannot fill it between them.
_checks = Shares(settings.WORKER_THREADS["background"] // 2, requeue=dispatch_checks)
_lookups = Shares(settings.WORKER_THREADS["background"] // 4, requeue=dispatch_lookup)


@shared_task(name=CARRY_OUT)
def carry_out(tenant_id: int, connection_id: int, proposal_id: str) -> None:
    with working_for(tenant_id):
        _actions.run(tenant_id, connection_id, proposal_id, lambda: attempt(tenant_id, UUID(proposal_id)))


@shared_task(name=CHECK)
def run_checks(tenant_id: int, connection_id: int, proposal_id: str) -> None:
    with working_for(tenant_id):
        _checks.run(tenant_id, connection_id, proposal_id, lambda: check(tenant_id, UUID(proposal_id)))


@shared_task(name=LOOK_UP)
def run_lookup(tenant_id: int, connection_id: int, proposal_id: str) -> None:
    with working_for(tenant_id):
        _lookups.run(tenant_id, connection_id, proposal_id, lambda: look_up(tenant_id, UUID(proposal_id)))


@shared_task(name=alerts.ALERT)
def alert(tenant_id: int, subscription_id: int) -> None:
    with working_for(tenant_id):
        alerts.tell(tenant_id, subscription_id)
