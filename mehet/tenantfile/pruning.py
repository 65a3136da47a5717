"""Takes away what the file leaves out. Rows that the history refers to are switched off, and the rest deleted."""

from typing import Any

from agents.access import keys
from agents.models import Agent, Grant, Hosting, Key, ModelPrice
from alerts.models import SlackApp
from approvals.kinds.tool_call import TOOL_CALL
from approvals.models import WAITING, AlertChannel, Check, Kind, Lookup, Proposal, Rule
from approvals.validation.names import rule_naming
from mehet.tenantfile.baseline import Applied
from mehet.tenantfile.merging import Merger, try_to_delete
from mehet.tenantfile.reading import FileError
from mehet.tenantfile.values import values_of
from tenants.models import Connection, Member, Team


def prune(merger: Merger) -> None:
    for rule in merger.unlisted(Rule.objects.all()):
        merger.remove(rule)
    kinds = merger.unlisted(Kind.objects.exclude(name=TOOL_CALL))
    # A kind with proposals keeps its checks and its lookup, since those proposals can still be decided or sent back.
    unused = [kind for kind in kinds if not Proposal.objects.filter(kind=kind).exists()]
    rows: list[Any] = [*Check.objects.filter(kind__in=unused), *Lookup.objects.filter(kind__in=unused)]
    for model in (AlertChannel, SlackApp, ModelPrice, Grant, Hosting, Member, Agent):
        rows += merger.unlisted(model.objects.all())
    for row in [*rows, *kinds, *merger.unlisted(Connection.objects.all()), *merger.unlisted(Team.objects.all())]:
        if _is_in_use(row):
            merger.report.kept.append(f"{row._meta.verbose_name} {row}: A setting of the admin's uses it.")
            continue
        with merger.audited(row, "removed"):
            if isinstance(row, Member | Agent) or not try_to_delete(row):
                _switch_off(row, merger)
    for key in merger.unlisted(Key.objects.filter(agent__is_active=True, from_file=True, revoked_at=None)):
        with merger.audited(key, "revoked"):
            keys.revoke(key)
        merger.baseline.replace(Key, merger.baseline.of_row(key), None)


def _is_in_use(row: Any) -> bool:
    if isinstance(row, Connection):
        return any(model.objects.filter(connection=row, kind__is_active=True).exists() for model in (Check, Lookup))
    return isinstance(row, Team) and row.members.filter(is_active=True).exists()


def _switch_off(row: Any, merger: Merger) -> None:
    if isinstance(row, Connection) and (kind := row.kinds.filter(is_active=True).first()):
        raise FileError(f"kinds: {kind.name}: connection: {row.name} is not in the file, and would be pruned.")
    if isinstance(row, Team):  # A team stays for as long as something requires it.
        return
    if row.is_active:
        if isinstance(row, Agent) and (rule := rule_naming(row)):  # The file may only have given it another name.
            raise FileError(f"rules: {rule}: It names the agent {row}, which is not in the file and would be pruned.")
        row.is_active = False
        row.save()
        if isinstance(row, Connection) and (
            count := Proposal.objects.filter(connection=row, state__in=WAITING).count()
        ):
            merger.report.effects.append(f"Proposals that wait for {row}, and can no longer be approved: {count}.")
    # Listing it again is then a change in the file, which brings it back.
    last = merger.baseline.of_row(row)
    applied = last or Applied(row.pk, values_of(row))
    applied.values["is_active"] = False
    merger.baseline.replace(type(row), last, applied)
