"""A hosted agent's model calls: each is reserved before it is made, and recorded after."""

import asyncio
import json
from collections import Counter
from functools import partial
from typing import Any

import httpx2
from django.db import transaction
from django.utils import timezone
from pydantic_ai.exceptions import ModelConnectionError, ModelHTTPError, ModelRetry
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter, ModelResponse, ToolCallPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings
from pydantic_core import to_json

from agents.access import budgets
from agents.hosted.context import TurnContext
from agents.hosted.journal import Failure
from agents.hosted.model_schemas import with_portable_schemas
from agents.hosted.providers import model_of
from agents.models import Span
from agents.traces.pricing import TOKENS, set_cost
from agents.traces.recording import Recording
from approvals.tenant_config import config_of
from connectors.failures import safe_to_store
from connectors.network.address_guard import AddressRefused
from connectors.outcomes import Blocked
from infra import encryption
from tenants.models import Connection

FRAMING_TOKENS = 500  # What providers add around messages and tools.
UNBILLED = (ModelHTTPError, AddressRefused, httpx2.ConnectError)  # After any other failure the reservation stands.
RETRY_PAUSES = (1, 4)  # Seconds. Each attempt is a step with a reservation of its own.
CUT_OFF = "The reply was cut off at max_tokens, and nothing in it was done. Write a much shorter one."


def _shown(messages: list[ModelMessage]) -> list[dict[str, Any]]:
    fields = ("part_kind", "tool_name", "args", "content")
    parts = [part for message in messages for part in message.parts]
    return [{name: getattr(part, name) for name in fields if hasattr(part, name)} for part in parts]


def _tidied(response: ModelResponse, parameters: ModelRequestParameters) -> ModelResponse:
    calls = [part for part in response.parts if isinstance(part, ToolCallPart)]
    seen: Counter[str] = Counter()
    for call in calls:  # A call's id is its key in the journal, and some servers give every call the same one.
        seen[call.tool_call_id] += 1
        if seen[call.tool_call_id] > 1:
            call.tool_call_id += f"-{seen[call.tool_call_id]}"
    # An answer or a handoff beside a tool call was written before its result, which may be a person's "no".
    endings = [call for call in calls if call.tool_name in {tool.name for tool in parameters.output_tools}]
    if len(endings) < len(calls):
        response.parts = [part for part in response.parts if part not in endings]
    return response


def _may_pass(error: Exception) -> bool:
    if isinstance(error, ModelHTTPError):
        return error.status_code in (408, 429) or error.status_code >= 500
    return isinstance(error, ModelConnectionError | TimeoutError)


class _Call:
    def __init__(self, context: TurnContext, messages: list[ModelMessage], parameters: ModelRequestParameters) -> None:
        self.context, self.agent = context, context.agent_for_a_call()
        definition = context.definition
        connection = config_of(self.agent.tenant).connections.get(definition.connection_id or 0)
        if connection is None:
            raise Failure("no_model", f"The connection of {self.agent.name}'s model was removed.")
        if connection.is_paused:
            raise context.journal.held()
        self.connection = connection
        self.recording = Recording(self.agent, context.parent, Span.Kind.MODEL, definition.model_name, _shown(messages))
        span = self.recording.span
        span.model = definition.model_name
        prompt = [_shown(messages), getattr(messages[-1], "instructions", ""), parameters.output_object]
        prompt += [[tool.name, tool.description, tool.parameters_json_schema] for tool in parameters.tool_defs.values()]
        size = len(to_json(prompt, fallback=str)) + FRAMING_TOKENS  # No token is shorter than a byte.
        most = {"input_tokens": size, "output_tokens": definition.max_tokens}
        ways: list[dict[str, int]] = [{}, {"cache_write_tokens": size}, {"cache_read_tokens": size}]
        costs = [self._priced(**most, **way).cost for way in ways]
        self.worst = max((cost for cost in costs if cost is not None), default=None)
        self._reserve()

    def _priced(self, **counts: int) -> Span:
        span = Span(model=self.recording.span.model, started_at=self.recording.span.started_at, **counts)
        set_cost(span, self.agent.tenant)
        return span

    def _reserve(self) -> None:
        journal = self.context.journal
        try:
            with journal.holding():
                tally = budgets.take_step(self.agent, journal.trace_id, cost=self.worst or 0)
                if self.worst is None and (tally.cost_limit < budgets.NO_LIMIT or self.agent.cost_per_day):
                    raise Failure(
                        "unpriced_model", f"{self.recording.span.model} has no price, so no cost limit can hold."
                    )
                self.recording.begin(tally.run_id)
        except budgets.OverLimit as error:
            with journal.holding():
                self.recording.span.kind = Span.Kind.STEP  # No model was called.
                self.recording.begin(journal.run.pk)
            self.recording.finish(str(error), status=Span.Status.REFUSED, code=error.code)
            raise Failure(error.code, str(error)) from error

    def _charge(self, cost: int) -> None:
        is_same_day = budgets.day_of(self.agent, self.recording.span.started_at) == budgets.day_of(
            self.agent, timezone.now()
        )
        with transaction.atomic():
            budgets.add_to_meter(self.agent, cost=cost - (self.worst or 0) if is_same_day else 0)
            budgets.add_to_run(self.agent, self.context.journal.trace_id, cost=cost - (self.worst or 0))

    def succeeded(self, response: ModelResponse) -> None:
        counts = {name: getattr(response.usage, name) for name in TOKENS}
        priced = self._priced(**counts) if counts["input_tokens"] else Span()
        self.recording.finish(_shown([response]), saved=priced.saved, cost=priced.cost, **counts)
        if priced.cost is not None:  # A server that reports no usage is charged all that was reserved.
            self._charge(priced.cost)
        with self.context.journal.holding():
            self.context.journal.write(self.context.path, json.loads(ModelMessagesTypeAdapter.dump_json([response])))

    def failed(self, error: BaseException) -> Failure:
        """The caller hears what happened. What the provider said, which can name addresses, goes only into the note."""
        causes = [error]
        while causes[-1].__cause__:
            causes.append(causes[-1].__cause__)
        what = f"answered {error.status_code}" if isinstance(error, ModelHTTPError) else "gave no usable answer"
        if any(isinstance(cause, TimeoutError | httpx2.ReadTimeout) for cause in causes):
            what = f"did not answer within its connection's timeout of {self.connection.timeout_seconds} s"
        if any(isinstance(cause, UNBILLED) for cause in causes):
            self._charge(0)
        said = " ".join(dict.fromkeys(str(cause) or type(cause).__name__ for cause in causes))
        note = safe_to_store(Blocked("", said), self.connection.connector.secrets())
        code = "interrupted" if isinstance(error, asyncio.CancelledError) else "model_error"
        self.recording.finish(note=getattr(note, "message", ""), status=Span.Status.ERROR, code=code)
        return Failure(code, f"The model of {self.agent.name} {what}. The run's page has the details.")


class MeteredModel(WrapperModel):
    def __init__(self, context: TurnContext, wrapped: Model) -> None:
        super().__init__(wrapped)
        self.context, self.calls = context, 0

    @classmethod
    async def at(cls, context: TurnContext) -> "MeteredModel":
        """Pauses and suspensions are not checked here, since the journal may have every answer."""

        def build() -> Model:
            connection = (
                Connection.objects.select_related("tenant").filter(pk=context.definition.connection_id or 0).first()
            )
            if connection is None:
                raise Failure("no_model", f"The connection of {context.name}'s model was removed.")
            try:
                return model_of(connection, context.definition.model_name, connection.tenant.config_version)
            except encryption.Unreadable as error:
                raise Failure("credentials_unreadable", str(error)) from error

        return cls(context, await context.journal.in_thread(build))

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        self.calls += 1
        context, pauses = self.context.below(str(self.calls)), list(RETRY_PAUSES)
        journal, parameters = context.journal, with_portable_schemas(model_request_parameters)
        while journal.value(context.path) is None:
            call = await journal.in_thread(lambda: _Call(context, messages, parameters))
            try:
                async with asyncio.timeout(call.connection.timeout_seconds):
                    response = await super().request(messages, model_settings, parameters)
            except (Exception, asyncio.CancelledError) as error:
                failure = await journal.in_thread(partial(call.failed, error))
                if isinstance(error, asyncio.CancelledError):
                    raise
                if not pauses or not _may_pass(error):
                    raise failure from error
                await asyncio.sleep(pauses.pop(0))
            else:
                await journal.in_thread(partial(call.succeeded, _tidied(response, parameters)))
        [recorded] = ModelMessagesTypeAdapter.validate_json(json.dumps(journal.value(context.path)))
        assert isinstance(recorded, ModelResponse)  # noqa: S101
        if recorded.finish_reason == "length":  # Half a sentence is no answer, and half a call cannot be made.
            raise ModelRetry(CUT_OFF)
        return recorded
