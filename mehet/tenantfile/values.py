"""A row's settings in the one form in which the file's, the admin's and the last applied ones are compared."""

import json
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from django.db import models

from alerts.models.slack import SECRETS, SlackApp
from approvals.models import AlertChannel
from connectors import all_settings, option_names, secret_names
from infra import encryption
from tenants.audit import audit_log
from tenants.models import Connection

Values = dict[str, Any]

LONGEST_SHOWN = 80


def secret_fields(model: type[models.Model]) -> list[str]:
    of_others: dict[type[models.Model], list[str]] = {AlertChannel: ["url"], SlackApp: [*SECRETS]}
    return secret_names() if model is Connection else of_others.get(model, [])


def options_of(row: models.Model) -> Values:
    return row.option_values() if isinstance(row, Connection) else {}


def get_value(row: models.Model, name: str) -> Any:
    return options[name] if name in (options := options_of(row)) else getattr(row, name)


def set_value(row: models.Model, name: str, value: Any) -> None:
    if isinstance(row, Connection) and name in option_names():
        row.set_option(name, value)
    else:
        setattr(row, name, value)


def comparable(model: type[models.Model], values: Mapping[str, Any]) -> Values:
    """A decimal comes from the database with more zeros than the file gave it, and headers come in any order."""
    result = audit_log.as_json(dict(values))
    for field in model._meta.fields:
        if isinstance(field, models.DecimalField) and result.get(field.name) is not None:
            with suppress(InvalidOperation):
                result[field.name] = format(Decimal(result[field.name]).normalize(), "f")
    for name in secret_names() if model is Connection else ():
        if result.get(name) and all_settings()[name].is_mapping:
            result[name] = json.dumps(json.loads(result[name]), sort_keys=True)
    return result


def secrets_of(row: models.Model) -> dict[str, str]:
    stored: dict[str, str] = {}
    if token := getattr(row, "encrypted_credentials", ""):
        with suppress(encryption.Unreadable):
            stored = encryption.decrypt(token)
    return {name: stored.get(name, "") for name in secret_fields(type(row))}


def values_of(row: models.Model) -> Values:
    return comparable(type(row), audit_log.values_of(row) | secrets_of(row))


def disagreement(model: type[models.Model], name: str, stored: Any, in_file: Any) -> str:
    if name in secret_fields(model) and stored and in_file:
        return "The admin has one secret, and the file another."
    return f"The admin has {_described(model, name, stored)}, and the file {_described(model, name, in_file)}."


def _described(model: type[models.Model], name: str, value: Any) -> str:
    if name in secret_fields(model):
        return "a secret" if value else "none"
    is_option = model is Connection and name in option_names()
    if not is_option and (related := model._meta.get_field(name).related_model):
        rows = related._base_manager.filter(pk__in=value if isinstance(value, list) else [value])
        return ", ".join(sorted(map(str, rows))) or "none"
    text = json.dumps(audit_log.shown({name: value})[name], ensure_ascii=False)
    return text if len(text) <= LONGEST_SHOWN else text[:LONGEST_SHOWN] + "…"
