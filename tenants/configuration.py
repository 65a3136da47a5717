"""Tracks changes of configuration, so that caches, sockets and waiting proposals follow them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import F, Model, Q
from django.db.models.functions import Greatest
from django.utils import timezone

from infra import push
from tenants.models import Configuration, StandIn, Tenant


def tenant_group(tenant_id: int) -> str:
    return f"tenant.{tenant_id}"


def _announce(tenant_id: int) -> None:
    push.publish(tenant_group(tenant_id), {"type": "configuration.changed"})


@contextmanager
def reconfiguring(tenant_id: int) -> Iterator[None]:
    """One transaction that holds the tenant's row, so that its changes of configuration come one at a time."""
    with transaction.atomic():
        Tenant.objects.select_for_update(no_key=True).get(pk=tenant_id)
        yield


def note_change(instance: Model, action: str = "post", **kwargs: Any) -> None:
    if not isinstance(instance, Configuration | Tenant) or not action.startswith("post"):
        return
    tenant_id = instance.pk if isinstance(instance, Tenant) else instance.tenant_id
    # Taken from the clock, so that a number cached during a rolled-back change is never used again.
    version = Greatest(F("config_version") + 1, time.time_ns() // 1000)
    Tenant.objects.filter(pk=tenant_id).update(config_version=version)
    _announce(tenant_id)


class ChangeWatcher:
    """Announces changes whose push could not arrive, such as those of `mehet apply` without Redis."""

    def __init__(self) -> None:
        self.seen: dict[int, int] = {}

    def announce(self) -> None:
        versions = dict(Tenant.objects.values_list("pk", "config_version"))
        for tenant_id, version in versions.items():
            if self.seen.get(tenant_id) != version:
                _announce(tenant_id)
        self.seen = versions


def follow_stand_ins() -> None:
    """The start and the end of a stand-in's period are changes too, though nobody saves anything then."""
    now = timezone.now()
    in_force = Q(starts_at__lte=now, ends_at__gt=now)
    for stand_in in StandIn.of_all_tenants().filter(
        in_force & Q(was_in_force=False) | ~in_force & Q(was_in_force=True)
    ):
        stand_in.was_in_force = stand_in.is_in_force
        with transaction.atomic():
            stand_in.save(update_fields=["was_in_force"])
