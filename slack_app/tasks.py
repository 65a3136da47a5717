from celery import shared_task

from infra.db.connections import task_context
from slack_app import sender


@shared_task(name=sender.SEND)
def send(tenant_id: int) -> None:
    with task_context(tenant_id):
        sender.send_due(tenant_id)
