"""What has happened since someone was last told, and is still for them to act on."""

import re
from dataclasses import dataclass

from django.conf import settings
from django.utils.translation import ngettext

from approvals.audiences import EVERYONE, audience_mark
from approvals.models import AlertChannel, Proposal, State, Subscription, Topic
from approvals.tenant_config import TenantConfig
from tenants.models import AuditEvent, Seal

ENTERING = ("submitted", "retried", "sent_back", "facts_changed", "undone", "passed")
NEEDING_ANOTHER_LOOK = ("warned", "retargeted", "relaxed", "released", "authority_lost", "edited")
# The most pressing comes first, and a proposal is listed once.
ACTIONS = {
    Topic.ATTENTION: ["proposal.failed", "proposal.unknown", "proposal.executed_late"],
    Topic.OVERDUE: ["proposal.overdue", "proposal.escalated"],
    Topic.NEW: [f"proposal.{verb}" for verb in (*ENTERING, *NEEDING_ANOTHER_LOOK)],
}
MOST_READ = 5000
MOST_LISTED = 6  # For each topic.
LONGEST_LINE = 300


@dataclass(frozen=True)
class Section:
    heading: str
    items: list[tuple[str, str]]  # A line and its link.
    rest: str  # The link to the whole list, where not all are listed.
    list_path: str


def defanged(text: str) -> str:
    """Mail and chat programs turn whatever looks like an address into a link."""
    return re.sub(r"://|@|[.。．｡](?=[^\W\d])|(?<=\d)\.(?=\d+\.\d)", lambda found: f"[{found[0]}]", text)


def _line(proposal: Proposal, config: TenantConfig) -> str:
    return defanged(config.line_of(proposal).sentence)[:LONGEST_LINE]


def _heading(topic: Topic, count: int) -> str:
    return {
        Topic.ATTENTION: ngettext("%d action needs attention", "%d actions need attention", count),
        Topic.OVERDUE: ngettext("%d proposal is overdue", "%d proposals are overdue", count),
        Topic.NEW: ngettext("%d new proposal", "%d new proposals", count),
    }[topic] % count


def is_for(proposal: Proposal, topic: Topic, member_ids: set[int]) -> bool:
    if topic == Topic.ATTENTION:
        return proposal.needs_attention and bool(member_ids)
    is_shown = (proposal.audience == EVERYONE or audience_mark(pk) in proposal.audience for pk in member_ids)
    return proposal.state == State.PENDING and any(is_shown)


def members_of(channel: AlertChannel, config: TenantConfig) -> set[int]:
    return {pk for pk in config.supervisors if channel.team_id in (None, *config.teams_of(pk))}


def _listeners(subscription: Subscription, config: TenantConfig) -> tuple[set[int], list[str]]:
    if (channel := subscription.channel) is None:
        return config.supervisors.keys() & {subscription.member_id}, subscription.topics
    return members_of(channel, config), channel.topics


def sections_for(subscription: Subscription, config: TenantConfig) -> list[Section]:
    member_ids, topics = _listeners(subscription, config)
    seals = Seal.objects.filter(number__gt=subscription.told, number__lte=subscription.newest)
    events = AuditEvent.objects.filter(id__in=seals.values("event_id")).order_by("-id")
    queue, sections = config.tenant.get_absolute_url(), []
    listed: set[str] = set()
    for topic in (topic for topic in ACTIONS if topic in topics):
        ids = set(events.filter(action__in=ACTIONS[topic]).values_list("object_id", flat=True)[:MOST_READ]) - listed
        still = {"needs_attention": True} if topic == Topic.ATTENTION else {"state": State.PENDING}
        rows = (
            Proposal.objects.filter(pk__in=ids, **still).order_by("due_at").only("state", "audience", "needs_attention")
        )
        if found := [row.pk for row in rows if is_for(row, topic, member_ids)]:
            shown = Proposal.objects.filter(pk__in=found[:MOST_LISTED]).order_by("due_at")
            items = [(_line(row, config), settings.BASE_URL + config.path_of(row)) for row in shown]
            whole = queue + ("attention/" if topic == Topic.ATTENTION else "")
            sections.append(
                Section(
                    _heading(topic, len(found)), items, settings.BASE_URL + whole if found[MOST_LISTED:] else "", whole
                )
            )
            listed |= set(map(str, found))
    return sections
