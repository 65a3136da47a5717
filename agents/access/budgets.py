"""Step and cost limits. A step is counted first and judged after, in one transaction, so parallel calls queue on
the row and cannot overshoot. The order of locks is always meter, then run.

The statements are SQL because each has to insert or add and then answer, which takes the ORM three round trips.
"""

import json
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from django.utils import timezone

from agents.access.costs import BILLION, UNPRICED, dollars, midnight_of
from agents.models import Agent, Span
from infra.db import sql

NO_LIMIT = 2**62
CODES = ("steps_per_hour", "cost_per_day", "steps_per_run", "cost_per_run", "unpriced_model")

METER = """
    INSERT INTO agents_meter AS kept (tenant_id, agent_id, hour, steps, day, charged) VALUES (%s, %s, %s, %s, %s, %s)
    ON CONFLICT (agent_id) DO UPDATE SET
        steps = excluded.steps + CASE WHEN kept.hour >= excluded.hour THEN kept.steps ELSE 0 END,
        hour = CASE WHEN kept.hour >= excluded.hour THEN kept.hour ELSE excluded.hour END,
        charged = excluded.charged + CASE WHEN kept.day >= excluded.day THEN kept.charged ELSE 0 END,
        day = CASE WHEN kept.day >= excluded.day THEN kept.day ELSE excluded.day END
    RETURNING steps, charged
"""
RUN = """
    INSERT INTO agents_run AS kept
        (tenant_id, trace_id, agent_id, created_at, steps, charged, step_limit, cost_limit, strikes)
    VALUES (%s, %s, %s, %s, %s, %s, %s, %s, '{}')
    ON CONFLICT (tenant_id, trace_id) DO UPDATE SET
        steps = kept.steps + excluded.steps,
        charged = kept.charged + excluded.charged,
        step_limit = CASE WHEN kept.step_limit < excluded.step_limit THEN kept.step_limit ELSE excluded.step_limit END,
        cost_limit = CASE WHEN kept.cost_limit < excluded.cost_limit THEN kept.cost_limit ELSE excluded.cost_limit END
    RETURNING id, steps, charged, step_limit, cost_limit, CAST(strikes AS TEXT)
"""


class OverLimit(Exception):
    def __init__(self, code: str, sentence: str) -> None:
        super().__init__(sentence)
        self.code = code


@dataclass(frozen=True)
class Tally:
    run_id: int
    steps: int
    charged: int
    step_limit: int
    cost_limit: int
    strikes: dict[str, tuple[int, str]]


class Limits(NamedTuple):
    """In the units that are stored."""

    steps_per_hour: int
    cost_per_day: int
    steps_per_run: int
    cost_per_run: int


def _step_limit(steps: int | None) -> int:
    return NO_LIMIT if steps is None else steps


def _cost_limit(usd: Decimal | None) -> int:
    return NO_LIMIT if usd is None else int(usd * BILLION)


def day_of(agent: Agent, moment: datetime) -> int:
    return moment.astimezone(ZoneInfo(agent.tenant.timezone)).toordinal()


def limits_of(agent: Agent) -> Limits:
    return Limits(
        steps_per_hour=_step_limit(agent.steps_per_hour),
        cost_per_day=_cost_limit(agent.cost_per_day),
        steps_per_run=_step_limit(agent.steps_per_run),
        cost_per_run=_cost_limit(agent.cost_per_run),
    )


def add_to_meter(agent: Agent, *, steps: int = 0, cost: int = 0) -> tuple[int, int]:
    """The agent's steps in this hour, and its cost on this day of the tenant's."""
    now = timezone.now()
    hour, day = int(now.timestamp()) // 3600, day_of(agent, now)
    [(used_steps, charged)] = sql.run(METER, [agent.tenant_id, agent.pk, hour, steps, day, cost])
    return used_steps, charged


def add_to_run(agent: Agent, trace_id: str, *, steps: int = 0, cost: int = 0) -> Tally:
    """Starts the run if it is new. From now on, the agent's limits for a run bind everyone in it."""
    limits = limits_of(agent)
    of_run = limits.steps_per_run, limits.cost_per_run
    [row] = sql.run(RUN, [agent.tenant_id, trace_id, agent.pk, timezone.now(), steps, cost, *of_run])
    run_id, used_steps, charged, step_limit, cost_limit, strikes = row
    return Tally(run_id, used_steps, charged, step_limit, cost_limit, json.loads(strikes))


def take_step(agent: Agent, trace_id: str, *, cost: int = 0) -> Tally:
    """Reserves a step, and `cost` with it. The caller holds a transaction, which OverLimit must roll back."""

    def is_past(charged: int, limit: int) -> bool:
        return charged > limit or charged - cost >= limit  # A spent budget stops even a call that is free.

    limits = limits_of(agent)
    steps, charged = add_to_meter(agent, steps=1, cost=cost)
    if steps > limits.steps_per_hour:
        sentence = f"This agent has used its {agent.steps_per_hour} steps for this hour. Stop until the next one."
        raise OverLimit("steps_per_hour", sentence)
    if is_past(charged, limit := limits.cost_per_day):
        raise OverLimit("cost_per_day", f"This agent has reached its limit of ${dollars(limit)} for today. Stop.")
    tally = add_to_run(agent, trace_id, steps=1, cost=cost)
    if tally.steps > tally.step_limit:
        raise OverLimit("steps_per_run", f"This run has used its {tally.step_limit} steps. Stop, and say what is left.")
    if is_past(tally.charged, tally.cost_limit):
        sentence = f"This run has reached its limit of ${dollars(tally.cost_limit)}. Stop, and say what is left."
        raise OverLimit("cost_per_run", sentence)
    if tally.cost_limit < NO_LIMIT:
        _require_prices("run_id = %s", tally.run_id)
    if limits.cost_per_day < NO_LIMIT:
        today = "tenant_id = %s AND agent_id = %s AND started_at >= %s"
        _require_prices(today, agent.tenant_id, agent.pk, midnight_of(agent.tenant))
    return tally


def _require_prices(among: str, *parameters: Any) -> None:
    for (model,) in sql.values(Span, ("model",), f"{UNPRICED} AND {among}", *parameters, after="LIMIT 1"):
        sentence = f"The model {model} has no price" if model else "A model call has no model's name"
        raise OverLimit("unpriced_model", f"{sentence}, so the cost limit cannot hold. Stop, and tell an admin.")
