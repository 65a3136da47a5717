from celery import shared_task

from alerts import schedule
from infra.db.connections import task_context


@shared_task(name=schedule.ALERT)
def alert(tenant_id: int, subscription_id: int) -> None:
    with task_context(tenant_id):
        schedule.tell(tenant_id, subscription_id)
