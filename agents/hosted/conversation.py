"""What a run's caller and its agent have said, as a proposal brings it."""

import json
from typing import Any

from agents.models import HostedRun, RunEvent
from approvals.case import LONGEST_MESSAGE, MOST_MESSAGES

SPEAKERS = {RunEvent.Type.MESSAGE: ("customer", "input"), RunEvent.Type.OUTPUT: ("agent", "output")}
ROOM = 200_000  # Characters in all. The newest messages are kept.


def conversation_of(run: HostedRun) -> list[dict[str, Any]]:
    """Up to the message that is being answered, so that it is the same each time that the turn is played."""
    messages = run.events.filter(type=RunEvent.Type.MESSAGE, number__lte=run.turn)
    said, room = [], ROOM
    for event in (messages | run.events.filter(type=RunEvent.Type.OUTPUT)).reverse()[:MOST_MESSAGES]:
        speaker, field = SPEAKERS[RunEvent.Type(event.type)]
        text = value if isinstance(value := event.data[field], str) else json.dumps(value, ensure_ascii=False)
        text = text if len(text) <= LONGEST_MESSAGE else text[: LONGEST_MESSAGE - 1] + "…"
        if (room := room - len(text)) < 0:
            break
        said.append({"from": speaker, "text": text, "at": event.at.isoformat()})
    return said[::-1]
