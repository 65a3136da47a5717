"""Costs are whole billionths of a US dollar, so that sums are exact on either database."""

from datetime import timedelta

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from agents.models.agent import Agent
from tenants.models import Tenant, TenantOwned

LONGEST_NAME = 200


class Run(TenantOwned):
    """One trace, and what it has used of its limits. `agents.access.budgets` keeps the counts."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    trace_id = models.CharField(max_length=32)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)  # The first to be heard of.
    created_at = models.DateTimeField()
    steps = models.BigIntegerField(default=0)
    charged = models.BigIntegerField(default=0)  # Spent, or reserved for a call in flight.
    # The lowest limits of all the agents that have a span or a proposal in it.
    step_limit = models.BigIntegerField()
    cost_limit = models.BigIntegerField()
    # For each tool: how often in a row its arguments were bad, and in which batch. Hosted agents each have their own.
    strikes = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "trace_id"], name="run_trace_unique")]
        indexes = [models.Index(fields=["tenant", "created_at", "id"], name="run_by_time")]

    def __str__(self) -> str:
        return self.trace_id


class Meter(TenantOwned):
    """What an agent has used in the current hour and day, across all its runs."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    agent = models.OneToOneField(Agent, models.PROTECT, primary_key=True, related_name="+")
    hour = models.BigIntegerField()
    steps = models.BigIntegerField()
    day = models.BigIntegerField()
    charged = models.BigIntegerField()

    def __str__(self) -> str:
        return f"Meter of agent {self.agent_id}"


class Span(TenantOwned):
    class Kind(models.TextChoices):
        AGENT = "agent", _("Agent")
        MODEL = "model", _("Model call")
        TOOL = "tool", _("Tool call")
        HANDOFF = "handoff", _("Handoff")
        STEP = "step", _("Step")
        # These three are never stored. They are read from a proposal's audit events.
        WAIT = "wait", _("Wait")
        DECISION = "decision", _("Decision")
        EXECUTION = "execution", _("Execution")

    class Status(models.TextChoices):
        OK = "ok", _("OK")
        ERROR = "error", _("Error")
        REFUSED = "refused", _("Refused")

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="spans", db_index=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    span_id = models.CharField(max_length=16)
    parent_span_id = models.CharField(max_length=16, blank=True)
    name = models.CharField(max_length=LONGEST_NAME)
    kind = models.CharField(max_length=10, choices=Kind)
    is_reported = models.BooleanField(default=False)  # Sent by the agent, and so only its word.
    status = models.CharField(max_length=10, choices=Status, default=Status.OK)
    code = models.CharField(max_length=40, blank=True)  # Why it failed or was refused.
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    proposal_id = models.UUIDField(null=True)
    write_key = models.CharField(max_length=64, blank=True)  # Of a write to a server that takes no idempotency key.

    # All three stay empty where a tenant stores no content.
    input = models.TextField(blank=True)
    output = models.TextField(blank=True)
    note = models.TextField(blank=True)  # For people. It can name addresses, which agents are not told.

    tool = models.CharField(max_length=LONGEST_NAME, blank=True)
    model = models.CharField(max_length=LONGEST_NAME, blank=True)
    provider = models.CharField(max_length=LONGEST_NAME, blank=True)
    input_tokens = models.BigIntegerField(default=0)  # With those read from and written to the cache.
    output_tokens = models.BigIntegerField(default=0)
    cache_read_tokens = models.BigIntegerField(default=0)
    cache_write_tokens = models.BigIntegerField(default=0)
    cost = models.BigIntegerField(null=True)  # Null on a model call means unpriced.
    saved = models.BigIntegerField(default=0)  # By the cache. Writing to it costs extra, so this can be negative.

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "write_key"], condition=~Q(write_key=""), name="span_write_once"),
            models.UniqueConstraint(fields=["run", "span_id"], name="span_unique"),
        ]
        indexes = [
            models.Index(fields=["tenant", "started_at"], name="span_by_time"),
            models.Index(fields=["tenant", "model"], condition=Q(kind="model", cost=None), name="span_unpriced"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def lasted(self) -> timedelta | None:
        return self.ended_at - self.started_at if self.ended_at else None
