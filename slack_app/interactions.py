"""Handles a click or a submitted dialog, whichever way it came. The caller has made sure that Slack sent it."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Annotated, Any
from uuid import UUID

from django.core.cache import cache
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from pydantic import BaseModel, Field, ValidationError

from alerts.models import SlackApp, SlackMessage
from approvals import lifecycle
from approvals.errors import Invalid, Refusal
from approvals.lifecycle.preconditions import require_state, require_supervisor
from approvals.models import Proposal, State, Topic
from approvals.tenant_config import current_config
from formats.hidden_text import one_line
from formats.json_values import clean_text
from pages.queue.card import Card
from slack_app import blocks, cards, dialogs, linking, outbox, sender, web_api
from slack_app.blocks import Block
from tenants.audit.audit_log import digest
from tenants.memberships import inside
from tenants.models import Member

logger = logging.getLogger(__name__)

VIA = "slack"
REMEMBERED_SECONDS = 600  # Longer than a signature counts.
HEAD_START = timedelta(days=1)  # The card that someone is looking at is drawn before a burst's.

SlackId = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,30}$")]


class Named(BaseModel):
    id: SlackId
    team_id: SlackId | None = None
    username: str = ""
    name: str = ""
    domain: str = ""


class Action(BaseModel):
    action_id: str
    value: str = ""


class Posted(BaseModel):
    ts: SlackId


class View(BaseModel):
    callback_id: str = ""
    private_metadata: str = ""
    state: dict[str, dict[str, dict[str, dict[str, Any]]]] = {}


class Payload(BaseModel):
    type: str
    user: Named
    team: Named | None = None
    channel: Named | None = None
    message: Posted | None = None
    trigger_id: str = ""
    actions: list[Action] = []
    view: View | None = None

    @property
    def slack_user(self) -> linking.SlackUser:
        workspace = self.user.team_id or (self.team.id if self.team else "")
        place = self.team.domain if self.team and self.team.id == workspace else ""
        name = one_line(clean_text(f"@{self.user.username or self.user.name or self.user.id}"))[:80]
        return linking.SlackUser(workspace, self.user.id, f"{name} ({one_line(clean_text(place))[:80] or workspace})")


@lru_cache(maxsize=256)
def _afterwards(tenant_id: int) -> ThreadPoolExecutor:
    """Slack wants its acknowledgement within three seconds, so nothing that calls Slack is waited for."""
    return ThreadPoolExecutor(4, thread_name_prefix="slack")


def _reference(text: str) -> tuple[UUID, int, datetime | None]:
    """Raises ValueError."""
    proposal_id, version, *shown = text.split(":")
    return UUID(proposal_id), int(version), datetime.fromtimestamp(int(shown[0]) / 1000, UTC) if shown else None


class Interaction:
    def __init__(self, app: SlackApp, payload: Payload, member: Member | None) -> None:
        self.app, self.payload, self.member = app, payload, member
        self.config = current_config(app.tenant_id)

    def _later(self, *calls: tuple[str, dict[str, Any]]) -> None:
        """Makes the first of the calls that works."""
        tenant_id = self.app.tenant_id

        def call() -> None:
            for method, arguments in calls:
                try:
                    web_api.call(self.app, method, **arguments)
                    return
                except Exception as error:
                    logger.warning("Slack did not take %s for tenant %s: %s", method, tenant_id, error)

        _afterwards(tenant_id).submit(call)

    def _open(self, view: Block) -> None:
        self._later(("views_open", {"trigger_id": self.payload.trigger_id, "view": view}))

    def _tell(self, words: object, link: Block | None = None) -> Block | None:
        """Only this user sees it."""
        view = dialogs.notice(words, link)
        if self.payload.type == "view_submission":
            return {"response_action": "update", "view": view}
        if self.payload.channel is None:
            self._open(view)
            return None
        said = {"channel": self.payload.channel.id, "user": self.payload.user.id, "text": blocks.harmless(words)}
        # Someone who only looks into a channel can be sent no message there.
        in_a_dialog = "views_open", {"trigger_id": self.payload.trigger_id, "view": view}
        self._later(("chat_postEphemeral", said | {"blocks": view["blocks"]}), in_a_dialog)
        return None

    def handle(self) -> Block | None:
        payload = self.payload
        if self.member is None:
            said = _("That did not count. First link this Slack account to Mehet. The link works for %d minutes.")
            url = linking.offer(self.app, payload.slack_user)
            return self._tell(said % linking.VALID_MINUTES, blocks.link(url, _("Link my account")))
        member = self.member
        if payload.type == "view_submission" and payload.view:
            view = payload.view
            return self._decide(member, view.private_metadata, lambda *given: self._submit(view, *given))
        if payload.actions and (action := payload.actions[0]).action_id != "link":
            return self._decide(member, action.value, lambda *given: self._click(action.action_id, *given))
        return self._tell(_("This Slack account is linked to %s. Your clicks count.") % member.name)

    def _decide(
        self, member: Member, reference: str, act: Callable[[Card, int, datetime | None], Block | None]
    ) -> Block | None:
        try:
            proposal_id, version, shown_at = _reference(reference)
            proposal = Proposal.objects.get(pk=proposal_id)
        except (ValueError, OverflowError, Proposal.DoesNotExist):
            return self._tell(_("There is no such proposal."))
        try:
            return act(Card(proposal, member, self.config), version, shown_at)
        except Refusal as refusal:
            return self._tell(refusal)
        finally:
            self._redraw(proposal)

    def _click(self, action: str, card: Card, version: int, shown_at: datetime | None) -> None:
        proposal, member = card.proposal, card.member
        if action == "undo":
            lifecycle.undo(member, proposal.pk, version=version, via=VIA)
        elif action == "reject":
            require_supervisor(member)
            require_state(proposal, self.config, version, State.PENDING)
            self._open(dialogs.reject(card, version))
        elif action == "approve" and member.pk in card.authority.approvers and version == proposal.version:
            return  # The second click of a double click.
        elif action == "approve" and not (card.is_pending and cards.needs_review(card)):
            lifecycle.approve(member, proposal.pk, version=version, via=VIA)
        elif action in ("approve", "review"):  # The card in Slack may be older than the reason for a review.
            require_state(proposal, self.config, proposal.version, State.PENDING)
            self._open(dialogs.review(card))

    def _submit(self, view: View, card: Card, version: int, shown_at: datetime | None) -> Block | None:
        if view.callback_id == "approve":
            lifecycle.approve(card.member, card.proposal.pk, version=version, shown_at=shown_at, via=VIA)
        elif view.callback_id == "reject":
            values = {name: field.get(name, {}) for name, field in view.state.get("values", {}).items()}
            pick = (values.get("pick", {}).get("selected_option") or {}).get("value")
            picked = [each for each in card.kind.reject_reasons if dialogs.pick_of(each) == pick][:1]
            reason = ": ".join(filter(None, [*picked, str(values.get("reason", {}).get("value") or "").strip()]))
            try:
                lifecycle.reject(card.member, card.proposal.pk, version=version, reason=reason, via=VIA)
            except Invalid as refusal:  # The dialog stays open, with what was typed.
                return {"response_action": "errors", "errors": {"reason": refusal.errors[0][1]}}
        return None

    def _adopt(self, proposal: Proposal, channel: str, ts: str) -> None:
        """A post whose answer was lost, or one from after a restored backup, is known only by a click on it."""
        if not SlackMessage.objects.filter(proposal=proposal, channel=channel, ts=ts).exists():
            own = {"occasion": f"{channel} {ts}", "channel": channel, "ts": ts, "language": self.config.tenant.language}
            copy = SlackMessage(tenant_id=proposal.tenant_id, app=self.app, proposal=proposal, topic=Topic.NEW, **own)
            SlackMessage.objects.bulk_create([copy], ignore_conflicts=True)

    def _redraw(self, proposal: Proposal) -> None:
        channel, posted = self.payload.channel, self.payload.message
        if channel and posted:
            self._adopt(proposal, channel.id, posted.ts)
        outbox.redraw([proposal.pk], timezone.now() - HEAD_START)
        sender.dispatch(proposal.tenant_id)


def handle(app: SlackApp, sent: Any) -> Block | None:
    """Returns what to acknowledge it with."""
    try:
        payload = Payload.model_validate(sent)
    except ValidationError:
        return None
    if payload.type not in ("block_actions", "view_submission", "shortcut"):
        return None
    if not cache.add(f"slack-{digest([app.pk, sent])}", True, REMEMBERED_SECONDS):  # Another process has it.
        return None
    with inside(app.tenant):
        member = linking.member_of(payload.slack_user, app.tenant)
        with translation.override((member.user.language if member else "") or app.tenant.language):
            return Interaction(app, payload, member).handle()
