from uuid import UUID

from celery import shared_task
from django.conf import settings

from agents import callbacks
from agents.hosted import states, worker
from infra.db.connections import task_context
from infra.jobs.concurrency import ConcurrencyLimit

_callbacks = ConcurrencyLimit(settings.WORKER_THREADS["background"] // 2, requeue=callbacks.dispatch)
_runs = ConcurrencyLimit(settings.WORKER_THREADS["runs"], requeue=states.dispatch)


@shared_task(name=callbacks.DELIVER)
def deliver_callback(tenant_id: int, agent_id: int, callback_id: str) -> None:
    with task_context(tenant_id):
        _callbacks.run(tenant_id, agent_id, callback_id, lambda: callbacks.deliver(UUID(callback_id)))


@shared_task(name=states.WORK)
def work_on_run(tenant_id: int, agent_id: int, run_id: int) -> None:
    with task_context(tenant_id):
        _runs.run(tenant_id, agent_id, str(run_id), lambda: worker.work_on(run_id))
