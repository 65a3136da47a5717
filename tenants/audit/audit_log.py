"""Writes the audit log."""

import hashlib
import hmac
import json
import secrets
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models, transaction
from django.dispatch import Signal

from connectors import address_names
from connectors.redaction import map_texts, without_keys
from formats.messages import Message
from infra.db import sql
from infra.encryption import key_for
from tenants.models import AuditEvent, AuditText, Configuration, Connection, Principal, Tenant

Snapshot = dict[str, Any]

# Sent inside the transaction with `row`, its snapshots `before` and `after`, and `by`.
configuration_changed = Signal()

SECRET_FIELDS = {"encrypted_credentials", "digest"}
# An account's id would tell a tenant's admin whether it is older than their invitation.
UNAUDITED_FIELDS = {
    "id",
    "user",
    "tenant",
    "principal_ptr",
    "config_version",
    "assessment_version",
    "last_used_at",
    "was_in_force",
    "restored_at",
}


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _as_stored(literal: str) -> int | float:
    """jsonb gives 1e16 back as an integer, and that would have another digest."""
    number = Decimal(literal)
    return int(number) if number == number.to_integral_value() else float(literal)


def facts_of(event: AuditEvent) -> dict[str, Any]:
    names = ("tenant_id", "action", "actor_id", "object_type", "object_id", "data")
    return {name: getattr(event, name) for name in names} | {"at": event.at.isoformat(timespec="microseconds")}


def mac_of(event: AuditEvent, secret: str = "") -> str:
    key = key_for("audit.events", secret or settings.SECRET_KEY)
    return hmac.digest(key, digest(facts_of(event)).encode(), "sha256").hex()[:32]


def events_of(target: models.Model) -> models.QuerySet[AuditEvent]:
    return AuditEvent.objects.filter(object_type=str(target._meta.model_name), object_id=str(target.pk))


def record(
    target: models.Model,
    verb: str,
    *,
    tenant_id: int,
    actor: Principal | None = None,
    data: dict[str, Any] | None = None,
    text: dict[str, Any] | None = None,
) -> AuditEvent:
    """`data` is kept for ever. Anything personal belongs in `text`."""
    object_type = str(target._meta.model_name)
    data = dict(data or {})
    if text:
        messages = {name: value for name, value in text.items() if isinstance(value, Message)}  # They keep their codes.
        # Without the salt, a short erased text could be guessed from its digest.
        text = json.loads(json.dumps(text), parse_float=_as_stored) | messages | {"salt": secrets.token_hex(8)}
        data["text_digest"] = digest(text)
    event = AuditEvent(
        tenant_id=tenant_id,
        action=f"{object_type}.{verb}",
        actor=actor,
        object_type=object_type,
        object_id=str(target.pk),
        data=data,
    )
    event.mac = mac_of(event)
    sql.insert(event)
    if text:
        AuditText(tenant_id=tenant_id, event=event, content=text).save(force_insert=True)
    return event


def values_of(row: models.Model) -> Snapshot:
    """What admins set, as JSON data. A relation is its id, or a sorted list of them."""
    values = {field.name: field.value_from_object(row) for field in row._meta.concrete_fields}
    for field in row._meta.many_to_many:
        values[field.name] = sorted(each.pk for each in field.value_from_object(row))
    if isinstance(row, Connection):
        del values["options"]
        values |= row.option_values()
    return as_json({name: value for name, value in values.items() if name not in UNAUDITED_FIELDS})


def as_json(values: Snapshot) -> Snapshot:
    return dict(json.loads(json.dumps(values, cls=DjangoJSONEncoder)))


def _stored(row: models.Model) -> Any:
    return type(row)._base_manager.filter(pk=row.pk).first() if row.pk else None


def stored_values(row: models.Model) -> Snapshot:
    return values_of(stored) if (stored := _stored(row)) else {}


def address_fields() -> list[str]:
    return ["operations", *address_names()]


def shown(values: Snapshot) -> Snapshot:
    """Without secrets. A fingerprint still shows that one has changed."""

    def address(text: str) -> str:
        return text if (safe := without_keys(text)) == text else f"{safe} (fingerprint {fingerprint(text)})"

    def fingerprint(text: str) -> str:
        return hmac.digest(key_for("audit.fingerprints", settings.SECRET_KEY), text.encode(), "sha256").hex()[:8]

    hidden = {name: f"hidden, fingerprint {digest(values[name])[:8]}" for name in SECRET_FIELDS if values.get(name)}
    with_addresses = [name for name in address_fields() if values.get(name)]
    return values | hidden | {name: map_texts(values[name], address) for name in with_addresses}


def snapshot(row: Configuration | Tenant) -> Snapshot:
    """The row as it is stored, or nothing if it is not."""
    if (stored := _stored(row)) is None:
        return {}
    named = {field.name: sorted(map(str, field.value_from_object(stored))) for field in stored._meta.many_to_many}
    return shown(values_of(stored) | named)


def record_change(row: Configuration | Tenant, before: Snapshot, *, by: str, actor: Principal | None = None) -> bool:
    """Audits how the stored row differs from `before`, and says whether it does."""
    after = snapshot(row)
    changed = sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
    if changed:
        record(
            row,
            "deleted" if not after else "changed" if before else "created",
            tenant_id=row.pk if isinstance(row, Tenant) else row.tenant_id,
            actor=actor,
            data={"fields": changed},
            text={
                "by": by,
                "name": str(row),
                "changes": {name: [before.get(name), after.get(name)] for name in changed},
            },
        )
        configuration_changed.send(type(row), row=row, before=before, after=after, by=by)
    return bool(changed)


def record_export(
    tenant: Tenant, what: str, form: str, *, by: str, actor: Principal | None = None, filters: Snapshot | None = None
) -> None:
    """The filters are text, because a search can name a customer."""
    text = {"by": by, "name": what} | ({"filters": filters} if filters else {})
    with transaction.atomic():
        record(tenant, "exported", tenant_id=tenant.pk, actor=actor, data={"what": what, "format": form}, text=text)
