"""Pydantic AI. The refund is a deferred tool call, so the run ends, and a later one goes on from its messages."""

import os
from dataclasses import dataclass

from helpdesk import INSTRUCTIONS, all_ended, mehet, message, propose_refund, state_file
from pydantic import TypeAdapter
from pydantic_ai import Agent, CallDeferred, DeferredToolRequests, DeferredToolResults, ModelMessage, ModelRetry
from tracing import send_spans_to_mehet

from mehet_client import Invalid

send_spans_to_mehet()
Agent.instrument_all()  # The client sends the tool's span with the proposal, which ties it to the run.
agent = Agent(f"openai-chat:{os.environ['MODEL']}", instructions=INSTRUCTIONS, output_type=[str, DeferredToolRequests])


@agent.tool_plain
def refund(order_id: str, amount: str, currency: str, reason: str) -> str:
    """Asks a person to approve a refund, and says how it ended."""
    try:
        proposal = propose_refund(order_id, amount, currency, reason)
    except Invalid as error:
        raise ModelRetry(str(error)) from error
    raise CallDeferred({"proposal": proposal.id})


@dataclass
class Saved:
    messages: list[ModelMessage]
    output: str | DeferredToolRequests


path, codec = state_file("pydantic_ai.json"), TypeAdapter(Saved)


def run(prompt: str | None, history: list[ModelMessage], results: DeferredToolResults | None = None) -> Saved:
    result = agent.run_sync(prompt, message_history=history, deferred_tool_results=results)
    path.write_bytes(codec.dump_json(saved := Saved(result.all_messages(), result.output)))
    return saved


saved = codec.validate_json(path.read_bytes()) if path.exists() else run(message, [])
while isinstance(saved.output, DeferredToolRequests):
    proposals = {call_id: mehet.get(noted["proposal"]) for call_id, noted in saved.output.metadata.items()}
    if not all_ended(list(proposals.values())):
        break
    summaries = {call_id: proposal.summary for call_id, proposal in proposals.items()}
    saved = run(None, saved.messages, DeferredToolResults(calls=summaries))
else:
    print(saved.output)
