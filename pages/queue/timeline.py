"""A proposal's audit events, as sentences."""

from dataclasses import dataclass
from datetime import datetime
from typing import cast

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from approvals.changes import Verb
from approvals.models import Proposal, State
from approvals.tenant_config import TenantConfig
from formats.messages import translated
from tenants.audit.audit_log import events_of

SENTENCES: dict[Verb, StrOrPromise] = {
    "submitted": _("{who} proposed it"),
    "approved": _("{who} approved"),
    "rejected": _("{who} rejected it"),
    "edited": _("{who} edited the terms"),
    "undone": _("{who} undid the approval"),
    "withdrawn": _("{who} withdrew it"),
    "orphaned": _("Withdrawn, because the proposal before it was not carried out"),
    "expired": _("Expired, because nobody decided"),
    "warned": _("A new warning came up"),
    "retargeted": _("Its target was changed, so earlier approvals are void"),
    "authority_lost": _("An approval is void, because its authority no longer stands"),
    "sent_back": _("Back in the queue, because it now needs more approvals"),
    "facts_changed": _("What was checked has changed, so it has to be approved afresh"),
    "sufficed": _("Its approvals are now enough"),  # Only version 0.1.0 wrote this event.
    "relaxed": _("It now needs fewer people, so it has to be approved afresh"),
    "restored": _("Put on hold, because Mehet was restored from a backup"),
    "released": _("{who} released it after the restore"),
    "checked": _("Checked"),
    "overdue": _("It became overdue"),
    "escalated": _("Escalated, because it is overdue"),
    "attempted": _("Attempt {attempt} started"),
    "postponed": _("The attempt did not get through"),
    "accepted": _("The target accepted it, and has yet to finish"),
    "executed": _("Carried out"),
    "found": _("Mehet asked the target, and found that it happened"),
    "executed_late": _("The target confirmed it late"),
    "confirmed": _("The target confirmed it"),
    "failed": _("Failed"),
    "unknown": _("The outcome is unknown"),
    "retried": _("{who} sent it back to the queue"),
    "resolved": _("{who} recorded it as {state}"),
    "supplemented": _("{who} added to the case"),
    "asked": _("{who} asked a question"),
    "answered": _("{who} answered"),
    "noted": _("{who} left a note"),
    "passed": _("{who} passed it to {team}"),
    "erased": _("Its personal data was erased"),
    "redacted": _("Another customer's data was erased from it"),
    "dismissed": _("{who} took it off “Needs attention”"),
}


@dataclass(frozen=True)
class Moment:
    at: datetime
    sentence: str
    note: str
    verb: str
    batch: str

    @property
    def is_remark(self) -> bool:
        return self.verb in ("noted", "passed")

    @property
    def is_shown_elsewhere(self) -> bool:
        return self.is_remark or self.verb in ("asked", "answered")


def timeline(proposal: Proposal, config: TenantConfig) -> list[Moment]:
    events = events_of(proposal).select_related("text")
    moments = []
    for event in events.order_by("id"):
        if sentence := SENTENCES.get(cast(Verb, event.action.removeprefix("proposal."))):
            text = event.text.content if hasattr(event, "text") else {}
            who = config.name_of(event.actor_id) if event.actor_id else text.get("by", "")
            who = config.acting_for(who, event.data.get("on_behalf_of"))
            said = str(sentence).format(**event.data | {"who": who, "state": State(event.data["state"]).label.lower()})
            said = str(_("%s, in Slack") % said) if event.data.get("via") == "slack" else said
            note = text.get("reason", "") if event.actor_id else translated(text.get("reason", ""), proposal.currency)
            verb = event.action.removeprefix("proposal.")
            moments.append(Moment(event.at, said, note, verb, event.data.get("batch", "")))
    return moments
