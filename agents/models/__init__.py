from agents.models.agent import Agent, Key
from agents.models.callback import Callback
from agents.models.grant import Grant
from agents.models.hosted_run import HostedRun, JournalEntry, RunEvent, RunState
from agents.models.hosting import Hosting
from agents.models.price import ModelPrice
from agents.models.run import Meter, Run, Span
from agents.models.tool_session import ToolSession

__all__ = [
    "Agent",
    "Callback",
    "Grant",
    "HostedRun",
    "Hosting",
    "JournalEntry",
    "Key",
    "Meter",
    "ModelPrice",
    "Run",
    "RunEvent",
    "RunState",
    "Span",
    "ToolSession",
]
