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
from infra.db import sql
from tenants.models import Configuration, StandIn, Tenant
from tenants.models.tenant import VERSIONS

RECONFIGURED = "configuration.changed"
ASSESSED_ALIKE = "_is_assessed_alike"


def tenant_group(tenant_id: int) -> str:
    return f"tenant.{tenant_id}"


def _announce(tenant_id: int) -> None:
    push.publish(tenant_group(tenant_id), {"type": RECONFIGURED})


@contextmanager
def reconfiguring(tenant_id: int) -> Iterator[None]:
    """One transaction that holds the tenant's row, so that its changes of configuration come one at a time."""
    with transaction.atomic():
        Tenant.objects.select_for_update(no_key=True).get(pk=tenant_id)
        yield


def compare_with_stored(instance: Configuration | Tenant, **kwargs: Any) -> None:
    """Before a save, notes whether it leaves everything that an assessment reads as it is."""
    ignored = instance.unassessed_fields | VERSIONS
    names = [field.attname for field in instance._meta.concrete_fields if field.name not in ignored]
    stored = (
        None if instance._state.adding else type(instance)._base_manager.filter(pk=instance.pk).values(*names).first()
    )
    vars(instance)[ASSESSED_ALIKE] = stored == {name: getattr(instance, name) for name in names}


def note_change(instance: Model, action: str = "post", **kwargs: Any) -> None:
    if not isinstance(instance, Configuration | Tenant) or not action.startswith("post"):
        return
    tenant_id = instance.pk if isinstance(instance, Tenant) else instance.tenant_id
    # Taken from the clock, so that a number cached during a rolled-back change is never used again.
    version = Greatest(F("config_version") + 1, time.time_ns() // 1000)
    is_assessed = not vars(instance).pop(ASSESSED_ALIKE, False) and getattr(instance, "is_assessed", True)
    Tenant.objects.filter(pk=tenant_id).update(
        **dict.fromkeys(VERSIONS if is_assessed else ["config_version"], version)
    )
    _announce(tenant_id)


class ChangeWatcher:
    """Announces changes whose push could not arrive, such as those of `mehet apply` without Redis."""

    def __init__(self) -> None:
        self.seen: dict[int, int] = {}

    def announce(self) -> None:
        versions = dict(sql.run("SELECT id, config_version FROM tenants_tenant", []))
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
