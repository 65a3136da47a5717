"""A waiting run answers a supervisor's question in a talk of its own, which its caller does not hear."""

from contextlib import suppress
from functools import partial
from typing import Any

from agents.hosted.agent_loop import Question, ask, granted_tools
from agents.hosted.context import TurnContext
from agents.hosted.journal import Failure
from agents.hosted.proposals import with_open_question
from agents.models import Span
from approvals import lifecycle
from approvals.case import LONGEST_MESSAGE, Answer
from approvals.errors import Conflict, Invalid, NotAllowed
from approvals.models import Proposal
from approvals.tenant_config import current_config
from formats.json_values import clean_text, made_storable

INSTRUCTIONS = """You have made the proposal below, and a supervisor has a question before they decide. You are now \
speaking to the supervisor, not to the customer. Answer in the language of the question, briefly, and only from what \
you can see or look up. If you do not know, say so. If the question shows that the terms are wrong, put only the \
fields that should change into changes."""


class NoAnswer(dict[str, Any]):
    """Its text is Mehet's account of what went wrong, and not the agent's word."""


def _briefing(proposal: Proposal) -> dict[str, Any]:
    config = current_config(proposal.tenant_id)
    kind, (*earlier, question) = config.kind_of(proposal), proposal.questions
    editable, properties = (
        {term.path[0] for term in kind.editable_terms(proposal.payload)},
        kind.json_schema()["properties"],
    )
    message = {"conversation": proposal.conversation, "kind": kind.name, "payload": proposal.payload}
    message |= {"your_rationale": proposal.rationale, "warnings": [flag["message"] for flag in proposal.flags]}
    message |= {"earlier_questions": [{name: each[name] for name in ("text", "answer")} for each in earlier]}
    output: dict[str, Any] = {"text": {"type": "string", "minLength": 1}}
    if editable:
        changes = {name: schema for name, schema in properties.items() if name in editable}
        output["changes"] = {"type": "object", "properties": changes, "additionalProperties": False}
    return {
        "agent": config.name_of(proposal.proposer_id),
        "version": proposal.version,
        "message": message | {"question": question["text"]},
        "output": {"type": "object", "properties": output, "required": ["text"]},
    }


def _record(proposal: Proposal, said: dict[str, Any], briefing: dict[str, Any]) -> None:
    config, changes = current_config(proposal.tenant_id), made_storable(said.get("changes"))
    answer = partial(lifecycle.answer, proposal.proposer, config, proposal.pk)
    text = clean_text(said["text"]).strip()[:LONGEST_MESSAGE] or "…"
    given = Answer(text=text, question=len(proposal.questions))
    with suppress(Conflict):  # Someone has decided meanwhile.
        if not changes:
            answer(given, trouble="no_answer" if isinstance(said, NoAnswer) else "")
            return
        try:
            payload = briefing["message"]["payload"] | changes
            answer(given.model_copy(update={"payload": payload, "version": briefing["version"]}))
        except Invalid:
            answer(given, trouble="terms_refused")


async def _answer(top: TurnContext, proposal: Proposal) -> None:
    journal, path = top.journal, f"question/{proposal.pk}/{len(proposal.questions)}"
    briefing = await journal.once(f"{path}/briefing", partial(_briefing, proposal))
    try:
        place = top.below(path, name=briefing["agent"])
        async with place.span(Span.Kind.STEP, "answer a question", briefing["message"]["question"]) as context:
            instructions = f"{context.definition.instructions}\n\n{INSTRUCTIONS}".strip()
            tools = await granted_tools(context, only_reads=True)
            try:
                said = (await ask(context, Question(briefing["message"], instructions, briefing["output"], tools)))[0]
            except Failure as failure:  # The proposal still stands, so the run goes on waiting.
                said = NoAnswer(text=str(failure))
            context.result.append(said)
    except Failure as failure:
        said = NoAnswer(text=str(failure))
    try:
        await journal.in_thread(partial(_record, proposal, said, briefing))
    except NotAllowed:
        raise journal.held() from None


async def answer_questions(top: TurnContext) -> None:
    for proposal in await top.journal.in_thread(lambda: list(with_open_question(top.journal.run))):
        await _answer(top, proposal)
