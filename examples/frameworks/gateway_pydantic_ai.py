"""Pydantic AI, with every tool from Mehet's gateway."""

import os
import sys
from typing import Any

from pydantic_ai import Agent, RunContext
from pydantic_ai.mcp import CallToolFunc, MCPToolset, ToolResult
from tracing import AUTH, URL, send_spans_to_mehet


async def with_key(context: RunContext[Any], call: CallToolFunc, name: str, arguments: dict[str, Any]) -> ToolResult:
    return await call(name, arguments, metadata={"idempotency_key": context.tool_call_id})


send_spans_to_mehet()
Agent.instrument_all()
agent = Agent(
    f"openai-chat:{os.environ['MODEL']}",
    instructions="Help the customer. Follow each proposal with get_proposal until it is settled.",
    toolsets=[MCPToolset(f"{URL}/mcp", headers=AUTH, process_tool_call=with_key)],
)
print(agent.run_sync(sys.argv[1]).output)
