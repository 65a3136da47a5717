"""A tenant's configuration, loaded once for each version of it. Its rows are shared: never change them."""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from typing import Any

from django.dispatch import Signal
from django.utils import timezone
from django.utils.functional import cached_property
from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django_scopes import ScopeError, get_scope

from approvals.flags import Flag
from approvals.kinds import BUILT_IN
from approvals.kinds.line import Line, Part, Verified
from approvals.models import Check, Effect, Kind, Lookup, Proposal, Rule
from connectors.network.address_guard import may_coincide
from formats.messages import Message
from infra.db import sql
from tenants.audit.audit_log import digest
from tenants.models import Connection, Member, Principal, StandIn, Team, Tenant, Tool

# Grants belong to the app above. Its receiver answers with an agent's id, a connection's id and a tool for each.
granted_writes = Signal()


def _built_in_check(kind: Kind, subject: str = "", **fields: Any) -> Check:
    check = Check(kind=kind, connection=kind.connection, **fields)
    check.subject = subject
    return check


def active_rules() -> list[Rule]:
    return list(Rule.objects.filter(is_active=True).select_related("agent", "team"))


class TenantConfig:
    def __init__(self, tenant: Tenant) -> None:
        self.tenant = tenant
        self.connections = {each.pk: each for each in Connection.objects.filter(is_active=True)}
        self.kinds = {kind.pk: kind for kind in Kind.objects.select_related("connection")}
        self.tools = {(tool.connection_id, tool.name): tool for tool in Tool.objects.select_related("connection")}
        self.members = {member.pk: member for member in Member.objects.select_related("user")}
        self.supervisors = {pk: member for pk, member in self.members.items() if member.can_decide}
        self.names = dict(Principal.objects.values_list("pk", "name"))
        self.agent_names = {pk: name for pk, name in self.names.items() if pk not in self.members}
        self.teams = dict(Team.objects.values_list("pk", "name"))
        self.rules = {rule.name: rule for rule in active_rules()}
        self._stand_ins = list(StandIn.objects.filter(ends_at__gt=timezone.now()))
        self._teams_of: dict[int, set[int]] = {}
        for member_id, team_id in Member.objects.filter(teams__isnull=False).values_list("pk", "teams"):
            self._teams_of.setdefault(member_id, set()).add(team_id)
        self.suspended = dict(Principal.objects.filter(is_suspended=True).values_list("pk", "name"))
        self.answering = set(
            Principal.objects.filter(answers_questions=True, is_active=True).values_list("pk", flat=True)
        )
        self.lookups = {lookup.kind_id: lookup for lookup in Lookup.objects.select_related("connection")}
        self._checks = [
            _built_in_check(kind, **built_in)
            for kind in self.kinds.values()
            for built_in in (kind.recipe.checks if kind.recipe else ())
        ]
        self._checks += Check.objects.select_related("connection")
        self._rules_of: dict[int, list[Rule]] = {}
        self._guarded = {
            kind.connection.connector.address_of(kind.action_tool): kind
            for kind in self.kinds.values()
            if kind.family in BUILT_IN
        }

    # A row can be younger than the config in hand by a few milliseconds, hence the fall-backs.
    def kind_of(self, proposal: Proposal) -> Kind:
        return self.kinds.get(proposal.kind_id) or proposal.kind

    def name_of(self, principal_id: int) -> str:
        return self.names.get(principal_id) or Principal.objects.get(pk=principal_id).name

    def acting_for(self, name: str, absent_id: int | None) -> str:
        if absent_id is None:
            return name
        return _("%(deputy)s for %(absent)s") % {"deputy": name, "absent": self.name_of(absent_id)}

    def path_of(self, proposal: Proposal) -> str:
        """The proposal's URL path, built by hand because `reverse()` is slow."""
        return f"/t/{self.tenant.slug}/proposals/{proposal.pk}/"

    def line_of(self, proposal: Proposal) -> Line:
        kind = self.kind_of(proposal)
        amounts = [f"checks.{check.name}.{path}" for check in self.checks_of(kind) for path in check.amounts]
        line = kind.shape.line(proposal.payload, Verified(proposal.verified_name, proposal.facts, amounts))
        if kind.recipe and kind.recipe.summary and (summary := kind.recipe.summary(proposal.facts)):
            return replace(line, parts=[*line.parts, Part(" · ", "words"), Part(summary, "verified")])
        return line

    def rules_of(self, kind: Kind) -> list[Rule]:
        if kind.pk not in self._rules_of:
            self._rules_of[kind.pk] = [rule for rule in self.rules.values() if rule.covers(kind)]
        return self._rules_of[kind.pk]

    def checks_of(self, kind: Kind) -> list[Check]:
        return [check for check in self._checks if check.kind_id == kind.pk]

    def checks_needed(self, kind: Kind) -> set[str]:
        """The named checks that must answer before anyone approves, since a rule, the line or the action reads them."""
        names: set[str] = {check.name for check in self.checks_of(kind) if check.name}
        readers: list[Kind | Rule] = [kind, *(rule for rule in self.rules_of(kind) if rule.effect != Effect.BATCH)]
        return {name for name in names if any(name in reader.checks_read for reader in readers)}

    def checks_awaited(self, proposal: Proposal) -> set[str]:
        return self.checks_needed(self.kind_of(proposal)).difference(proposal.facts)

    def kind_behind(self, connection: Connection, tool: str) -> Kind | None:
        """The kind needing a person that this tool or webhook carries out, through any connection to that address."""
        address = connection.connector.address_of(tool)
        return next((kind for guarded, kind in self._guarded.items() if may_coincide(address, guarded)), None)

    def is_paused_or_suspended(self, proposal: Proposal) -> bool:
        paused = self.tenant.is_paused or self.kind_of(proposal).connection.is_paused
        return paused or proposal.proposer_id in self.suspended

    def needs_person(self, kind: Kind) -> bool:
        always = kind.family in BUILT_IN or kind.is_tool_call
        return always or self.kind_behind(kind.connection, kind.action_tool) is not None

    def tool_of(self, proposal: Proposal) -> Tool | None:
        """The one that a held call is for."""
        kind = self.kind_of(proposal)
        return self.tools.get((kind.connection_id, proposal.payload["tool"])) if kind.is_tool_call else None

    def tool_digest_of(self, proposal: Proposal) -> str:
        return digest(tool.accepted) if (tool := self.tool_of(proposal)) else ""

    def objections_to_target(self, proposal: Proposal) -> list[Flag]:
        kind = self.kind_of(proposal)
        if not kind.is_tool_call:
            removed = Flag(
                code="connection_removed",
                message=Message("{tool} was removed", tool=kind.connection),
                blocks=True,
            )
            return [] if kind.connection.is_active else [removed]
        if objection := self._objection_to_held_call(proposal, kind):
            return [Flag(code="tool_changed", message=objection, blocks=True)]
        if proposal.tool_digest != (accepted := self.tool_digest_of(proposal)):  # Each further change is a new warning.
            return [
                Flag(
                    code="tool_changed",
                    message=Message("{tool} has changed since this was proposed", tool=proposal.payload["tool"]),
                    source=accepted,
                )
            ]
        return []

    def _objection_to_held_call(self, proposal: Proposal, kind: Kind) -> str:
        """Why a call that the gateway held can no longer be made, if it cannot."""
        name = proposal.payload["tool"]
        if guarded := self.kind_behind(kind.connection, name):
            return Message("{tool} now carries out {kind}, which must be proposed as such", tool=name, kind=guarded)
        tool = self.tool_of(proposal)
        if tool is None or tool.offered is None or not kind.connection.is_active:
            return Message("{name} no longer offers {tool}", name=kind.connection, tool=name)
        if (proposal.proposer_id, kind.connection_id, name) not in self._granted_writes:
            return Message("The agent may no longer call {tool}", tool=name)
        return (
            Message("{tool} has changed, and an admin has yet to accept that", tool=name) if tool.is_suspended else ""
        )

    @cached_property
    def _granted_writes(self) -> set[tuple[int, int, str]]:
        answers: list[Any] = granted_writes.send(TenantConfig)
        return {write for _receiver, writes in answers for write in writes}

    def teams_of(self, member_id: int) -> set[int]:
        return self._teams_of.get(member_id, set())

    def team_names(self, team_ids: Collection[int]) -> str:
        return get_text_list([*sorted(self.teams.get(pk, "?") for pk in team_ids)], _("and"))

    def covered_by(self, member_id: int) -> list[Member]:
        """Those for whom the member stands in now. It is not passed on to the member's own stand-in."""
        away = [each.absent_id for each in self._stand_ins if each.deputy_id == member_id and each.is_in_force]
        return [self.supervisors[pk] for pk in away if pk in self.supervisors]

    def paired_with(self, member_id: int) -> set[int]:
        pairs = [{each.absent_id, each.deputy_id} for each in self._stand_ins if each.is_in_force]
        return {other for pair in pairs if member_id in pair for other in pair - {member_id}}


@lru_cache(maxsize=256)
def _cached(tenant: Tenant, config_version: int) -> TenantConfig:
    return TenantConfig(tenant)


def config_of(tenant: Tenant) -> TenantConfig:
    """Call it with that tenant in scope."""
    if get_scope().get("tenant") != tenant.pk:
        raise ScopeError(f"Tenant {tenant.pk} is not in scope.")
    return _cached(tenant, tenant.config_version)


@lru_cache(maxsize=256)
def _tenant_at(tenant_id: int, config_version: int) -> Tenant:
    return Tenant.objects.get(pk=tenant_id)


def current_config(tenant_id: int) -> TenantConfig:
    [(version,)] = sql.run("SELECT config_version FROM tenants_tenant WHERE id = %s", [tenant_id])
    return config_of(_tenant_at(tenant_id, version))
