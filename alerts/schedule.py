"""When each subscription gets its alert: after a burst has gathered, and then not again for a while."""

import logging
from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.dispatch import Signal
from django.utils import timezone, translation
from django_scopes import scope

from alerts.channels import CHANNELS, personal_channels
from alerts.summary import ACTIONS, MOST_READ, sections_for
from approvals.models import AlertChannel, AlertProgress, Subscription, Topic
from approvals.tenant_config import current_config
from connectors.outcomes import Blocked, Refused
from infra.db.errors import DATABASE_DOWN
from infra.jobs.enqueue import enqueue
from infra.jobs.lease import Lease, due
from tenants.models import AuditEvent, Seal, Tenant

logger = logging.getLogger(__name__)

ALERT = "approvals.alert"
GATHER = timedelta(seconds=10)
QUIET = timedelta(minutes=2)  # After a message. It is also the lease, and the pause after a failure.
AT_A_TIME = 8  # For each sweep and type of channel. More would only pile up behind a slow server.
WORTH_TELLING = {action for actions in ACTIONS.values() for action in actions}
LONGEST_RETRY_AFTER = 3600
BEHIND = Q(newest__gt=F("told"))

# Sent inside the transaction with `tenant_id` and `event_ids`, once for each event. Receivers only write rows.
news = Signal()


def note_news() -> None:
    """Reads each chain from where it left off, so that an error here delays neither sealing nor another tenant."""
    noted = Coalesce(Subquery(AlertProgress.of_all_tenants().filter(tenant=OuterRef("pk")).values("noted")), 0)
    unread = Seal.of_all_tenants().filter(tenant=OuterRef("pk"), number__gt=OuterRef("noted"))
    for tenant_id in Tenant.objects.annotate(noted=noted).filter(Exists(unread)).values_list("pk", flat=True):
        try:
            with scope(tenant=tenant_id), transaction.atomic():
                _read_on(tenant_id)
        except DATABASE_DOWN:
            raise
        except Exception:
            logger.exception("The alerts of tenant %s could not be noted", tenant_id)


def _read_on(tenant_id: int) -> None:
    progress, _is_new = AlertProgress.objects.select_for_update().get_or_create(tenant_id=tenant_id)
    unread = Seal.objects.filter(number__gt=progress.noted).order_by("number")
    if not (seals := dict(unread.values_list("event_id", "number")[:MOST_READ])):
        return
    first, progress.noted = progress.noted + 1, max(seals.values())
    progress.save()
    news.send(AlertProgress, tenant_id=tenant_id, event_ids=list(seals))
    if AuditEvent.objects.filter(pk__in=seals, action__in=WORTH_TELLING).exists():
        _note(tenant_id, first, progress.noted)


def _add_missing_subscriptions(tenant_id: int, reached: dict[str, Collection[int]]) -> None:
    personal = Subscription.objects.filter(channel=None)
    missing = {(pk, name) for name, people in reached.items() for pk in people}
    missing -= set(personal.values_list("member", "personal_type"))
    topics = dict(personal.values_list("member", "topics")) if missing else {}  # A choice holds for every channel.
    new = [
        Subscription(tenant_id=tenant_id, member_id=pk, personal_type=name, topics=topics.get(pk, Topic.values))
        for pk, name in missing
    ]
    new += [
        Subscription(tenant_id=tenant_id, channel=row)
        for row in AlertChannel.objects.filter(subscription=None, channel="")
    ]
    Subscription.objects.bulk_create(new, ignore_conflicts=True)


def _note(tenant_id: int, first: int, last: int) -> None:
    reached = {name: channel.reaches(current_config(tenant_id)) for name, channel in personal_channels().items()}
    _add_missing_subscriptions(tenant_id, reached)
    people = (Q(personal_type=name, member__in=[*ids]) for name, ids in reached.items())
    # A channel of the Slack app gets cards instead.
    listening = Subscription.objects.filter(Q(Q(channel__channel=""), *people, _connector=Q.OR))
    idle, gathered_at = listening.exclude(BEHIND), timezone.now() + GATHER
    idle.filter(not_before__lt=gathered_at).update(not_before=gathered_at)
    idle.update(told=first - 1, newest=first - 1)
    listening.update(newest=last)


def dispatch_due() -> None:
    waiting = due(Subscription.of_all_tenants().filter(BEHIND), "not_before")
    for name, channel in CHANNELS.items():
        own = waiting.filter(Q(channel=None, personal_type=name) | Q(channel__type=name))
        for tenant_id, pk in own.values_list("tenant", "pk")[:AT_A_TIME]:
            enqueue(ALERT, tenant_id, pk, queue=channel.queue)


def tell(tenant_id: int, subscription_id: int) -> None:
    row = Subscription.objects.filter(pk=subscription_id)
    subscription = due(row.filter(BEHIND), "not_before").select_related("channel", "member__user").first()
    if subscription is None or not Lease(subscription, "not_before").take(QUIET):
        return
    config, listener = (
        current_config(tenant_id),
        subscription.channel or (subscription.member and subscription.member.user),
    )
    channel = CHANNELS[subscription.type]
    if quiet_ends_at := channel.quiet_ends_at(subscription, config):
        row.update(not_before=quiet_ends_at)
        return
    with translation.override(getattr(listener, "language", "") or config.tenant.language):
        if not (sections := sections_for(subscription, config)):
            row.update(told=subscription.newest, not_before=timezone.now() + GATHER)
            return
        title = f"{config.tenant.name}: {', '.join(section.heading for section in sections)}"
        call_error = channel.send(subscription, title, sections, config)
    if call_error:
        logger.warning("An alert for subscription %s did not get through: %s", subscription_id, call_error.message)
    if call_error is None or isinstance(call_error, Refused | Blocked):
        row.update(told=subscription.newest, trouble=call_error.message if call_error else "")
    else:
        asked_for = timedelta(seconds=min(call_error.retry_after, LONGEST_RETRY_AFTER))
        row.update(trouble=call_error.message, not_before=timezone.now() + max(asked_for, QUIET))
