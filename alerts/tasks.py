from celery import shared_task

from alerts import schedule
from infra.db.connections import working_for


@shared_task(name=schedule.ALERT)
def alert(tenant_id: int, subscription_id: int) -> None:
    with working_for(tenant_id):
        schedule.tell(tenant_id, subscription_id)
