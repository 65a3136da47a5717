"""Starts a hosted agent's run, talks to it, stops it and follows it."""

import asyncio
import json
from http import HTTPStatus
from typing import Annotated, Any

from django.http import HttpResponse
from ninja import Header, Query, Router
from pydantic import Field, ValidationError

from agents import waiting
from agents.api import parsing
from agents.api.answers import answers, as_json
from agents.api.auth import AgentRequest, in_agents_tenant
from agents.api.long_poll import EventStream
from agents.api.runs import RunOut, TraceId, represent_run, run_named
from agents.hosted import commands
from agents.models import HostedRun, Run
from approvals.errors import Invalid
from approvals.kinds.fields import Strict

MOST_EVENTS = 500
LAST_NUMBER = 2**31 - 1

router = Router(tags=["Hosted agents"])


class MessageIn(Strict):
    input: Any = Field(description="Text or an object.", json_schema_extra={"type": ["string", "object"]})


TAKES_A_MESSAGE = {
    "requestBody": {"required": True, "content": {"application/json": {"schema": MessageIn.model_json_schema()}}},
    "parameters": [{"name": "Idempotency-Key", "in": "header", "schema": {"type": "string", "maxLength": 255}}],
}
STREAMS = {
    "responses": {
        200: {"description": "Server-sent events", "content": {"text/event-stream": {"schema": {"type": "string"}}}},
        204: {"description": "The run has ended, and no event is left."},
    }
}


def _input(request: AgentRequest) -> Any:
    try:
        return MessageIn.model_validate(parsing.json_body(request)).input
    except ValidationError as error:
        raise Invalid.of(error) from error


def _own(request: AgentRequest, run: Run) -> HostedRun:
    hosted = HostedRun.objects.filter(pk=run.pk, agent=request.auth).defer("history").first()
    if hosted is None:
        raise Run.DoesNotExist
    return hosted


@router.post(
    "/runs",
    summary="Start a run",
    response=answers({201: RunOut, 200: RunOut}, 400, 403, 413, 422),
    openapi_extra=TAKES_A_MESSAGE,
)
@in_agents_tenant
def start_run(request: AgentRequest) -> HttpResponse:
    """With the key of a hosted agent. Answers 200 for a repeat of an earlier request."""
    hosted, is_new = commands.start(request.auth, _input(request), key=parsing.idempotency_key(request))
    response = as_json(represent_run(hosted.run, request.auth), HTTPStatus.CREATED if is_new else HTTPStatus.OK)
    response["Location"] = f"{request.path}/{hosted.run.trace_id}"
    return response


@router.post(
    "/runs/{trace_id}/messages",
    summary="Add the caller's next message",
    response=answers({200: RunOut}, 400, 403, 404, 409, 413, 422),
    openapi_extra=TAKES_A_MESSAGE,
)
@in_agents_tenant
def add_message(request: AgentRequest, trace_id: TraceId) -> HttpResponse:
    """While the run is running or waiting, the message is kept and answered afterwards."""
    run = run_named(trace_id)
    commands.add_message(_own(request, run), _input(request), key=parsing.idempotency_key(request))
    return as_json(represent_run(run, request.auth))


@router.post("/runs/{trace_id}/cancel", summary="Cancel a run", response=answers({200: RunOut}, 404, 409))
@in_agents_tenant
def cancel_run(request: AgentRequest, trace_id: TraceId) -> HttpResponse:
    """Its pending proposals are withdrawn."""
    run = run_named(trace_id)
    commands.cancel(_own(request, run))
    return as_json(represent_run(run, request.auth))


@router.get("/runs/{trace_id}/events", summary="Follow a run", response=answers({}, 404, 422), openapi_extra=STREAMS)
@in_agents_tenant
def stream_events(
    request: AgentRequest,
    trace_id: TraceId,
    after: Annotated[int, Query(ge=0, le=LAST_NUMBER, description="Leaves out the events up to this id.")] = 0,
    last_event_id: Annotated[int, Header(alias="Last-Event-ID", ge=0, le=LAST_NUMBER)] = 0,
) -> HttpResponse:
    """The events are message, holding, output and state. The stream ends when the run is done, failed or cancelled."""
    run, position = run_named(trace_id), max(after, last_event_id)
    changed = waiting.watch(run.pk)
    hosted = _own(request, run)
    if not hosted.is_active and position >= hosted.last_event:
        return HttpResponse(status=HTTPStatus.NO_CONTENT)  # Which tells a browser not to connect again.
    events = list(hosted.events.filter(number__gt=position)[:MOST_EVENTS])
    position = events[-1].number if events else max(position, hosted.last_event)  # Erasure deletes events.
    if position < hosted.last_event:  # More are ready.
        changed = asyncio.Event()
        changed.set()
    text = "".join(
        f"id: {event.number}\nevent: {event.type}\ndata: {json.dumps(event.data | {'at': event.at.isoformat()})}\n\n"
        for event in events
    )
    is_last = not hosted.is_active and position == hosted.last_event
    return EventStream(text, position=position, changed=changed, is_last=is_last)
