"""LangGraph. The refund interrupts the graph, whose checkpoint outlives the process."""

import os
from typing import Any

from helpdesk import INSTRUCTIONS, all_ended, mehet, message, propose_refund, state_file, ticket
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, Send, interrupt

from mehet_client import Invalid


@tool
def refund(order_id: str, amount: str, currency: str, reason: str) -> str:
    """Asks a person to approve a refund, and says how it ended."""
    try:
        # On resuming, LangGraph runs the tool from its start, and the key gives the same proposal.
        proposal = propose_refund(order_id, amount, currency, reason)
    except Invalid as error:
        return str(error)
    return interrupt(proposal.id)


def one_task_per_call(state: MessagesState) -> list[Send]:
    """Calls in one task would share its interrupts, and one could be resumed with another's outcome."""
    return [Send("tools", [call]) for call in state["messages"][-1].tool_calls]


model = ChatOpenAI(model=os.environ["MODEL"]).bind_tools([refund])
builder = StateGraph(MessagesState)
builder.add_node("model", lambda state: {"messages": [model.invoke([("system", INSTRUCTIONS), *state["messages"]])]})
builder.add_node("tools", ToolNode([refund]))
builder.add_edge(START, "model").add_conditional_edges("model", one_task_per_call).add_edge("tools", "model")

with SqliteSaver.from_conn_string(str(state_file("langgraph.sqlite3"))) as checkpointer:
    graph = builder.compile(checkpointer=checkpointer)
    thread: Any = {"configurable": {"thread_id": ticket}}
    if not graph.get_state(thread).values:
        graph.invoke({"messages": [("user", message)]}, thread)
    while (state := graph.get_state(thread)).tasks:
        proposals = {pause.id: mehet.get(pause.value) for pause in state.interrupts}
        if not all_ended(list(proposals.values())):
            break
        summaries = {pause_id: proposal.summary for pause_id, proposal in proposals.items()}
        # Without an interrupt, the last process crashed in mid-step, and None goes on from its checkpoint.
        graph.invoke(Command(resume=summaries) if summaries else None, thread)
    else:
        print(state.values["messages"][-1].content)
