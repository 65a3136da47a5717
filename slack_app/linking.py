"""Ties a Slack user to a member. Slack proves the one, by a private link, and a session of Mehet the other."""

import secrets
from dataclasses import asdict, dataclass

from django.conf import settings
from django.core.cache import cache
from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest
from django.urls import reverse

from alerts.models import SlackApp, SlackLink
from approvals.models import AlertChannel
from tenants.audit import audit_log
from tenants.configuration import reconfiguring
from tenants.models import Member, Tenant

VALID_MINUTES = 15


@dataclass(frozen=True)
class SlackUser:
    workspace_id: str
    slack_user_id: str
    name: str


def _key(app: SlackApp, token: str) -> str:
    return f"slack-link-{audit_log.digest([app.pk, app.encrypted_credentials, token])}"


def member_of(user: SlackUser, tenant: Tenant) -> Member | None:
    links = SlackLink.objects.filter(workspace_id=user.workspace_id, slack_user_id=user.slack_user_id)
    link = links.select_related("member__user", "member__tenant").first()
    return link.member if link and link.stands(tenant) else None


def offer(app: SlackApp, user: SlackUser) -> str:
    cache.set(_key(app, token := secrets.token_urlsafe(32)), asdict(user), VALID_MINUTES * 60)
    return settings.BASE_URL + reverse("link_slack", args=[app.tenant.slug, token])


def offered(app: SlackApp, token: str) -> SlackUser | None:
    return SlackUser(**found) if (found := cache.get(_key(app, token))) else None


def link(request: HttpRequest, member: Member, app: SlackApp, token: str) -> SlackLink | None:
    """None if the link has expired or was used."""
    with reconfiguring(member.tenant_id):  # Only for its lock.
        if (user := offered(app, token)) is None or not cache.delete(_key(app, token)):
            return None
        same_user = Q(workspace_id=user.workspace_id, slack_user_id=user.slack_user_id)
        # Where a channel gets the cards, the same again as direct messages would be noise.
        wants_cards = not AlertChannel.objects.exclude(channel="").exists()
        for earlier in SlackLink.objects.filter(same_user | Q(member=member)):
            wants_cards = earlier.wants_cards if earlier.member_id == member.pk else wants_cards
            unlink(earlier, actor=member)
        values = asdict(user) | SlackLink.from_session(request, member)
        row = SlackLink.objects.create(app=app, member=member, wants_cards=wants_cards, **values)
        _record(row, "slack_linked", member)
    return row


def unlink(row: SlackLink, *, actor: Member | None, by: str = "") -> None:
    with transaction.atomic():
        if SlackLink.objects.filter(pk=row.pk).delete()[0]:
            _record(row, "slack_unlinked", actor, by)


def _record(row: SlackLink, verb: str, actor: Member | None, by: str = "") -> None:
    text = {"by": by or (actor.handle if actor else ""), "name": str(row.member), "slack_user": row.name}
    data = {"workspace": row.workspace_id, "slack_user": row.slack_user_id}
    audit_log.record(row.member, verb, tenant_id=row.tenant_id, actor=actor, data=data, text=text)
