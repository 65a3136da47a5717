"""The OpenAI Agents SDK, with every tool from Mehet's gateway. Run it from this folder: Mehet has an `agents` too."""

import asyncio
import os
import sys
from typing import Any

from agents.mcp import MCPServerStreamableHttp
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from tracing import AUTH, URL, send_spans_to_mehet

from agents import Agent, Runner, set_default_openai_api


def with_key(call: Any) -> dict[str, str]:
    return {"idempotency_key": call.run_context.tool_call_id}


async def main() -> None:
    # The default of 5 s would cut get_proposal's wait short.
    async with MCPServerStreamableHttp(
        {"url": f"{URL}/mcp", "headers": AUTH}, tool_meta_resolver=with_key, client_session_timeout_seconds=60
    ) as mehet:
        instructions = "Help the customer. Follow each proposal with get_proposal until it is settled."
        agent = Agent("support", instructions=instructions, model=os.environ["MODEL"], mcp_servers=[mehet])
        print((await Runner.run(agent, sys.argv[1])).final_output)


send_spans_to_mehet()
OpenAIAgentsInstrumentor().instrument()  # This also replaces the SDK's own exporter, which posts to OpenAI.
set_default_openai_api("chat_completions")
asyncio.run(main())
