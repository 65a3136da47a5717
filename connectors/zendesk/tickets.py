"""What a Zendesk ticket's history says: whether the customer wrote, and what came of Mehet's own update."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from connectors.outcomes import Done, Indeterminate, Outcome
from formats.messages import Message

MARK = "mehet_key"
CLOSED = ("solved", "closed")
MOST_SHOWN, LONGEST_SHOWN = 5, 2000
SYSTEM = -1  # The author of a chat's transcript.
CHAT_CHANNELS = {"chat", "chat_transcript", "native_messaging", "messaging", "whatsapp", "facebook", "instagram_dm"}
MESSAGES = ("Comment", "VoiceComment", "FacebookComment", "Tweet", "SMS")


def is_by_chat(fields: dict[str, Any]) -> bool:
    """Such a ticket's messages reach its audits only once the conversation has ended."""
    return bool(fields.get("from_messaging_channel")) or (fields.get("via") or {}).get("channel") in CHAT_CHANNELS


@dataclass(frozen=True)
class Ticket:
    path: str
    fields: dict[str, Any]
    users: dict[int, dict[str, Any]]
    audits: list[dict[str, Any]]
    conversation: list[dict[str, Any]] | None  # The live messages of a chat. None if they could not be read.

    @property
    def requester(self) -> str | None:
        return self.users.get(self.fields["requester_id"], {}).get("name")

    def _is_the_customers(self, event: dict[str, Any], author: int | None) -> bool:
        # A transcript does not say when its last message was written, so it counts only where the log was not read.
        if event["type"].startswith("Chat") or (
            author == SYSTEM and event["type"] in MESSAGES and is_by_chat(self.fields)
        ):
            return not self.conversation
        if event["type"] not in MESSAGES:
            return False
        if author == self.fields["requester_id"]:
            return True
        # The collaborators include colleagues who follow the ticket. And Zendesk may make an end user's mail private.
        if role := self.users.get(author or 0, {}).get("role"):
            return bool(role == "end-user")
        in_copy = {*(self.fields.get("collaborator_ids") or [])} - {*(self.fields.get("follower_ids") or [])}
        return author in in_copy and event.get("public", True)

    def _times_of_the_customers_messages(self) -> Iterator[str]:
        for audit in self.audits:
            if any(
                self._is_the_customers(each, each.get("author_id", audit.get("author_id"))) for each in audit["events"]
            ):
                yield audit["created_at"]
        for event in self.conversation or []:
            if event["author"].get("type") == "user":
                yield event["created_at"]

    def last_written_since(self, since: datetime) -> str | None:
        """When the customer, or someone in copy, last wrote. Zendesk's times are whole seconds."""
        last = max(self._times_of_the_customers_messages(), key=datetime.fromisoformat, default=None)
        return last if last and datetime.fromisoformat(last) >= since.replace(microsecond=0) else None

    def latest_messages(self) -> list[dict[str, str]]:
        """What the customer wrote, and what they were sent. Internal notes stay in Zendesk."""
        messages = []
        for audit in self.audits:
            for event in (each for each in audit["events"] if each["type"] in MESSAGES):
                is_theirs = self._is_the_customers(event, event.get("author_id", audit.get("author_id")))
                if is_theirs or event.get("public", True):
                    text = event.get("plain_body") or event.get("body") or ""
                    messages.append(("customer" if is_theirs else "staff", text, audit["created_at"]))
        for event in self.conversation or []:
            if event.get("type") != "Comment" and (text := (event.get("content") or {}).get("text")):
                messages.append(
                    ("customer" if event["author"].get("type") == "user" else "staff", text, event["created_at"])
                )
        messages.sort(key=lambda message: datetime.fromisoformat(message[2]))
        return [
            {"from": speaker, "text": text if len(text) <= LONGEST_SHOWN else text[:LONGEST_SHOWN] + "…", "at": at}
            for speaker, text, at in messages[-MOST_SHOWN:]
        ]

    def update_under(self, key: str, *, with_reply: bool) -> Outcome | None:
        marked = [each for each in self.audits if ((each.get("metadata") or {}).get("custom") or {}).get(MARK) == key]
        return outcome_of_update(self.fields, marked[0], with_reply=with_reply) if marked else None


def outcome_of_update(fields: dict[str, Any], audit: dict[str, Any], *, with_reply: bool) -> Outcome:
    """Zendesk answers 200 even where a trigger has reopened the ticket, or the comment was made private."""
    events = audit.get("events") or []
    # The customer may have reopened it since, which does not undo the closure.
    statuses = [each.get("value") for each in events if each["type"] == "Change" and each.get("field_name") == "status"]
    if fields.get("status") not in CLOSED and not (statuses and statuses[-1] in CLOSED):
        message = Message("Zendesk took the update, but the ticket is {status}.", status=fields.get("status"))
        return Indeterminate("not_closed", message)
    if with_reply and any(each["type"] == "Comment" and each.get("public") is False for each in events):
        return Indeterminate(
            "reply_private", Message("Zendesk kept the reply as an internal note, so the customer did not get it.")
        )
    return Done({"id": fields["id"], "audit_id": audit.get("id")})
