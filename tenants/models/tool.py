from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from tenants.models.connection import Connection
from tenants.models.tenant import Configuration

LONGEST_NAME = 128
UNKNOWN_TOOL = "unknown_tool"


class Tool(Configuration):
    """What a connection was seen to offer. A description reaches models, so a change to it is a change of prompt."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="+", verbose_name=_("connection"))
    name = models.CharField(_("name"), max_length=LONGEST_NAME)
    accepted = models.JSONField(editable=False)  # The definition that agents get.
    offered = models.JSONField(null=True, editable=False)  # The server's latest. Null once it has dropped the tool.

    class Meta:
        verbose_name = _("tool")
        verbose_name_plural = _("tools")
        ordering = ["connection__name", "name"]
        constraints = [models.UniqueConstraint(fields=["connection", "name"], name="tool_name_unique")]

    def __str__(self) -> str:
        return f"{self.connection.name}__{self.name}"

    @property
    def is_suspended(self) -> bool:
        return self.offered is not None and self.offered != self.accepted


def require_offered(field: str, connection: Connection, names: Iterable[str]) -> None:
    """Refuses a tool that the server did not offer when it was last asked. It may not have been asked yet."""
    if connection.has_moved or not connection.connector.defines_own_tools:
        return
    offered = Tool.objects.filter(connection=connection, offered__isnull=False)
    known = list(offered.values_list("name", flat=True))
    if known and (unknown := sorted(set(names) - {"", *known})):
        cause = _(
            "%(connection)s offers no tool %(tool)s. The nearest is %(nearest)s. For a new one, discover tools again."
        )
        values = {
            "connection": connection,
            "tool": unknown[0],
            "nearest": get_close_matches(unknown[0], known, 1, 0)[0],
        }
        raise ValidationError({field: ValidationError(cause, code=UNKNOWN_TOOL, params=values)})


def validate_offered(row: Any) -> None:
    """For a row with a connection and a tool. A stored choice stands, or a server could lock its admins out of it."""
    if not type(row).objects.filter(pk=row.pk, connection=row.connection_id, tool=row.tool).exists():
        require_offered("tool", row.connection, [row.tool])


def validate_new_read_tools(connection: Connection) -> None:
    if stored := Connection.objects.filter(pk=connection.pk).first():
        connection.has_moved = stored.url != connection.url
        require_offered("read_tools", connection, set(connection.read_tools) - set(stored.read_tools))
