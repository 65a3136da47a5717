"""Posts and updates a tenant's cards, one at a time and within Slack's rate limits. It never sleeps."""

import logging
import time
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone, translation

from alerts.models import AlertPreferences, SlackApp, SlackLink, SlackMessage, SlackStatus
from alerts.summary import is_for
from approvals.models import AlertChannel, Topic
from approvals.tenant_config import TenantConfig, current_config
from infra.db.errors import DATABASE_DOWN
from infra.jobs.enqueue import enqueue
from infra.jobs.lease import Lease, due
from pages.queue.card import Card
from slack_app import cards, web_api
from slack_app.web_api import SlackError
from tenants.audit.audit_log import digest
from tenants.memberships import inside

logger = logging.getLogger(__name__)

SEND = "slack.send"
LEASE = timedelta(seconds=60)
WORK_SECONDS = 20
UPDATES = "updates"
# Slack takes about one post a second in each channel, and 50 updates a minute.
SECONDS_BETWEEN_POSTS, SECONDS_BETWEEN_UPDATES = 1.05, 1.2
SECONDS_AFTER_A_FAILURE, LONGEST_RETRY_AFTER = 30, 3600


def resume(instance: SlackApp, **kwargs: Any) -> None:
    """After an admin has saved or tested the app."""
    status = SlackStatus.of_all_tenants()
    status.get_or_create(app=instance, tenant_id=instance.tenant_id)
    status.filter(app=instance, not_before=None).update(not_before=timezone.now(), trouble="")
    refused = SlackMessage.of_all_tenants().filter(app=instance, shown="").exclude(ts="")
    refused.update(due_at=timezone.now())


def stop_all(why: str) -> None:
    """Closes the sockets too. Each tenant's admin resumes."""
    SlackStatus.of_all_tenants().update(not_before=None, trouble=why)


def dispatch(tenant_id: int) -> None:
    enqueue(SEND, tenant_id, queue="chat")


def dispatch_due() -> None:
    waiting = due(SlackMessage.of_all_tenants().filter(app=OuterRef("app")))
    for tenant_id in (
        due(SlackStatus.of_all_tenants(), "not_before").filter(Exists(waiting)).values_list("tenant", flat=True)
    ):
        dispatch(tenant_id)


def _redraw_at(card: Card) -> datetime | None:
    """A check that passes, and a pause that ends, change the card without an audit event."""
    proposal = card.proposal
    if card.is_pending and proposal.checks_digest and (proposal.checked_at is None or card.awaits_checks):
        return timezone.now() + timedelta(seconds=60 if proposal.unreachable_since else 2)
    is_waiting = not proposal.is_settled and (proposal.is_stuck or card.config.is_paused_or_suspended(proposal))
    return timezone.now() + timedelta(minutes=5) if is_waiting else None


def _put_off(message: SlackMessage, *, seconds: float, **values: Any) -> None:
    Lease(message).update(due_at=timezone.now() + timedelta(seconds=seconds), **values)


class Sender:
    def __init__(self, status: SlackStatus, config: TenantConfig) -> None:
        self.app, self.config = status.app, config
        self.rests: dict[str, float] = {name: until for name, until in status.rests.items() if until > time.time()}
        self.trouble, self.limit = status.trouble, ""

    def next_message(self) -> SlackMessage | None:
        """Updates come first, since a card that lags has buttons that no longer work."""
        resting = {name for name, until in self.rests.items() if until > time.time()}
        waiting = due(SlackMessage.objects.select_related("proposal"))
        if UPDATES not in resting and (message := waiting.exclude(ts="").first()):
            return message
        members = [int(name) for name in resting if name.isdigit()]
        return waiting.filter(ts="").exclude(Q(channel__in=resting) | Q(member__in=members)).first()

    def send(self, message: SlackMessage) -> None:
        lease = Lease(message)
        with translation.override(message.language):
            card = cards.shared_card(message.proposal, self.config)
            content = cards.message_of(card)
        if not message.ts and not self._post(message, content):
            return
        if message.shown != digest(content):
            self._call(UPDATES, "chat_update", channel=message.channel, ts=message.ts, **content)
        lease.row.update(shown=digest(content))
        if lease.update(due_at=_redraw_at(card)) and message.proposal.erased_at:
            message.delete()

    def _post(self, message: SlackMessage, content: dict[str, Any]) -> bool:
        if (channel := self._channel_for(message)) is None:
            message.delete()
            return False
        member = self.config.members.get(message.member_id or 0)
        if member and (quiet_ends_at := AlertPreferences.of(member).quiet_ends_at(self.config.tenant.timezone)):
            Lease(message).update(due_at=quiet_ends_at)
            return False
        limit = str(message.member_id or channel)
        if member:
            channel = self._call(limit, "conversations_open", users=channel)["channel"]["id"]
        posted = self._call(
            limit, "chat_postMessage", channel=channel, unfurl_links=False, unfurl_media=False, **content
        )
        message.channel, message.ts, message.shown = posted["channel"], posted["ts"], digest(content)
        Lease(message).row.update(channel=message.channel, ts=message.ts, shown=message.shown)
        return True

    def _channel_for(self, message: SlackMessage) -> str | None:
        """None if it is no longer wanted: someone has decided meanwhile, or its destination is gone."""
        people = (
            self.config.supervisors.keys() & {message.member_id} if message.member_id else {*self.config.supervisors}
        )
        if not is_for(message.proposal, Topic(message.topic), {pk for pk in people if pk}):
            return None
        if message.member_id is None:
            return message.channel if AlertChannel.objects.filter(channel=message.channel).exists() else None
        link = SlackLink.objects.filter(member=message.member_id, wants_cards=True).first()
        return link.slack_user_id if link and link.stands(self.config.tenant) else None

    def _call(self, limit: str, method: str, **arguments: Any) -> dict[str, Any]:
        self.limit = limit
        try:
            return web_api.call(self.app, method, **arguments)
        finally:
            self.rests[limit] = time.time() + (SECONDS_BETWEEN_UPDATES if limit == UPDATES else SECONDS_BETWEEN_POSTS)

    def work(self) -> datetime | None:
        """Returns when it may go on, or None if not until an admin has mended the app."""
        ends_at = time.monotonic() + WORK_SECONDS
        while time.monotonic() < ends_at and (message := self.next_message()):
            try:
                self.send(message)
            except SlackError as error:
                logger.warning("Slack did not take a card of tenant %s: %s", self.app.tenant_id, error.code)
                pause = min(error.retry_after, LONGEST_RETRY_AFTER) or SECONDS_AFTER_A_FAILURE
                if error.code in ("ratelimited", "rate_limited"):
                    self.rests[self.limit] = time.time() + pause
                    continue
                self.note_trouble(error.code)
                if error.is_of_the_app:
                    return None
                if error.is_passing:
                    _put_off(message, seconds=2 * pause)  # Others go first next time, in case it is this one.
                    return timezone.now() + timedelta(seconds=pause)
                self._give_up(message, error)
            except DATABASE_DOWN:
                raise
            except Exception:
                logger.exception("A card of proposal %s could not be drawn", message.proposal_id)
                _put_off(message, seconds=LONGEST_RETRY_AFTER)
        return timezone.now()

    def note_trouble(self, what: str) -> None:
        self.trouble = f"{timezone.localtime():%Y-%m-%d %H:%M} {what}"

    def _give_up(self, message: SlackMessage, error: SlackError) -> None:
        """One that is in Slack is retried at its proposal's next event, and when an admin saves or tests the app."""
        self.note_trouble(f"{message.channel or self.config.name_of(message.member_id or 0)}: {error.code}")
        if message.ts and error.code != "message_not_found":
            Lease(message).update(due_at=None, shown="")
        else:
            message.delete()


def send_due(tenant_id: int) -> None:
    status = due(SlackStatus.objects.select_related("app"), "not_before").first()
    if status is None or not (lease := Lease(status, "not_before")).take(LEASE):
        return
    config = current_config(tenant_id)
    with inside(config.tenant):
        sender = Sender(status, config)
        lease.update(not_before=sender.work(), rests=sender.rests, trouble=sender.trouble)
