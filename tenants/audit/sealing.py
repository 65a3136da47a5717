"""Adds new events to their chains. A worker does it, so no request waits for a chain's head."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django_scopes import scope, scopes_disabled

from infra.jobs.enqueue import enqueue
from tenants.audit import audit_log, keys
from tenants.models import AuditEvent, Seal, SealingProgress

SEAL = "tenants.seal"
BATCH = 500
GAP_SECONDS = 3600  # Longer than any transaction.
MOST_GAPS = 200


def event_document(event: AuditEvent) -> dict[str, Any]:
    return audit_log.facts_of(event) | {"id": event.pk}


def link_digest(previous: str, number: int, event: dict[str, Any], is_genuine: bool, sealed_at: str) -> str:
    return audit_log.digest([previous, number, event, is_genuine, sealed_at])


def _unsealed(progress: SealingProgress) -> QuerySet[AuditEvent]:
    ids = Q(id__gt=progress.last_event_id)
    for first, last, _missed_at in progress.gaps:
        ids |= Q(id__range=(first, last))
    return AuditEvent.of_all_tenants().filter(ids)


def dispatch_due() -> None:
    if _unsealed(SealingProgress.objects.first() or SealingProgress()).exists():
        enqueue(SEAL, queue="background")


def seal_all(*, secret: str = "", wait_for_lock: bool = True) -> None:
    """`secret` is the one that the events were written under, if it is not the present one."""
    SealingProgress.objects.get_or_create(pk=1)
    while True:
        with transaction.atomic():
            progress = SealingProgress.objects.select_for_update(skip_locked=not wait_for_lock).first()
            if progress is None or not (events := list(_unsealed(progress).order_by("id")[:BATCH])):
                return
            by_tenant = defaultdict(list)
            for event in events:
                by_tenant[event.tenant_id].append(event)
            for tenant_id, own in by_tenant.items():
                with scope(tenant=tenant_id):
                    _seal(tenant_id, own, secret)
            _advance(progress, [event.pk for event in events])
        if len(events) < BATCH:
            return


def _advance(progress: SealingProgress, ids: Sequence[int]) -> None:
    """Splits each gap, and the stretch after the last sealed event, around the ids that were just sealed."""
    now, gaps = int(time.time()), []
    for first, last, missed_at in [*progress.gaps, (progress.last_event_id + 1, ids[-1], now)]:
        for found in [*(pk for pk in ids if first <= pk <= last), last + 1]:
            if found > first and now - missed_at < GAP_SECONDS:
                gaps.append([first, found - 1, missed_at])
            first = found + 1
    progress.last_event_id, progress.gaps = max(progress.last_event_id, ids[-1]), gaps[-MOST_GAPS:]
    progress.save()


def _seal(tenant_id: int, events: list[AuditEvent], secret: str) -> None:
    head = Seal.objects.order_by("number").last() or Seal(number=0)
    # A copy of a real event has a good MAC too, so each MAC counts once.
    with scopes_disabled():  # A MAC covers its tenant, and the tenant's index would be the slow way to these.
        macs = dict(
            AuditEvent.objects.filter(object_id__in={event.object_id for event in events}).values_list("pk", "mac")
        )
        repeated = {mac for mac, count in Counter(macs.values()).items() if count > 1}
        suspects = [pk for pk, mac in macs.items() if mac in repeated]
        used = {macs[pk] for pk in Seal.objects.filter(event_id__in=suspects).values_list("event_id", flat=True)}
    seals, digest, now = [], head.digest, timezone.now().isoformat(timespec="seconds")
    for number, event in enumerate(events, head.number + 1):
        is_genuine = event.mac not in used and event.mac == audit_log.mac_of(event, secret)
        used.add(event.mac)
        digest = link_digest(digest, number, event_document(event), is_genuine, now)
        values = {"is_genuine": is_genuine, "sealed_at": now, "digest": digest, "signature": keys.sign(digest)}
        seals.append(Seal(tenant_id=tenant_id, number=number, event_id=event.pk, **values))
    Seal.objects.bulk_create(seals)
