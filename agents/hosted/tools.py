"""A hosted agent's tool calls. They pass the gateway's guard, and none that has a result is made again."""

from dataclasses import dataclass
from typing import Any

from agents.access import budgets
from agents.gateway.access import access_of
from agents.gateway.connection_tools import CANNOT_BE_PASSED_ON, Held
from agents.gateway.offers import AWAITS_A_PERSON
from agents.gateway.own_tools import AnswerQuestion, GetProposal, Propose
from agents.gateway.tool_call import ToolCall
from agents.hosted.context import TurnContext
from agents.hosted.conversation import conversation_of
from agents.hosted.journal import Failure, Waiting
from agents.hosted.proposals import key_of
from connectors.tool_results import Definition
from tenants.audit.audit_log import digest

NOT_NOW = ("busy", "paused", "agent_suspended")  # Nothing was sent.
IN_DOUBT = ("interrupted", "timeout", "cut_reply", "unclear_answer", "bad_output", "tool_error", *CANNOT_BE_PASSED_ON)
# A run brings its own conversation and keys, and has no files.
OF_THE_RUN = {"conversation", "idempotency_key", "attachments"}
ANSWERED_LATER = (
    "A person decides. The answer is the settled proposal, and only the state executed means that it happened."
)


@dataclass(frozen=True)
class ToolResult:
    output: Any
    code: str = ""  # Set for a refusal or an error, whose output is a sentence.
    is_proposal: bool = False


async def offered(context: TurnContext, *, only_reads: bool = False) -> dict[str, Definition]:
    def listed() -> dict[str, Definition]:
        access = access_of(context.agent_for_a_call()).for_listing(patient=True)
        definitions = access.definitions()
        definitions.pop(AnswerQuestion.name, None)  # A question is put to the model when it comes.
        # A proposal's outcome is its call's result. Offered this tool, a model calls it in place of proposing.
        definitions.pop(GetProposal.name, None)
        if only_reads:
            definitions = {name: each for name, each in definitions.items() if access.is_read(name)}
        for offer in access.offers.values():
            if isinstance(offer, Propose) and offer.name in definitions:
                schema = definitions[offer.name]["inputSchema"]
                for name in OF_THE_RUN & offer.extras.keys():
                    del schema["properties"][name]
        return {
            name: {
                "description": each.get("description", "").replace(AWAITS_A_PERSON, ANSWERED_LATER),
                "inputSchema": each["inputSchema"],
            }
            for name, each in definitions.items()
        }

    return dict(await context.journal.once(f"{context.path}/tools", listed, calls_out=True))


async def call(context: TurnContext, name: str, arguments: dict[str, Any]) -> ToolResult:
    """Raises Waiting until the proposal that the call made, if any, has settled."""
    journal, entry = context.journal, context.journal.entry(context.path)
    if entry is None or not (entry.value or entry.proposal_id):
        await journal.in_thread(lambda: _make(context, name, arguments), calls_out=True)
    if (value := journal.value(context.path)) is None:
        journal.awaited.add(journal.id_of(context.path))
        raise Waiting
    result = ToolResult(**value)
    if result.code in IN_DOUBT:
        journal.doubtful_writes.add(digest([name, arguments]))
    if result.code in budgets.CODES:
        raise Failure(result.code, result.output)
    return result


def _make(context: TurnContext, name: str, arguments: dict[str, Any]) -> None:
    journal, agent = context.journal, context.agent_for_a_call()
    access, begun = access_of(agent), journal.entry(context.path)
    if access.is_paused(name):
        raise journal.held()
    is_write = access.is_direct_write(name)
    if is_write and digest([name, arguments]) in journal.doubtful_writes:
        value = {"output": f"This very call to {name} may have acted already. Tell a person.", "code": "repeated"}
    elif begun and (begun.is_write or is_write):
        sentence = f"Mehet was interrupted during {name}, which may have acted. Do not repeat it: tell a person."
        value = {"output": sentence, "code": "interrupted"}
    else:
        with journal.holding():
            entry = journal.write(context.path, is_write=is_write)
        step = ToolCall(
            agent,
            name,
            arguments,
            context.parent,
            key_of(entry.pk),
            batch=f"{journal.run.turn}{context.path.rpartition('/')[0]}",
        )
        if isinstance(access.offers.get(name), Propose | Held) or name not in access.offers:
            step.conversation = conversation_of(journal.run)
        step.key_may_recur = False  # The run finds its proposal by this key.
        answer = step.take()
        step.finish()
        if answer.code in NOT_NOW:
            with journal.holding():
                entry.delete()
            raise journal.held()
        value = {"output": answer.output, "code": answer.code}
    with journal.holding():
        journal.write(context.path, value)
