"""One agent's work on one message, in Pydantic AI's loop."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic_ai import Agent, CallDeferred, DeferredToolRequests, NativeOutput, RunContext, StructuredDict, ToolOutput
from pydantic_ai.exceptions import OutputRetriesExceeded, ToolFailed, ToolRetriesExceeded, UnexpectedModelBehavior
from pydantic_ai.messages import ModelMessage, ToolCallPart
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_ai.usage import UsageLimits
from pydantic_core import SchemaValidator, core_schema

from agents.gateway.schemas import listed_name
from agents.hosted import tools
from agents.hosted.context import TurnContext
from agents.hosted.journal import Failure, Waiting
from agents.hosted.model_calls import MeteredModel
from agents.hosted.outcomes import for_a_model
from approvals.errors import Invalid
from approvals.kinds.schemas import faults_against
from formats.json_values import WrittenNumber
from tenants.audit.audit_log import digest

RETRIES = 1
ANSWER = "answer"
AN_OBJECT = SchemaValidator(core_schema.dict_schema())  # The guard checks the rest.


@dataclass(frozen=True)
class Tool:
    description: str
    schema: dict[str, Any]
    call: Callable[[TurnContext, dict[str, Any]], Awaitable[Any]]


async def granted_tools(context: TurnContext, *, only_reads: bool = False) -> dict[str, Tool]:
    def guarded(name: str) -> Callable[[TurnContext, dict[str, Any]], Awaitable[Any]]:
        async def call(inside: TurnContext, arguments: dict[str, Any]) -> Any:
            result = await tools.call(inside, name, arguments)
            if result.code:
                raise ToolFailed(_worded(result.output))
            return for_a_model(result.output) if result.is_proposal else result.output

        return call

    offered = await tools.offered(context, only_reads=only_reads)
    return {
        listed_name(name): Tool(each["description"], each["inputSchema"], guarded(name))
        for name, each in offered.items()
    }


class _Toolset(AbstractToolset[Any]):
    def __init__(self, model: MeteredModel, offered: Mapping[str, Tool]) -> None:
        self.model, self.offered, self.is_waiting = model, offered, False

    @property
    def id(self) -> None:
        return None

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        return {
            name: ToolsetTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=name, description=tool.description, parameters_json_schema=tool.schema, strict=False
                ),
                max_retries=RETRIES,
                args_validator=AN_OBJECT,
            )
            for name, tool in self.offered.items()
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        for part in ctx.messages[-1].parts:
            if isinstance(part, ToolCallPart) and part.tool_call_id == ctx.tool_call_id and isinstance(part.args, str):
                with suppress(ValueError):  # An amount is judged as the model wrote it.
                    tool_args = json.loads(part.args, parse_float=WrittenNumber)
        try:
            return await self.offered[name].call(
                self.model.context.below(f"{self.model.calls}/{digest(ctx.tool_call_id)[:16]}"), tool_args
            )
        except Waiting:
            self.is_waiting = True
            raise CallDeferred from None  # Which lets the calls beside it finish.


def _worded(message: Any) -> str:
    return message if isinstance(message, str) else json.dumps(message, ensure_ascii=False)


def typed(schema: dict[str, Any]) -> Any:
    """Pydantic AI's own check reads multiples and patterns otherwise than JSON Schema does."""

    def checked(value: dict[str, Any]) -> dict[str, Any]:
        if (refusal := Invalid(faults_against(schema, value))).errors:
            raise ValueError(str(refusal))
        return value

    def core(cls: type, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_after_validator_function(checked, core_schema.dict_schema())

    return type("Checked", (StructuredDict(schema),), {"__get_pydantic_core_schema__": classmethod(core)})


@dataclass(frozen=True)
class Question:
    message: Any
    instructions: str
    output: dict[str, Any]  # Empty for text.
    tools: Mapping[str, Tool] = field(default_factory=dict)
    exits: Sequence[ToolOutput[Any]] = ()  # Other ways to end than by answering.
    history: Sequence[ModelMessage] = ()
    takes_text: bool = False  # In place of `output`, from a model that has tools.


def _output_type(question: Question, model: MeteredModel) -> Any:
    if not question.output:
        return [str, *question.exits, DeferredToolRequests]
    # Small models can follow a grammar though they cannot call tools, but many servers refuse the two together.
    if not question.tools and not question.exits and model.profile.get("supports_json_schema_output"):
        return NativeOutput(typed(question.output), name=ANSWER)
    answer = ToolOutput(typed(question.output), name=ANSWER)
    # Without text a call is required, and on llama.cpp a model that has begun to write text then cannot stop.
    return [*([str] if question.takes_text else []), answer, *question.exits, DeferredToolRequests]


async def ask(context: TurnContext, question: Question) -> tuple[Any, list[ModelMessage]]:
    """The answer, and the conversation up to it."""
    model = await MeteredModel.at(context)
    toolset = _Toolset(model, question.tools)
    agent: Agent[Any, Any] = Agent(
        model,
        name=context.name,
        instructions=question.instructions or None,
        output_type=_output_type(question, model),
        toolsets=[toolset],
        retries=RETRIES,
        model_settings=ModelSettings(max_tokens=context.definition.max_tokens, cache=True),
    )
    try:
        unlimited = UsageLimits(request_limit=None)  # The limits are in the database.
        result = await agent.run(_worded(question.message), message_history=question.history, usage_limits=unlimited)
    except (OutputRetriesExceeded, ToolRetriesExceeded) as error:
        cause = str(error.__cause__ or error)[:500]
        raise Failure("malformed_output", f"The output of {context.name} was malformed twice. {cause}") from error
    except UnexpectedModelBehavior as error:
        raise Failure("malformed_output", f"The output of {context.name} was not usable. {error.message}") from error
    if toolset.is_waiting:
        raise Waiting
    return result.output, result.all_messages()
