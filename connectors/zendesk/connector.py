"""Closes complaints in Zendesk.

Zendesk has no idempotency key for updates. So each attempt reads the ticket's stamp, looks for the
key in its audits, and only then writes, on condition that the stamp still stands.
"""

import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from connectors.base import Call, Connector, Session
from connectors.network.address_guard import ANY
from connectors.network.client import TrackedTransport
from connectors.network.exchange import exchange
from connectors.oauth import Grant
from connectors.outcomes import Ambiguous, Blocked, CallFailed, Done, NotTaken, Outcome, Refused, never_sent
from connectors.recipes import Recipe
from connectors.settings import ClientId, ClientSecret, Settings
from connectors.tool_results import definition, result_of
from connectors.zendesk.tickets import MARK, Ticket, is_by_chat, outcome_of_update
from formats.messages import Message

PAGE_SIZE, MOST_PAGES = 25, 80
_TICKET = {"tool": "get_ticket", "arguments": {"id": "payload.complaint_id", "since": "string(proposed_at)"}}

NUMBER = re.compile(r"#?([0-9]+)")
PLACEHOLDER = re.compile(r"\{[{%]")


def _moment(text: Any) -> datetime:
    with suppress(TypeError, ValueError):
        if (moment := datetime.fromisoformat(text)).tzinfo:
            return moment
    raise CallFailed(Blocked("bad_arguments", f"{text} is not a time with a zone, such as 2031-02-01T09:00:00Z."))


def _not_a_number(ticket_id: Any) -> Message:
    return Message("{id} is not the number of a Zendesk ticket.", id=ticket_id)


class Api:
    def __init__(self, transport: TrackedTransport, url: str) -> None:
        self.transport, self.url = transport, url.rstrip("/")

    async def request(self, method: str, path: str, **options: Any) -> Any:
        answer = await exchange(self.transport, method, self.url + path, {}, **options)
        if isinstance(answer, Done):
            return answer.result
        raise CallFailed(replace(answer, reply=None) if self.transport.sent else never_sent(answer))

    async def pages(self, path: str, **query: str) -> list[dict[str, Any]]:
        pages, query["page[size]"] = [], str(PAGE_SIZE)
        for _page in range(MOST_PAGES):
            pages.append(page := await self.request("GET", path, params=query))
            if not (page.get("meta") or {}).get(
                "has_more"
            ):  # An archived ticket's audits come at once, without `meta`.
                if page.get("next_page"):
                    break
                return pages
            query["page[after]"] = page["meta"]["after_cursor"]
        raise CallFailed(Blocked("too_long", Message("The ticket's history is too long to read.")))

    async def ticket(self, ticket_id: Any) -> Ticket:
        if not (found := NUMBER.fullmatch(str(ticket_id))):
            raise CallFailed(Blocked("bad_arguments", _not_a_number(ticket_id)))
        path = f"/api/v2/tickets/{found[1]}"
        # The stamp comes first, so that an update that the audits miss makes it stale.
        answer = await self.request("GET", path, params={"include": "users"})
        pages = await self.pages(f"{path}/audits", include="users")
        users = {user["id"]: user for each in (answer, *pages) for user in each.get("users", [])}
        conversation = await self.conversation(path) if is_by_chat(answer["ticket"]) else []
        return Ticket(
            path, answer["ticket"], users, [audit for page in pages for audit in page["audits"]], conversation
        )

    async def conversation(self, path: str) -> list[dict[str, Any]] | None:
        try:
            return [event for page in await self.pages(f"{path}/conversation_log") for event in page["events"]]
        except CallFailed as error:
            if isinstance(error.call_error, Refused | Blocked):  # Not every plan has this log.
                return None
            raise


async def _facts(api: Api, call: Call) -> Outcome:
    since = _moment(call.arguments.get("since", "1970-01-01T00:00:00Z"))
    ticket = await api.ticket(call.arguments.get("id"))
    facts = {name: ticket.fields.get(name) for name in ("id", "subject", "status", "priority", "tags")}
    facts |= {
        "requester": ticket.requester,
        "has_unread_chat": ticket.conversation is None,
        "messages": ticket.latest_messages(),
    }
    return Done(facts | {"customer_wrote_at": ticket.last_written_since(since)})


async def _solve(api: Api, call: Call) -> Outcome:
    api.transport.acts = lambda request: request.method == "PUT"
    ticket, reply = await api.ticket(call.arguments["id"]), call.arguments.get("reply")
    if earlier := ticket.update_under(call.key, with_reply=bool(reply)):
        return earlier
    if at := ticket.last_written_since(_moment(call.arguments["approved_at"])):
        return Blocked("customer_wrote", Message("The customer wrote at {time}, after the approval.", time=at))
    if ticket.fields["status"] == "closed":
        return (
            Blocked("closed", Message("The ticket is closed, so it takes no reply."))
            if reply
            else Done({"id": ticket.fields["id"]})
        )
    update = {
        "status": "solved",
        "comment": {"body": reply or call.arguments["resolution"], "public": bool(reply)},
        "metadata": {MARK: call.key},
        "safe_update": True,
        "updated_stamp": ticket.fields["updated_at"],
    }
    try:
        answer = await api.request("PUT", ticket.path, json={"ticket": update})
    except CallFailed as error:
        if error.call_error.status == 409:
            return NotTaken("ticket_changed", Message("The ticket changed just before the update."))
        if error.call_error.status == 429:
            # Zendesk kept nothing of it, so a later approval need not repeat this request, with its old time.
            return never_sent(error.call_error)
        raise
    if not (isinstance(answer, dict) and "ticket" in answer):
        return Ambiguous("cut_reply", Message("{name}'s answer could not be read.", name="Zendesk"))
    return outcome_of_update(answer["ticket"], answer.get("audit") or {}, with_reply=bool(reply))


async def _find(api: Api, call: Call) -> Outcome:
    api.transport.acts = lambda request: False
    ticket = await api.ticket(call.arguments["id"])
    return ticket.update_under(call.key, with_reply=bool(call.arguments.get("reply"))) or Blocked(
        "not_found", "The ticket has no such update."
    )


async def _who(api: Api, call: Call) -> Outcome:
    return Done(Message("It acts as {name}.", name=(await api.request("GET", "/api/v2/users/me"))["user"]["name"]))


class ZendeskSettings(Settings):
    client_id: ClientId = ""
    client_secret: ClientSecret = ""

    def grant(self, url: str) -> Grant:
        parameters = ("scope", "read tickets:write"), ("expires_in", "1800")
        return Grant(f"{url.rstrip('/')}/oauth/tokens", self.client_id, self.client_secret, "body", parameters)


class ZendeskConnector(Connector):
    label = "Zendesk"
    settings = ZendeskSettings
    own_read_tools = {
        "get_ticket": definition(
            "A ticket's status, and whether its requester has written since a time given in ISO 8601.",
            {"id": {"type": ["string", "integer"]}, "since": {"type": "string"}},
        )
    }
    can_look_up = is_always_idempotent = True
    recipes = {
        "complaint_closure": Recipe(
            tool="solve_ticket",
            route=("PUT", f"/api/v2/tickets/{ANY}"),
            arguments={
                "id": "payload.complaint_id",
                "resolution": "payload.resolution",
                "reply": "has(payload.reply) ? payload.reply : null",
                "approved_at": "string(approved_at)",
            },
            editable=["reply"],  # An update has one comment, so with a reply the resolution stays in Mehet.
            checks=[
                _TICKET
                | {
                    "holds": "facts.customer_wrote_at == null",
                    "ok": gettext_noop("No newer reply"),
                    "message": gettext_noop("The customer wrote again at {customer_wrote_at}"),
                    "show": ["subject", "status"],
                    "customer_name": "facts.requester",
                },
                _TICKET
                | {
                    "holds": '!(facts.status in ["solved", "closed"])',
                    "message": gettext_noop("The ticket is {status} already"),
                },
                _TICKET
                | {
                    "holds": "!facts.has_unread_chat",
                    "message": gettext_noop("The customer uses chat, and Mehet cannot see whether they wrote again"),
                },
            ],
        )
    }

    def validate_credentials(self, credentials: Mapping[str, str]) -> None:
        super().validate_credentials(credentials)
        for name in self.credential_names:
            if name not in credentials:
                raise ValidationError({name: _("Zendesk needs the id and the secret of an OAuth client.")})

    def carries_key(self, call: Call) -> bool:
        return True

    def objection_to(self, call: Call) -> str:
        if not NUMBER.fullmatch(call.arguments["id"]):
            return _not_a_number(call.arguments["id"])
        if PLACEHOLDER.search(call.arguments.get("reply") or call.arguments["resolution"]):
            return Message(
                "Zendesk would fill in what follows two braces, or a brace and a percent sign. Take those out."
            )
        return ""

    async def send(self, transport: TrackedTransport, call: Call) -> Outcome:
        if call.tool == "get_ticket":
            return await self._with_api(transport, call, _facts)
        if objection := self.objection_to(call):
            return Blocked("bad_arguments", objection)
        return await self._with_api(transport, call, _solve)

    def messages_in(self, facts: Any) -> list[dict[str, str]]:
        return list(facts["messages"])

    async def forward(self, transport: TrackedTransport, call: Call, session: Session | None) -> Outcome:
        """An agent that may read a ticket's status may not thereby read what was said."""
        outcome = await self.send(transport, call)
        if not isinstance(outcome, Done):
            return outcome
        return Done(result_of({name: value for name, value in outcome.result.items() if name != "messages"}))

    async def find(self, transport: TrackedTransport, call: Call) -> Outcome:
        return await self._with_api(transport, call, _find)

    async def probe(self, transport: TrackedTransport) -> Outcome:
        return await self._with_api(transport, Call(), _who)

    async def _with_api(
        self, transport: TrackedTransport, call: Call, use: Callable[[Api, Call], Awaitable[Outcome]]
    ) -> Outcome:
        return await use(Api(transport, self.connection.url), call)
