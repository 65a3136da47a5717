"""Answers one message of the caller, through as many handoffs as that takes."""

import itertools
from dataclasses import dataclass
from typing import Any

from pydantic_ai import ToolOutput
from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    UserPromptPart,
)

from agents.hosted.agent_loop import ANSWER, Question, ask, granted_tools, typed
from agents.hosted.answering import answer_questions
from agents.hosted.context import TurnContext
from agents.hosted.journal import Journal, Waiting
from agents.hosted.planning import PLAN, plan_tool
from agents.hosted.workflow import run_workflow
from agents.models import Hosting, Span
from agents.models.hosted_definition import REQUEST, Definition, Handoff, reachable_from
from agents.traces.context import Parent


@dataclass(frozen=True)
class Reply:
    output: Any
    speaker_id: int
    history: str


@dataclass(frozen=True)
class HandedOver:
    handoff: Handoff
    message: dict[str, Any]


def _exit_to(context: TurnContext, handoff: Handoff) -> ToolOutput[HandedOver]:
    target = context.definition_of(handoff.to)

    async def hand_over(message: Any) -> HandedOver:
        return HandedOver(handoff, message)

    hand_over.__annotations__["message"] = typed(target.input or REQUEST)
    description = f"Passes the conversation to {target.name}, unnoticed by the caller. {target.description}".strip()
    return ToolOutput(hand_over, name=f"transfer_to_{target.name}", description=description)


def _only_what_was_said(history: list[ModelMessage]) -> list[ModelMessage]:
    """Leaves out tool calls, their results and the model's thinking."""
    kept: list[ModelMessage] = []
    for part in (part for message in history for part in message.parts):
        if isinstance(part, UserPromptPart):
            kept.append(ModelRequest([part]))
        elif isinstance(part, TextPart):
            kept.append(ModelResponse([TextPart(part.content)]))
        elif isinstance(part, ToolCallPart) and part.tool_name == ANSWER:
            kept.append(ModelResponse([TextPart(part.args_as_json_str())]))
    return kept


async def _converse(context: TurnContext, message: Any, history: list[ModelMessage]) -> tuple[Any, list[ModelMessage]]:
    definition = context.definition
    if definition.steps:
        return await run_workflow(context, message), []
    tools = await granted_tools(context) | ({PLAN: plan_tool(context)} if definition.workers else {})
    exits = [_exit_to(context, handoff) for handoff in definition.handoffs]
    return await ask(context, Question(message, definition.instructions, definition.output, tools, exits, history))


async def play(journal: Journal, message: Any) -> Reply:
    def current_team() -> dict[str, Any]:
        speaker = journal.run.speaker.name
        team = reachable_from(speaker, Hosting.everyone())
        return {"speaker": speaker, "team": [definition.model_dump() for definition in team.values()]}

    cast = await journal.once("team", current_team)
    team = {each["name"]: Definition.model_validate(each) for each in cast["team"]}
    top = TurnContext(journal, team, cast["speaker"], "", Parent(journal.trace_id))
    try:
        return await _through_handoffs(top, message)
    except Waiting:
        await answer_questions(top)
        raise


async def _through_handoffs(top: TurnContext, message: Any) -> Reply:
    name, history = top.name, ModelMessagesTypeAdapter.validate_json(top.journal.run.history)
    for number in itertools.count():  # Each round takes a step, so the run's limit ends a loop.
        async with top.below(str(number), name=name).span(Span.Kind.AGENT, name, message) as context:
            output, history = await _converse(context, message, history)
            if not isinstance(output, HandedOver):
                context.result.append(output)
                break
            handoff = output.handoff
            async with context.below("handoff").span(
                Span.Kind.HANDOFF, f"{name} → {handoff.to}", output.message
            ) as span:
                span.result.append(handoff.model_dump())
        history = history if handoff.context == "full" else _only_what_was_said(history)
        name, message = handoff.to, {"handed_over_by": name, "message": output.message}
    return Reply(output, context.definition.agent_id, ModelMessagesTypeAdapter.dump_json(history).decode())
