from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.models.agent import Agent
from tenants.models import Configuration, Connection
from tenants.models.tool import LONGEST_NAME, validate_offered


class Grant(Configuration):
    """One write on an agent's list. Reads are granted by connection."""

    class Mode(models.TextChoices):
        APPROVAL = "approval", _("After a person's approval")
        ALLOW = "allow", _("Directly")

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="grants", verbose_name=_("agent"))
    connection = models.ForeignKey(Connection, models.PROTECT, related_name="+", verbose_name=_("connection"))
    tool = models.CharField(_("tool"), max_length=LONGEST_NAME)
    mode = models.CharField(_("it runs"), max_length=10, choices=Mode, default=Mode.APPROVAL)

    class Meta:
        verbose_name = _("granted write")
        verbose_name_plural = _("granted writes")
        ordering = ["agent__name", "connection__name", "tool"]
        constraints = [models.UniqueConstraint(fields=["agent", "connection", "tool"], name="grant_unique")]

    def __str__(self) -> str:
        return f"{self.agent.name}: {self.tool_name}"

    @property
    def tool_name(self) -> str:
        return f"{self.connection.name}__{self.tool}"

    def clean(self) -> None:
        if not (self.connection_id and self.tool):
            return
        connector = self.connection.connector
        if not connector.has_tools or connector.recipes:
            raise ValidationError({"connection": _("%s has no writes to grant.") % self.connection})
        if not connector.defines_own_tools and self.tool not in self.connection.operations:
            known = ", ".join(self.connection.operations)
            raise ValidationError({"tool": _("Must be one of the connection's operations: %s.") % known})
        validate_offered(self)
