"""What a hosted agent and its caller have said, for the page of their run."""

import json
from typing import Any
from uuid import uuid4

from agents.models import HostedRun, Hosting, Run, RunEvent, RunState

MOST_SAID = 500


def indented(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)


def conversation_in(run: Run) -> dict[str, Any]:
    hosted = HostedRun.objects.filter(pk=run.pk).defer("history").first()
    if hosted is None:
        return {}
    said = hosted.events.exclude(type=RunEvent.Type.STATE).filter(number__lte=hosted.last_event)
    events = list(said.reverse()[:MOST_SAID])[::-1]
    lines = [
        (event, indented(event.data.get("input", event.data.get("output", event.data.get("text")))))
        for event in events
        if event.type != RunEvent.Type.HOLDING or (event is events[-1] and hosted.is_active)
    ]
    is_workflow = Hosting.objects.filter(agent=hosted.agent_id).exclude(steps=[]).exists()
    listens = not is_workflow and (hosted.is_active or hosted.state == RunState.DONE)
    return {"hosted": hosted, "lines": lines, "listens": listens, "key": uuid4()}
