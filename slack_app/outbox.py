"""Notes which Slack messages have to be posted or drawn again. It calls nobody."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Case, DateTimeField, F, Value, When
from django.db.models.functions import Least
from django.utils import timezone

from alerts.models import SlackApp, SlackLink, SlackMessage
from alerts.summary import ACTIONS, is_for, members_of
from approvals.models import AlertChannel, Proposal, Subscription, Topic
from approvals.tenant_config import TenantConfig, current_config
from tenants.models import AuditEvent

TOPICS = {action: topic for topic, actions in ACTIONS.items() for action in actions}

RETURNS = ("proposal.retried", "proposal.sent_back", "proposal.facts_changed")

Destination = tuple[str, set[int], list[str], dict[str, Any]]  # Its name, its people, its topics and its columns.


def _destinations(config: TenantConfig) -> Iterator[Destination]:
    for row in AlertChannel.objects.exclude(channel=""):
        yield row.channel, members_of(row, config), row.topics, {"channel": row.channel, "language": row.language}
    chosen = dict(Subscription.objects.exclude(member=None).values_list("member", "topics"))
    for link in SlackLink.objects.filter(wants_cards=True, member__in=config.supervisors).select_related(
        "member__user"
    ):
        columns = {"member_id": link.member_id, "language": link.member.user.language or config.tenant.language}
        yield f"member-{link.member_id}", {link.member_id}, chosen.get(link.member_id, Topic.values), columns


def redraw(proposal_ids: Any, at: datetime) -> None:
    """Each keeps its place in line. Its time always changes, which tells a sender at work on it that it is not done."""
    earlier = Least(F("due_at") - timedelta(microseconds=1), at)
    due_at = Case(When(due_at=None, then=Value(at)), default=earlier, output_field=DateTimeField())
    SlackMessage.objects.filter(proposal__in=proposal_ids).update(due_at=due_at)


def note_events(tenant_id: int, event_ids: list[int], **kwargs: Any) -> None:
    if (app := SlackApp.objects.first()) is None:
        return
    events = list(
        AuditEvent.objects.filter(pk__in=event_ids, object_type="proposal").values_list("pk", "action", "object_id")
    )
    now, config = timezone.now(), current_config(tenant_id)
    redraw({proposal_id for _pk, _action, proposal_id in events}, now)
    telling = [event for event in events if event[1] in TOPICS]
    rows = Proposal.objects.filter(pk__in={event[2] for event in telling}).only("state", "audience", "needs_attention")
    proposals, new = {str(row.pk): row for row in rows}, []
    for name, member_ids, topics, columns in _destinations(config) if telling else ():
        for pk, action, proposal_id in telling:
            if (topic := TOPICS[action]) in topics and is_for(proposals[proposal_id], topic, member_ids):
                # The old card may be days up the channel, and changing it notifies nobody.
                is_news = topic == Topic.ATTENTION or action in RETURNS
                occasion = f"{name} {topic} {pk if is_news else ''}".strip()
                own = {"proposal_id": proposal_id, "occasion": occasion, "topic": topic, **columns}
                new.append(SlackMessage(tenant_id=tenant_id, app=app, due_at=now, **own))
    SlackMessage.objects.bulk_create(new, ignore_conflicts=True)
