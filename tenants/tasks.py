"""This app's Celery tasks."""

from celery import shared_task

from infra.db.connections import task_context
from tenants import heartbeat, mail
from tenants.audit import sealing


@shared_task(name=sealing.SEAL)
def seal() -> None:
    with task_context(None):
        sealing.seal_all(wait_for_lock=False)


@shared_task(name=mail.SEND)
def send_mail(mail_id: int) -> None:
    with task_context(None):
        mail.deliver(mail_id)


@shared_task(name=heartbeat.BEAT)
def beat() -> None:
    with task_context(None):
        heartbeat.beat()
