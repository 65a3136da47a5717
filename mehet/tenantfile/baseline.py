"""What the file said when it was last applied. Where that was not stored, the audit trail tells it."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from django.apps import apps
from django.db import models

from infra import encryption
from mehet.tenantfile.values import Values, comparable, secret_fields, values_of
from tenants.models import AppliedFile, AuditEvent, Configuration, Tenant

AUTHOR = "mehet apply"
CREDENTIALS_COLUMN = "encrypted_credentials"


@dataclass
class Applied:
    """One row, as the file had it. A setting that `values` lacks had its default."""

    pk: int
    values: Values = field(default_factory=dict)
    untold: list[str] = field(default_factory=list)  # Settings of which nobody knows who made them.


class Baseline:
    def __init__(self, tenant: Tenant) -> None:
        self.tenant = tenant
        self.rows: defaultdict[str, list[Applied]] = defaultdict(list)  # By model.
        with suppress(AppliedFile.DoesNotExist, encryption.Unreadable):
            for name, rows in encryption.decrypt(AppliedFile.objects.get().encrypted_values).items():
                self.rows[name] = [Applied(**each) for each in json.loads(rows)]
            return
        for model in apps.get_models():
            if issubclass(model, Configuration | Tenant):
                self.rows[model.__name__] = _from_audit_trail(model)

    def of(self, model: type[models.Model]) -> list[Applied]:
        return self.rows[model.__name__]

    def of_row(self, row: models.Model) -> Applied | None:
        return next((each for each in self.of(type(row)) if each.pk == row.pk), None)

    def replace(self, model: type[models.Model], old: Applied | None, new: Applied | None) -> None:
        self.rows[model.__name__] = [each for each in self.of(model) if each is not old] + ([new] if new else [])

    def save(self) -> None:
        rows = {name: json.dumps([asdict(each) for each in applied]) for name, applied in self.rows.items()}
        AppliedFile(tenant=self.tenant, encrypted_values=encryption.encrypt(rows)).save()


def _from_audit_trail(model: type[models.Model]) -> list[Applied]:
    events = AuditEvent.objects.filter(object_type=str(model._meta.model_name), data__has_key="fields")
    by_row = defaultdict(list)
    for event in events.exclude(action__endswith=".account_changed").select_related("text").order_by("id"):
        by_row[int(event.object_id)].append(event)
    return [applied for pk, own in sorted(by_row.items()) if (applied := _replayed(model, pk, own))]


def _replayed(model: type[models.Model], pk: int, events: list[AuditEvent]) -> Applied | None:
    applied: Applied | None = None
    latest: Values = {}
    has_the_files_secrets = True
    for event in events:
        text, fields = event.text.content if hasattr(event, "text") else None, event.data["fields"]
        is_the_files = bool(text and text["by"] == AUTHOR and event.actor_id is None)
        if CREDENTIALS_COLUMN in fields:
            has_the_files_secrets = is_the_files
        if text is None:
            applied = applied or Applied(pk)
            applied.untold += fields
        elif event.action.endswith(".deleted"):
            applied = None if is_the_files else applied
        else:
            latest |= {name: after for name, (_before, after) in text["changes"].items()}
            if is_the_files:  # It wrote every setting, also those that it did not change.
                untold = [name for name in applied.untold if name not in fields] if applied else []
                applied = Applied(pk, _with_ids(model, latest), untold)
    if applied and (row := model._base_manager.filter(pk=pk).first()):
        now, secrets = values_of(row), secret_fields(model)
        applied.untold += [name for name, value in _with_ids(model, latest).items() if now.get(name, value) != value]
        applied.untold = [name for name in applied.untold if name != CREDENTIALS_COLUMN]
        if has_the_files_secrets:
            applied.values |= {name: now[name] for name in secrets}
        else:
            applied.untold += secrets
    return applied


def _with_ids(model: type[models.Model], values: Values) -> Values:
    """The audit trail lists related rows by name. One that has lost its name since becomes 0."""
    listed: dict[str, Any] = {}
    for each in model._meta.many_to_many:
        related: Any = each.related_model
        ids = {str(row): row.pk for row in related.objects.all()}
        listed[each.name] = sorted(ids.get(name, 0) for name in values.get(each.name) or [])
    return comparable(model, {name: value for name, value in values.items() if name != CREDENTIALS_COLUMN} | listed)
