"""Makes one tenant match its file, all or nothing."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import Any, TypeVar

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import transaction
from django.db.models import Model
from django_scopes import scope

from agents import keys
from agents.hosted.validation import validate_references
from agents.models import Agent, Grant, Hosting, Key, ModelPrice
from approvals.models import Check, Effect, Kind, Lookup, Rule, SlackChannel
from approvals.sweep import follow_configuration_of
from mehet.tenantfile import pruning
from mehet.tenantfile.reading import FileError
from mehet.tenantfile.schema import (
    AgentEntry,
    ConnectionEntry,
    HostingEntry,
    KindEntry,
    LookupEntry,
    MemberEntry,
    PriceEntry,
    Requirement,
    RuleEntry,
    SlackEntry,
    TenantFile,
)
from tenants import audit
from tenants.accounts import account_for, welcome
from tenants.connections import CONNECTORS, CREDENTIALS
from tenants.consistency import Inconsistent, require_consistent
from tenants.models import Configuration, Connection, Member, Team, Tenant

Row = TypeVar("Row", bound=Configuration)


def apply(file: TenantFile, *, prune: bool = False) -> tuple[Tenant, list[str]]:
    """The tenant, and a line for each change."""
    with transaction.atomic():
        tenant = Tenant.objects.select_for_update(no_key=True).filter(slug=file.tenant.slug).first() or Tenant()
        applier = Applier(tenant)
        with _at("tenant"), applier.audited(tenant):
            _save(tenant, **file.tenant.model_dump() | {"name": file.tenant.name or file.tenant.slug})
        with scope(tenant=tenant.pk):
            applier.apply(file, prune=prune)
        transaction.set_rollback(not applier.changes)  # Then nothing has to follow a new config_version.
    tenant.refresh_from_db()
    follow_configuration_of(tenant)
    return tenant, applier.changes


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        by_field = ValidationError(error.update_error_dict({})).message_dict
        prefixes = {field: place if field == NON_FIELD_ERRORS else f"{place}: {field}" for field in by_field}
        raise FileError("\n".join(f"{prefixes[field]}: {' '.join(by_field[field])}" for field in by_field)) from None


def _check(row: Model, **values: Any) -> None:
    for name, value in values.items():
        setattr(row, name, value)
    row.clean_fields(exclude=[field.name for field in row._meta.fields if not field.editable])
    row.clean()
    row.validate_unique()


def _save(row: Model, **values: Any) -> None:
    _check(row, **values)
    row.save()


def _named(model: type[Row], name: str, *, field: str) -> Row:
    row = model.objects.filter(name=name).first()
    if row is None or not getattr(row, "is_active", True):
        raise ValidationError({field: f"There is no {model._meta.verbose_name} named {name}."})
    return row


def _with_tools(name: str) -> Connection:
    connection = _named(Connection, name, field="reads")
    if not connection.connector.has_tools:
        raise ValidationError({"reads": f"{name} has no tools."})
    return connection


class Applier:
    def __init__(self, tenant: Tenant) -> None:
        self.tenant = tenant
        self.changes: list[str] = []

    def apply(self, file: TenantFile, *, prune: bool) -> None:
        emails = [entry.email.lower() for entry in file.members]
        sections: list[tuple[str, Sequence[Any], Any]] = [
            ("members", file.members, self.member),
            ("connections", file.connections, self.connection),
            ("kinds", file.kinds, self.kind),
            ("rules", file.rules, self.rule),
            ("prices", file.prices, self.price),
            ("agents", file.agents, self.agent),
            ("slack", file.slack, self.slack),
        ]
        for section, entries, apply_entry in sections:
            names = emails if section == "members" else [entry.name for entry in entries]
            for name, count in Counter(names).items():
                if count > 1:
                    raise FileError(f"{section}: {name}: It is listed {count} times.")
            for name, entry in zip(names, entries, strict=True):
                with _at(f"{section}: {name}"):
                    apply_entry(entry)
        if prune:
            pruning.prune(file, self.audited)
        for kind in Kind.objects.filter(is_active=True).select_related("connection"):
            with _at(f"kinds: {kind.name}"):  # One that the file leaves out may no longer fit its connection.
                kind.clean()
        for hosting in Hosting.objects.filter(agent__name__in=[entry.name for entry in file.agents]):
            with _at(f"agents: {hosting}"):  # Only now, since agents may name those further down.
                validate_references(hosting)
        try:
            require_consistent(self.tenant)
        except Inconsistent as error:
            raise FileError(str(error)) from None

    @contextmanager
    def audited(self, row: Configuration | Tenant, verb: str = "") -> Iterator[None]:
        before = audit.snapshot(row)
        yield
        if audit.record_change(row, before, by="mehet apply"):
            is_back = before.get("is_active") is False and getattr(row, "is_active", False)
            verb = verb or ("reactivated" if is_back else "changed" if before else "created")
            self.changes.append(f"{verb} {row._meta.verbose_name} {row}")

    @contextmanager
    def entry(self, model: type[Row], **lookup: Any) -> Iterator[Row]:
        row = model.objects.filter(**lookup).first() or model(tenant=self.tenant, **lookup)
        with self.audited(row):
            yield row

    def team(self, name: str) -> Team:
        with self.entry(Team, name=name) as team:
            try:
                _save(team)
            except ValidationError as error:  # Its "name" would be taken for the member's.
                raise ValidationError({"teams": error.messages}) from error
        return team

    def member(self, entry: MemberEntry) -> None:
        with self.entry(Member, handle=entry.email.lower()) as member:
            if is_new := member.pk is None:
                user = account_for(self.tenant, entry.email, entry.password, by_operator=True)
                user.save()
                member.user = user
            roles = {f"is_{role}": role in entry.roles for role in ("supervisor", "admin", "auditor")}
            limits = {"is_limited": entry.limits is not None, "limits": entry.limits or {}}
            _save(member, name=entry.name or entry.email.partition("@")[0], is_active=True, **roles, **limits)
            member.teams.set([self.team(name) for name in entry.teams])
        if is_new and welcome(member, had_password=bool(entry.password)):
            self.changes.append(f"invited {member.handle}")

    def connection(self, entry: ConnectionEntry) -> None:
        if entry.type not in CONNECTORS:
            raise ValidationError({"type": f"Must be one of: {', '.join(CONNECTORS)}."})
        credentials = entry.model_dump(include=set(CREDENTIALS), exclude_none=True)
        if "headers" in credentials:
            credentials["headers"] = json.dumps(entry.headers) if entry.headers else ""
        with self.entry(Connection, name=entry.name) as connection:
            _check(connection, is_active=True, **entry.model_dump(exclude=set(CREDENTIALS)))
            connection.set_credentials(credentials)
            connection.save()

    def kind(self, entry: KindEntry) -> None:
        with self.entry(Kind, name=entry.name) as kind:
            named = {
                "connection": _named(Connection, entry.connection, field="connection"),
                "escalate_to": _named(Team, entry.escalate_to, field="escalate_to") if entry.escalate_to else None,
            }
            _save(kind, is_active=True, **entry.model_dump(by_alias=True, exclude={"checks", "lookup"}) | named)
        self.questions(kind, "checks", Check, entry.checks)
        self.questions(kind, "lookup", Lookup, [entry.lookup] if entry.lookup else [])

    def questions(self, kind: Kind, key: str, model: type[Check | Lookup], entries: Sequence[LookupEntry]) -> None:
        """They have no names. They are a part of their kind's entry, and are matched by position."""
        for number, (entry, stored) in enumerate(zip_longest(entries, model.objects.filter(kind=kind)), 1):
            row: Any = stored or model(tenant=self.tenant, kind=kind)
            place = f"kinds: {kind.name}: {key}" + (f": entry {number}" if model is Check else "")
            with _at(place), self.audited(row, "" if entry else "removed"):
                if entry:
                    connection = _named(Connection, entry.connection, field="connection")
                    _save(row, **entry.model_dump() | {"connection": connection})
                else:
                    pruning.try_to_delete(row)

    def rule(self, entry: RuleEntry) -> None:
        effects = [effect for effect in Effect if getattr(entry, effect) not in (None, False)]
        if len(effects) != 1:
            raise ValidationError(f"Give exactly one of: {', '.join(Effect)}.")
        require = entry.require or Requirement()
        with self.entry(Rule, name=entry.name) as rule:
            rule.is_active, rule.kind, rule.when = True, entry.kind, entry.when
            rule.agent, rule.currency, rule.amount_above, rule.customer_total_above = None, "", "", ""
            rule.team = _named(Team, require.team, field="team") if require.team else None
            _save(rule, effect=effects[0], approvals=require.approvals, message=entry.reject or entry.warn or "")

    def slack(self, entry: SlackEntry) -> None:
        with self.entry(SlackChannel, name=entry.name) as channel:
            channel.set_url(entry.url)
            team = _named(Team, entry.team, field="team") if entry.team else None
            _save(channel, topics=entry.topics, team=team, language=entry.language or self.tenant.language)

    def price(self, entry: PriceEntry) -> None:
        with self.entry(ModelPrice, name=entry.name) as price:
            _save(price, **entry.model_dump())

    def agent(self, entry: AgentEntry) -> None:
        with self.entry(Agent, name=entry.name) as agent:
            callback = _named(Connection, entry.callback, field="callback") if entry.callback else None
            if callback and callback.type != "webhook":
                raise ValidationError({"callback": f"{callback} is not a webhook."})
            _save(agent, is_active=True, callback=callback, **entry.limits.model_dump())
            agent.kinds.set([_named(Kind, name, field="kinds") for name in entry.kinds])
            agent.reads.set([_with_tools(name) for name in entry.reads])
        self.writes(agent, entry.writes)
        self.hosting(agent, entry)
        if entry.key is not None:
            self.key(agent, entry.key)

    def hosting(self, agent: Agent, entry: AgentEntry) -> None:
        values = entry.model_dump(include=set(HostingEntry.model_fields) - {"model"})
        if not (entry.model or any(values.values())):
            for hosting in Hosting.objects.filter(agent=agent):
                with self.audited(hosting, "removed"):
                    pruning.try_to_delete(hosting)
            return
        values |= {"connection": None, "model_name": ""}
        if model := entry.model:
            values |= {"model_name": model.name, "max_tokens": model.max_tokens}
            values["connection"] = _named(Connection, model.connection, field="model")
        with self.entry(Hosting, agent=agent) as hosting:
            _save(hosting, **values)

    def writes(self, agent: Agent, writes: Mapping[str, str]) -> None:
        """The list is a part of the agent's entry, so a write that it leaves out is taken away."""
        for grant in agent.grants.select_related("connection"):
            if grant.tool_name not in writes:
                with self.audited(grant, "removed"):
                    pruning.try_to_delete(grant)
        for name, mode in writes.items():
            with _at(f"agents: {agent.name}: writes: {name}"):
                if not (found := re.fullmatch(r"(.+?)__(.+)", name)):
                    raise ValidationError("Name it as the connection, two underscores and the tool.")
                connection = _named(Connection, found[1], field="connection")
                with self.entry(Grant, agent=agent, connection=connection, tool=found[2]) as grant:
                    _save(grant, mode=mode)

    def key(self, agent: Agent, secret: str) -> None:
        """The file holds one key. It replaces the file's earlier one, and leaves those of the admin alone."""
        if len(secret) < keys.SHORTEST or not (secret.isascii() and secret.isprintable()) or " " in secret:
            raise ValidationError({"key": f"Needs {keys.SHORTEST} or more ASCII characters, and no spaces."})
        known = Key.of_all_tenants().filter(digest=keys.digest_of(secret)).first()
        if known and (known.agent_id != agent.pk or known.revoked_at):
            raise ValidationError({"key": "This key was revoked, or is another agent's. Use a new one."})
        if known:
            return
        for earlier in agent.keys.filter(from_file=True, revoked_at=None):
            with self.audited(earlier, "revoked"):
                keys.revoke(earlier)
        key = Key(tenant=self.tenant, agent=agent, label="From the tenant file", from_file=True)
        keys.set_secret(key, secret)
        with self.audited(key):
            key.save()
