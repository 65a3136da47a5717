from uuid import UUID

from celery import shared_task
from django.conf import settings

from approvals.jobs import CARRY_OUT, CHECK, LOOK_UP, dispatch, dispatch_checks, dispatch_lookup
from approvals.reconciliation import running
from approvals.workers.execute import attempt, check
from approvals.workers.look_up import look_up
from infra.db.connections import task_context
from infra.jobs.concurrency import ConcurrencyLimit

_actions = ConcurrencyLimit(settings.WORKER_THREADS["actions"], requeue=dispatch)
# Checks, lookups and callbacks share one pool, and one tenant's cannot fill it between them.
_checks = ConcurrencyLimit(settings.WORKER_THREADS["background"] // 2, requeue=dispatch_checks)
_lookups = ConcurrencyLimit(settings.WORKER_THREADS["background"] // 4, requeue=dispatch_lookup)


@shared_task(name=CARRY_OUT)
def carry_out(tenant_id: int, connection_id: int, proposal_id: str) -> None:
    with task_context(tenant_id):
        _actions.run(tenant_id, connection_id, proposal_id, lambda: attempt(tenant_id, UUID(proposal_id)))


@shared_task(name=CHECK)
def run_checks(tenant_id: int, connection_id: int, proposal_id: str) -> None:
    with task_context(tenant_id):
        _checks.run(tenant_id, connection_id, proposal_id, lambda: check(tenant_id, UUID(proposal_id)))


@shared_task(name=LOOK_UP)
def run_lookup(tenant_id: int, connection_id: int, proposal_id: str) -> None:
    with task_context(tenant_id):
        _lookups.run(tenant_id, connection_id, proposal_id, lambda: look_up(tenant_id, UUID(proposal_id)))


@shared_task(name=running.RECONCILE)
def reconcile(tenant_id: int, reconciliation_id: int) -> None:
    with task_context(tenant_id):
        running.take_turn(tenant_id, reconciliation_id)
