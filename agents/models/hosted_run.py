from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models.agent import Agent
from agents.models.run import Run
from tenants.models import Tenant, TenantOwned


class RunState(models.TextChoices):
    RUNNING = "running", _("Running")
    WAITING = "waiting", _("Waiting for a person")
    DONE = "done", _("Done")
    FAILED = "failed", _("Failed")
    CANCELLED = "cancelled", _("Cancelled")


class HostedRun(TenantOwned):
    """A conversation with a hosted agent. Each of the caller's messages is answered in a turn."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="hosted")
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)  # Whose key started it.
    speaker = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)  # A handoff changes it.
    idempotency_key = models.CharField(max_length=255, blank=True)
    state = models.CharField(max_length=10, choices=RunState, default=RunState.RUNNING)
    due_at = models.DateTimeField(null=True)  # While a worker has the run, this is when its lease lapses.
    is_on_hold = models.BooleanField(default=False)  # After a restore, since it may have gone on after the backup.
    epoch = models.PositiveIntegerField(default=0)  # Rises with each claim, which shuts the worker before out.
    turn = models.PositiveIntegerField(default=0)  # The number of the message that is being answered.
    last_event = models.PositiveIntegerField(default=0)
    phrases = models.JSONField()  # "holding" and "waiting", in the caller's language.
    # Pydantic AI's messages as text, since jsonb would reorder keys and so spoil the prompt cache.
    history = models.TextField(default="[]")
    output = models.JSONField(null=True)
    error = models.JSONField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "idempotency_key"], condition=~Q(idempotency_key=""), name="hosted_run_key_unique"
            )
        ]
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="hosted_run_due")]

    def __str__(self) -> str:
        return str(self.run)

    @property
    def is_active(self) -> bool:
        return self.state in (RunState.RUNNING, RunState.WAITING)


class RunEvent(TenantOwned):
    class Type(models.TextChoices):
        MESSAGE = "message"
        HOLDING = "holding"
        OUTPUT = "output"
        STATE = "state"

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    run = models.ForeignKey(HostedRun, models.CASCADE, related_name="events", db_index=False)
    number = models.PositiveIntegerField()
    type = models.CharField(max_length=10, choices=Type)
    data = models.JSONField()
    idempotency_key = models.CharField(max_length=255, blank=True)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="run_event_unique")]

    def __str__(self) -> str:
        return f"{self.type} {self.number}"


class JournalEntry(TenantOwned):
    """One call of the current turn. It is written before the call, and gets its value after."""

    id = models.UUIDField(primary_key=True)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    run = models.ForeignKey(HostedRun, models.CASCADE, related_name="journal")
    is_write = models.BooleanField(default=False)
    proposal_id = models.UUIDField(null=True)
    value = models.TextField(blank=True)  # JSON.

    def __str__(self) -> str:
        return str(self.pk)
