"""A beat takes the way of an approved action, so it proves the sweeper, the broker and a worker together."""

from datetime import timedelta

from django.utils import timezone

from infra.db import sql
from infra.jobs.enqueue import enqueue
from tenants.models import Heartbeat

BEAT = "tenants.beat"
INTERVAL_SECONDS = 10
SILENCE = timedelta(seconds=30)


def dispatch() -> None:
    enqueue(BEAT, queue="actions")


def beat() -> None:
    Heartbeat.objects.bulk_create(
        [Heartbeat(1, timezone.now())], update_conflicts=True, update_fields=["at"], unique_fields=["id"]
    )


def is_alive() -> bool:
    return sql.exists(Heartbeat, "at > %s", timezone.now() - SILENCE)
