"""Takes away what the file leaves out. Rows that the history refers to are switched off, and the rest deleted."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from django.db.models import ProtectedError

from agents import keys
from agents.models import Agent, Grant, Hosting, Key, ModelPrice
from approvals.kinds.tool_call import TOOL_CALL
from approvals.models import Check, Kind, Lookup, Rule, SlackChannel
from mehet.tenantfile.reading import FileError
from mehet.tenantfile.schema import (
    TenantFile,
)
from tenants.models import Configuration, Connection, Member, Team

Audited = Callable[[Configuration, str], AbstractContextManager[None]]


def prune(file: TenantFile, audited: Audited) -> None:
    unlisted: list[Any] = [
        *Rule.objects.exclude(name__in=[entry.name for entry in file.rules]),
        *SlackChannel.objects.exclude(name__in=[entry.name for entry in file.slack]),
        *Check.objects.exclude(kind__name__in=[entry.name for entry in file.kinds]),
        *Lookup.objects.exclude(kind__name__in=[entry.name for entry in file.kinds]),
        *ModelPrice.objects.exclude(name__in=[entry.name for entry in file.prices]),
        *Grant.objects.exclude(agent__name__in=[entry.name for entry in file.agents]),
        *Hosting.objects.exclude(agent__name__in=[entry.name for entry in file.agents]),
        *Member.objects.exclude(handle__in=[entry.email.lower() for entry in file.members]),
        *Agent.objects.exclude(name__in=[entry.name for entry in file.agents]),
        *Kind.objects.exclude(name__in=[TOOL_CALL, *(entry.name for entry in file.kinds)]),
        *Connection.objects.exclude(name__in=[entry.name for entry in file.connections]),
        *Team.objects.exclude(name__in=[name for entry in file.members for name in entry.teams]),
    ]
    for row in unlisted:
        with audited(row, "removed"):
            if isinstance(row, Member | Agent) or not try_to_delete(row):
                _switch_off(row)
    keyless = [entry.name for entry in file.agents if entry.key is None]
    for key in Key.objects.filter(agent__name__in=keyless, from_file=True, revoked_at=None):
        with audited(key, "revoked"):
            keys.revoke(key)


def try_to_delete(row: Configuration) -> bool:
    try:
        type(row).objects.get(pk=row.pk).delete()  # A copy, so that `row` keeps its id for the audit.
    except ProtectedError:
        return False
    return True


def _switch_off(row: Any) -> None:
    if isinstance(row, Connection) and (kind := row.kinds.filter(is_active=True).first()):
        raise FileError(f"kinds: {kind.name}: connection: {row.name} is not in the file, and would be pruned.")
    if not isinstance(row, Team):  # A team stays for as long as something requires it.
        row.is_active = False
        row.save()
