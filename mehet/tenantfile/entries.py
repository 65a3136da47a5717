"""Turns each entry of the file into the settings of its rows."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypeVar, cast

from django.core.exceptions import ValidationError

from agents.access import keys
from agents.hosted.validation import validate_references
from agents.models import Agent, Grant, Hosting, Key, ModelPrice
from alerts.channels import webhook_channels
from alerts.models import SlackApp
from approvals.models import AlertChannel, Check, Effect, Kind, Lookup, Rule
from approvals.validation.names import following_agents_name
from connectors import CONNECTORS, all_settings, secret_names
from connectors.oauth import OAuthSettings
from mehet.tenantfile import pruning
from mehet.tenantfile.baseline import Applied
from mehet.tenantfile.merging import Merger
from mehet.tenantfile.reading import FileError, at
from mehet.tenantfile.schema import (
    AgentEntry,
    AlertChannelEntry,
    CheckEntry,
    ConnectionEntry,
    HostingEntry,
    KindEntry,
    LookupEntry,
    MemberEntry,
    PriceEntry,
    Requirement,
    RuleEntry,
    TenantFile,
)
from tenants.accounts import account_for, require_free_to_join, welcome
from tenants.consistency import Inconsistent, require_consistent
from tenants.models import Configuration, Connection, Member, Team

Row = TypeVar("Row", bound=Configuration)


class Applier:
    def __init__(self, merger: Merger) -> None:
        self.merger, self.tenant = merger, merger.tenant
        self.by_name: dict[tuple[type, str], Any] = {}  # An admin may have renamed one, or switched it off.
        self.channel_types: dict[str, str] = {}  # Alert channels of all types share one set of names.

    def apply(self, file: TenantFile, *, prune: bool) -> None:
        emails = [entry.email.lower() for entry in file.members]
        sections: list[tuple[str, Sequence[Any], Any]] = [
            ("members", file.members, self.member),
            ("connections", file.connections, self.connection),
            ("kinds", file.kinds, self.kind),
            ("prices", file.prices, self.price),
            ("agents", file.agents, partial(self.agent, prune=prune)),
            # These come after the agents, which their expressions can name.
            ("kinds", file.kinds, self.questions),
            ("rules", file.rules, self.rule),
            *((name, getattr(file, name), partial(self.alert_channel, name)) for name in webhook_channels()),
        ]
        if file.slack_app:
            with at("slack_app"):
                found = self.merger.find(SlackApp)
                self.merger.merge_unless_deleted(*found, file.slack_app.model_dump(), SlackApp.set_credentials)
        for section, entries, apply_entry in sections:
            names = emails if section == "members" else [entry.name for entry in entries]
            for name, count in Counter(names).items():
                if count > 1:
                    raise FileError(f"{section}: {name}: It is listed {count} times.")
            for name, entry in zip(names, entries, strict=True):
                with at(f"{section}: {name}"):
                    apply_entry(entry)
        if prune:
            pruning.prune(self.merger)
        for kind in Kind.objects.filter(is_active=True).select_related("connection"):
            with at(f"kinds: {kind.name}"):  # One that the file leaves out may no longer fit its connection.
                kind.clean()
        # Only now, since agents may name those further down. An admin may take away what they name.
        is_the_files = not self.merger.overruled & {Agent, Grant, Hosting, Connection, Kind}
        for hosting in Hosting.objects.filter(
            agent__name__in=[entry.name for entry in file.agents] if is_the_files else []
        ):
            with at(f"agents: {hosting}"):
                validate_references(hosting)
        try:
            require_consistent(self.tenant)
        except Inconsistent as error:
            raise FileError(str(error)) from None

    def named(self, model: type[Row], name: str, *, field: str) -> Row:
        if listed := self.by_name.get((model, name)):
            return cast(Row, listed)
        row = model.objects.filter(name=name).first()
        if row is None or not getattr(row, "is_active", True):
            raise ValidationError({field: f"There is no {model._meta.verbose_name} named {name}."})
        return row

    def merge_named(self, model: type[Row], name: str, wanted: dict[str, Any], **options: Any) -> Row:
        row = self.merger.merge(*self.merger.find(model, name=name), wanted | {"name": name}, **options)
        self.by_name[model, name] = row
        return row

    def team(self, name: str) -> Team:
        try:
            return self.by_name.get((Team, name)) or self.merge_named(Team, name, {})
        except ValidationError as error:  # Its "name" would be taken for the member's.
            raise ValidationError({"teams": error.messages}) from error

    def member(self, entry: MemberEntry) -> None:
        member, applied = self.merger.find(Member, handle=entry.email.lower())
        if is_new := member.pk is None:
            user = account_for(self.tenant, entry.email, entry.password, by_operator=True)
            user.save()
            member.user = user
        wanted: dict[str, Any] = {f"is_{role}": role in entry.roles for role in ("supervisor", "admin", "auditor")}
        wanted |= {"is_limited": entry.limits is not None, "limits": entry.limits or {}, "is_active": True}
        wanted["daily_limits"] = entry.daily_limits
        wanted |= {"name": entry.name or entry.email.partition("@")[0], "teams": [*map(self.team, entry.teams)]}
        self.merger.merge(member, applied, wanted)
        if member.is_invited:
            require_free_to_join(member.user, self.tenant)
            with self.merger.audited(member, "admitted"):
                member.is_invited = False
                member.save()
        if is_new and welcome(member, has_their_password=bool(entry.password)):
            self.merger.report.changes.append(f"invited {member.handle}")

    def connection(self, entry: ConnectionEntry) -> None:
        if entry.type not in CONNECTORS:
            raise ValidationError({"type": f"Must be one of: {', '.join(CONNECTORS)}."})
        # A setting that is left out is None whatever its type, which pydantic would warn about.
        wanted = entry.model_dump(mode="json", warnings=False) | {"is_active": True}
        oauth: Any = wanted.pop("oauth") or {}
        for name in OAuthSettings.declared():
            wanted[name] = oauth.get(name) or wanted.get(name)
            if not oauth and name in secret_names() and issubclass(CONNECTORS[entry.type].settings, OAuthSettings):
                wanted[name] = wanted[name] or ""  # Its secrets go when `oauth` does.
        for name, setting in all_settings().items():
            if setting.input.is_secret and (given := wanted.pop(name)) is not None:  # One that is left out stays.
                wanted[name] = setting.as_credential(given)
        self.merge_named(Connection, entry.name, wanted, set_secrets=Connection.set_credentials)

    def kind(self, entry: KindEntry) -> None:
        named = {
            "connection": self.named(Connection, entry.connection, field="connection"),
            "escalate_to": self.named(Team, entry.escalate_to, field="escalate_to") if entry.escalate_to else None,
        }
        settings = entry.model_dump(by_alias=True, exclude={"checks", "lookup"}) | entry.outcome.columns()
        self.merge_named(Kind, entry.name, settings | named | {"is_active": True})

    def questions(self, entry: KindEntry) -> None:
        kind, merger = self.named(Kind, entry.name, field="name"), self.merger

        def wanted(question: LookupEntry) -> dict[str, Any]:
            connection = self.named(Connection, question.connection, field="connection")
            return question.model_dump() | {"kind": kind, "connection": connection}

        checks = []
        for number, question in enumerate(entry.checks, 1):
            with at(f"kinds: {entry.name}: checks: entry {number}"):
                checks.append(wanted(question))
        for number, (check, applied) in enumerate(zip(checks, self.earlier_checks(kind, checks), strict=True), 1):
            # One that is new to the file may be one that an admin has added.
            alike = {"pk": applied.pk} if applied else {"kind": kind, "tool": check["tool"], "holds": check["holds"]}
            rows = [
                row
                for row in merger.unlisted(Check.objects.filter(**alike))
                if applied or not merger.baseline.of_row(row)
            ]
            with at(f"kinds: {entry.name}: checks: entry {number}"):
                merger.merge_unless_deleted(rows[0] if rows else Check(tenant=self.tenant), applied, check)
        if entry.lookup:
            with at(f"kinds: {entry.name}: lookup"):
                merger.merge_unless_deleted(*merger.find(Lookup, kind=kind), wanted(entry.lookup))
        for row in merger.unlisted([*Check.objects.filter(kind=kind), *Lookup.objects.filter(kind=kind)]):
            merger.remove(row)

    def earlier_checks(self, kind: Kind, checks: list[dict[str, Any]]) -> list[Applied | None]:
        """A check needs no name. So each is matched with the same entry as before, or else one that asks the same."""
        left = [each for each in self.merger.baseline.of(Check) if each.values.get("kind") == kind.pk]
        found: list[Applied | None] = [None] * len(checks)
        for names in (CheckEntry.model_fields, ("name", "tool"), ("tool", "holds"), ("tool",)):
            for number, check in enumerate(checks):
                same = (
                    each
                    for each in left
                    if self.merger.is_unchanged(Check, each, {name: check[name] for name in names})
                )
                if names == ("name", "tool") and not check["name"]:
                    continue
                if found[number] is None and (applied := next(same, None)):
                    found[number] = applied
                    left.remove(applied)
        return found

    def rule(self, entry: RuleEntry) -> None:
        effects = [effect for effect in Effect if getattr(entry, effect) not in (None, False)]
        if len(effects) != 1:
            raise ValidationError(f"Give exactly one of: {', '.join(Effect)}.")
        require = entry.require or Requirement()
        wanted: dict[str, Any] = entry.model_dump(include={"name", "kind", "when"}) | {"is_active": True}
        wanted |= {"agent": None, "currency": "", "amount_above": "", "customer_total_above": ""}
        wanted |= {"effect": effects[0], "approvals": require.approvals, "message": entry.reject or entry.warn or ""}
        wanted["team"] = self.named(Team, require.team, field="team") if require.team else None
        self.merger.merge_unless_deleted(*self.merger.find(Rule, name=entry.name), wanted)

    def alert_channel(self, type_name: str, entry: AlertChannelEntry) -> None:
        def set_url(channel: AlertChannel, secrets: dict[str, str]) -> None:
            if "url" in secrets or channel.channel or not channel.encrypted_credentials:
                channel.set_url(secrets.get("url", ""))

        if (other := self.channel_types.setdefault(entry.name, type_name)) != type_name:
            raise ValidationError({"name": f"An entry under {other} has this name."})
        wanted = entry.model_dump() | {"type": type_name, "language": entry.language or self.tenant.language}
        wanted["team"] = self.named(Team, entry.team, field="team") if entry.team else None
        self.merger.merge_unless_deleted(*self.merger.find(AlertChannel, name=entry.name), wanted, set_url)

    def price(self, entry: PriceEntry) -> None:
        self.merger.merge_unless_deleted(*self.merger.find(ModelPrice, name=entry.name), entry.model_dump())

    def agent(self, entry: AgentEntry, *, prune: bool) -> None:
        callback = self.named(Connection, entry.callback, field="callback") if entry.callback else None
        if callback and callback.type != "webhook":
            raise ValidationError({"callback": f"{callback} is not a webhook."})
        reads = [self.named(Connection, name, field="reads") for name in entry.reads]
        if without_tools := [each for each in reads if not each.connector.has_tools]:
            raise ValidationError({"reads": f"{without_tools[0]} has no tools."})
        wanted = entry.limits.model_dump() | {"is_active": True, "callback": callback, "reads": reads}
        wanted["answers_questions"] = entry.answers_questions
        wanted["kinds"] = [self.named(Kind, name, field="kinds") for name in entry.kinds]
        old_name = self.merger.find(Agent, name=entry.name)[0].name
        agent = self.merge_named(Agent, entry.name, wanted)
        for row in following_agents_name(old_name, agent.name) if old_name != agent.name else ():
            with self.merger.audited(row):
                row.save()
        self.writes(agent, entry.writes)
        self.hosting(agent, entry)
        # Both are parts of the agent's entry, so what it no longer has is taken away.
        for row in self.merger.unlisted([*agent.grants.all(), *Hosting.objects.filter(agent=agent)]):
            self.merger.remove(row, also_the_admins=prune)
        if entry.key is not None:
            self.key(agent, entry.key)

    def hosting(self, agent: Agent, entry: AgentEntry) -> None:
        wanted = entry.model_dump(include=set(HostingEntry.model_fields) - {"model"})
        if not (entry.model or any(wanted.values())):
            return
        wanted |= {"agent": agent, "connection": None, "model_name": ""}
        if model := entry.model:
            wanted |= {"model_name": model.name, "max_tokens": model.max_tokens}
            wanted["connection"] = self.named(Connection, model.connection, field="model")
        self.merger.merge_unless_deleted(*self.merger.find(Hosting, agent=agent), wanted)

    def writes(self, agent: Agent, writes: Mapping[str, str]) -> None:
        for name, mode in writes.items():
            with at(f"agents: {agent.name}: writes: {name}"):
                if not (found := re.fullmatch(r"(.+?)__(.+)", name)):
                    raise ValidationError("Name it as the connection, two underscores and the tool.")
                write = {
                    "agent": agent,
                    "connection": self.named(Connection, found[1], field="connection"),
                    "tool": found[2],
                }
                self.merger.merge_unless_deleted(*self.merger.find(Grant, **write), write | {"mode": mode})

    def key(self, agent: Agent, secret: str) -> None:
        """The file holds one key. It replaces the file's earlier one, and leaves those of the admin alone."""
        if len(secret) < keys.SHORTEST or not (secret.isascii() and secret.isprintable()) or " " in secret:
            raise ValidationError({"key": f"Needs {keys.SHORTEST} or more ASCII characters, and no spaces."})
        merger, key = self.merger, Key.of_all_tenants().filter(digest=keys.digest_of(secret)).first()
        applied = merger.baseline.of_row(key) if key else None
        if key and key.revoked_at and applied and key.agent_id == agent.pk and not applied.values.get("revoked_at"):
            merger.report.kept.append(f"key {key}: An admin has revoked it. Put a new one in the file.")
        elif key and (key.agent_id != agent.pk or key.revoked_at):
            raise ValidationError({"key": "This key was revoked, or is another agent's. Use a new one."})
        elif key is None:
            for earlier in agent.keys.filter(from_file=True):
                with merger.audited(earlier, "revoked"):
                    keys.revoke(earlier)
                merger.baseline.replace(Key, merger.baseline.of_row(earlier), None)
            key = Key(tenant=self.tenant, agent=agent, label="From the tenant file", from_file=True)
            keys.set_secret(key, secret)
            with merger.audited(key):
                key.save()
            merger.baseline.replace(Key, None, Applied(key.pk))
        merger.listed.add((Key, key.pk))
