"""The OpenAI Agents SDK. The refund interrupts the run, whose state is saved until the proposal has ended."""

import asyncio
import json
import os
from typing import Any

from helpdesk import INSTRUCTIONS, all_ended, message, propose_refund, state_file

from agents import Agent, Runner, RunState, function_tool, set_default_openai_api, set_tracing_disabled
from mehet_client import Invalid


async def has_to_wait(context: Any, arguments: dict[str, Any], call_id: str) -> bool:
    try:
        proposal = await asyncio.to_thread(propose_refund, **arguments)
    except Invalid:
        return False  # The tool then runs, and tells the model what to mend.
    return not proposal.has_outcome


@function_tool(needs_approval=has_to_wait)
def refund(order_id: str, amount: str, currency: str, reason: str) -> str:
    """Asks a person to approve a refund, and says how it ended."""
    try:
        return propose_refund(order_id, amount, currency, reason).summary  # The key gives the same proposal.
    except Invalid as error:
        return str(error)


async def main() -> None:
    agent = Agent("support", instructions=INSTRUCTIONS, model=os.environ["MODEL"], tools=[refund])
    path = state_file("openai_agents.json")

    async def run(start: str | RunState[Any]) -> dict[str, Any]:
        result = await Runner.run(agent, start)
        saved = {"paused": result.to_state().to_json()} if result.interruptions else {"reply": result.final_output}
        path.write_text(json.dumps(saved))
        return saved

    saved = json.loads(path.read_text()) if path.exists() else await run(message)
    while "paused" in saved:
        state = await RunState.from_json(agent, saved["paused"])
        calls = state.get_interruptions()
        if not all_ended([propose_refund(**json.loads(call.arguments)) for call in calls]):
            return
        for call in calls:
            state.approve(call)  # This only lets the tool report the outcome, which may be a rejection.
        saved = await run(state)
    print(saved["reply"])


set_tracing_disabled(True)  # The SDK would post its traces to OpenAI. gateway_openai_agents.py sends them to Mehet.
set_default_openai_api("chat_completions")
asyncio.run(main())
