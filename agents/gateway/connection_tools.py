"""The tools of a connection: relayed at once, or held for approval."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import uuid4

from django.utils.functional import cached_property
from django.utils.translation import gettext as _

from agents.gateway.offers import AWAITS_A_PERSON, Answer, Local, Offer, Request, require_fit
from agents.gateway.schemas import for_providers, listed_name, why_not_listed
from agents.models import Span
from approvals import lifecycle
from approvals.errors import Invalid
from approvals.kinds.tool_call import TOOL_CALL
from approvals.models import Kind
from approvals.tenant_config import TenantConfig, current_config
from connectors.base import Call, Session
from connectors.outcomes import Ambiguous, CallError, Done, Refused
from connectors.tool_results import (
    FAULT,
    SESSION_LOST,
    TOO_DEEP,
    TOO_LARGE,
    UNREADABLE,
    Definition,
)
from formats.json_schema import BrokenSchema, Validator
from tenants.audit.audit_log import digest
from tenants.configuration import reconfiguring
from tenants.models import Connection, Tool

CANNOT_BE_PASSED_ON = {
    TOO_LARGE: "is larger than 1 MiB",
    TOO_DEEP: "is nested too deeply",
    UNREADABLE: "is not in a form that can be read",
}
SMALL_LENGTH = 5000  # Checking more on the event loop would hold up other requests.


class ConnectionTool(Offer):
    def __init__(self, tool: Tool) -> None:
        self.tool, self.name = tool, str(tool)

    @property
    def connection(self) -> Connection:
        return self.tool.connection

    @cached_property
    def validator(self) -> Validator:
        if FAULT in self.tool.accepted:
            raise BrokenSchema(self.tool.accepted[FAULT])
        return Validator(self.tool.accepted["inputSchema"])

    @cached_property
    def why_not_listed(self) -> str:
        try:
            return why_not_listed(self.tool.accepted["inputSchema"]) if self.validator else ""
        except BrokenSchema as error:
            return _("This is not a valid JSON Schema: %s") % error

    def check(self, arguments: dict[str, Any]) -> None:
        require_fit(self.validator, arguments)

    def _described(self, *kept: str) -> Definition:
        accepted = self.tool.accepted
        described = {name: accepted[name] for name in ("title", *kept) if name in accepted}
        return described | {"inputSchema": for_providers(accepted["inputSchema"])}


class Held(ConnectionTool, Local):
    @property
    def definition(self) -> Definition:
        description = f"{self.tool.accepted.get('description', '')}\n\n{AWAITS_A_PERSON}".strip()
        return self._described() | {"description": description, "annotations": {"readOnlyHint": False}}

    def _kind(self, config: TenantConfig) -> tuple[Kind, TenantConfig]:
        for kind in config.kinds.values():
            if kind.is_tool_call and kind.connection_id == self.connection.pk:
                return kind, config
        with reconfiguring(config.tenant.pk):
            Kind.objects.get_or_create(
                tenant=config.tenant, name=TOOL_CALL, connection=self.connection, is_active=False
            )
        return self._kind(current_config(config.tenant.pk))

    def answer(self, request: Request) -> Answer:
        kind, config = self._kind(request.config)
        payload = {"connection": self.connection.name, "tool": self.tool.name, "arguments": request.arguments}
        submission = lifecycle.Submission(
            payload,
            conversation=request.conversation,
            idempotency_key=request.key,
            key_may_recur=request.key_may_recur,
            traceparent=str(request.context),
        )
        return Answer.of(lifecycle.submit(request.agent, config, kind, submission)[0], config)


class Relayed(ConnectionTool):
    """A read, or a write that needs nobody's approval."""

    def __init__(self, tool: Tool, *, is_read: bool) -> None:
        super().__init__(tool)
        self.is_read = is_read

    @property
    def definition(self) -> Definition:
        described = self._described("description") | {"annotations": {"readOnlyHint": self.is_read}}
        output = self.tool.accepted.get("outputSchema", {})
        # Clients of the older revisions refuse the whole list over an output that is not an object.
        is_plain = (
            output.get("type") == "object" and bool not in map(type, output.get("properties", {}).values())
            if self.output_validator
            else False
        )
        return described | ({"outputSchema": output} if is_plain else {})

    @cached_property
    def output_validator(self) -> Validator | None:
        """A schema that is not valid promises nothing, and is no reason to keep a result from the agent."""
        with suppress(KeyError, BrokenSchema):
            return Validator(self.tool.accepted["outputSchema"])
        return None

    async def forward(self, request: Request, session: Session | None) -> Answer:
        # Some models give every tool call the same id, so the key also covers what is written.
        write = digest([request.key or uuid4().hex, self.name, request.arguments])[:32]
        key = "" if self.is_read else f"agent-{request.agent.pk}-{write}"
        call = Call(key=key, tool=self.tool.name, arguments=request.arguments, traceparent=str(request.context))
        answer = await self.relay(call, session)
        return await self.relay(call, session) if self.is_read and answer.code == "bad_output" else answer

    async def relay(self, call: Call, session: Session | None = None) -> Answer:
        outcome = await self.connection.connector.relay(call, session)
        if not isinstance(outcome, Done):
            return self.answer_to_error(outcome)
        if outcome.result.get("isError"):
            return Answer(outcome.result, Span.Status.ERROR, "tool_error")
        try:
            await self._check_output(outcome.result.get("structuredContent"))
        except Invalid as error:
            advice = "Go on without it." if self.is_read else "The action was carried out, so do not repeat it."
            return Answer.error("bad_output", f"The answer of {self.name} broke its schema. {advice}", str(error))
        return Answer(outcome.result)

    async def _check_output(self, content: Any) -> None:
        if self.output_validator and len(str(content)) > SMALL_LENGTH:
            await asyncio.to_thread(require_fit, self.output_validator, content)
        elif self.output_validator:
            require_fit(self.output_validator, content)

    def answer_to_error(self, call_error: CallError) -> Answer:
        """The agent hears what to do. Addresses and the like go only into the note."""
        name = listed_name(self.name)
        if isinstance(call_error, Refused) or call_error.code == "bad_arguments":
            sentence = call_error.message
        elif fault := CANNOT_BE_PASSED_ON.get(call_error.code):
            advice = "Ask for less, or go on without it." if self.is_read else "It may have acted. Do not repeat it."
            sentence = f"The answer of {name} {fault}, and the same call would get the same. {advice}"
        elif call_error.code == SESSION_LOST:
            sentence = (
                f"{name} was not called. Its server has forgotten this run, and whatever earlier calls had picked "
                "or opened there. Set that up again, and then repeat this call."
            )
        elif isinstance(call_error, Ambiguous) and not self.is_read:
            sentence = f"{name} gave no clear answer, and may have acted. Do not repeat it: tell a person."
        else:
            sentence = f"{name} is not available at the moment, and nothing was changed. Try again later."
        answer = Answer.error(call_error.code, sentence, call_error.message)
        return replace(answer, was_not_made=not isinstance(call_error, Ambiguous))
