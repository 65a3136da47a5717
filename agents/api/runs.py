from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from django.http import HttpResponse
from ninja import Path, Query, Router
from pydantic import BaseModel, Field

from agents import waiting
from agents.access.costs import dollars
from agents.api.answers import answers, as_json
from agents.api.auth import AgentRequest, in_agents_tenant
from agents.api.long_poll import HeldResponse
from agents.hosted import states
from agents.models import Agent, HostedRun, Run, RunState, Span
from agents.traces.reading import Trace
from approvals.schemas import Notice
from approvals.tenant_config import TenantConfig, config_of
from formats.json_values import clean_text

SHOWN_CHARACTERS = 2000

TraceId = Annotated[str, Path(description="32 hex digits.")]

router = Router(tags=["Runs"])


class Usage(BaseModel):
    input_tokens: int = Field(description="With those read from and written to the cache.")
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost: str | None = Field(description="US dollars. Null where no price is known.")


class SpanOut(Usage):
    span_id: str
    parent_span_id: str | None
    name: str
    kind: Span.Kind
    agent: str
    status: Span.Status | Literal["unfinished"] = Field(description="Unfinished: still going, or cut off by a crash.")
    code: str | None = Field(description="Why it failed or was refused.")
    started_at: datetime
    ended_at: datetime | None
    input: str | None = Field(description=f"The first {SHOWN_CHARACTERS} characters. Null in another agent's span.")
    output: str | None
    model: str | None
    proposal_id: str | None


class RunOut(Usage):
    trace_id: str
    steps: int = Field(description="What counts toward steps_per_run.")
    unpriced_calls: int = Field(description="Model calls that `cost` leaves out.")
    spans: list[SpanOut]
    full: bool = Field(description="The run has reached the most spans that are read. Totals leave later ones out.")
    state: RunState | None = Field(None, description="Null unless Mehet runs the agent.")
    agent: str | None = Field(None, description="The hosted agent that hears the next message.")
    output: Any = Field(None, description="The answer to the last message.")
    error: Notice | None = None
    waiting_for: list[UUID] = Field([], description="The proposals that the run waits for.")


def _usage(source: object, cost: int | None) -> dict[str, object]:
    counts = {name: getattr(source, name) for name in Usage.model_fields}
    return counts | {"cost": None if cost is None else dollars(cost)}


def _span_out(span: Span, reader: Agent, config: TenantConfig) -> SpanOut:
    # Knowing a trace id must not let an agent read what another's tools returned.
    private = {name: getattr(span, name)[:SHOWN_CHARACTERS] for name in ("input", "output")}
    private["proposal_id"] = span.proposal_id and str(span.proposal_id)
    optional: dict[str, object] = {"parent_span_id": span.parent_span_id, "code": span.code, "model": span.model}
    optional |= private if span.agent_id == reader.pk else dict.fromkeys(private)
    return SpanOut.model_validate(
        {name: getattr(span, name) for name in ("span_id", "name", "kind", "started_at", "ended_at")}
        | {"status": span.status if span.ended_at else "unfinished"}
        | {name: value or None for name, value in optional.items()}
        | _usage(span, span.cost)
        | {"agent": config.name_of(span.agent_id)}
    )


def run_named(trace_id: str) -> Run:
    return Run.objects.get(trace_id=clean_text(trace_id).lower())


def represent_run(run: Run, reader: Agent) -> RunOut:
    config = config_of(reader.tenant)
    # Before the spans and the count of steps, so that a run that is done has them all.
    hosted = HostedRun.objects.filter(pk=run.pk, agent=reader).select_related("run").defer("history").first()
    run = hosted.run if hosted else run
    trace = Trace(run, config, characters=SHOWN_CHARACTERS)
    if hosted is None and run.agent_id != reader.pk and all(span.agent_id != reader.pk for span in trace.spans):
        raise Run.DoesNotExist
    values = _usage(trace.totals, trace.totals.cost)
    values |= {"trace_id": run.trace_id, "steps": run.steps, "unpriced_calls": trace.totals.unpriced_calls}
    values["full"] = trace.is_full
    if hosted:
        values |= {"state": hosted.state, "output": hosted.output, "error": hosted.error}
        values |= {"agent": config.name_of(hosted.speaker_id), "waiting_for": states.awaited_proposals(hosted)}
    return RunOut.model_validate(values | {"spans": [_span_out(span, reader, config) for span in trace.spans]})


@router.get("/runs/{trace_id}", summary="Read or await a run", response=answers({200: RunOut}, 404, 422))
@in_agents_tenant
def get_run(
    request: AgentRequest,
    trace_id: TraceId,
    wait: Annotated[
        float, Query(ge=0, le=waiting.LONGEST_WAIT, description="Seconds to wait while it is running.")
    ] = 0,
) -> HttpResponse:
    """Any run that you started, or in which you have a span or a proposal."""
    run = run_named(trace_id)
    changed = waiting.watch(run.pk) if wait else None
    body = represent_run(run, request.auth)
    if changed is None or body.state != RunState.RUNNING:
        return as_json(body)
    return HeldResponse(body.model_dump_json(), changed=changed, seconds=wait)
