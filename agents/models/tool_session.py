from django.db import models
from django.db.models import Q

from agents.models.agent import Agent
from agents.models.run import Run
from tenants.models import Connection, Tenant, TenantOwned


class ToolSession(TenantOwned):
    """The session that one agent has with a stateful MCP server in one run. Any process can go on in it."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    connection = models.ForeignKey(Connection, models.CASCADE, related_name="+", db_index=False)
    destination = models.CharField(max_length=64)  # A digest. The id goes to no other address or account.
    session_id = models.TextField()
    protocol_version = models.TextField()
    has_writes = models.BooleanField(default=False)
    closes_at = models.DateTimeField(null=True)  # Null once it is closed.
    lost_at = models.DateTimeField(null=True)  # When the agent was first told that it is gone.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "agent", "connection"], name="tool_session_unique")]
        indexes = [models.Index(fields=["closes_at"], condition=Q(closes_at__isnull=False), name="tool_session_open")]

    def __str__(self) -> str:
        return f"Session of run {self.run_id} with connection {self.connection_id}"
