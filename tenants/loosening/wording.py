"""A change of configuration as lines of a mail, in the active language."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.dateparse import parse_datetime
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from connectors import all_settings
from connectors.redaction import HIDDEN, SECRET_HEADER, without_keys
from formats.hidden_text import one_line
from tenants.audit.audit_log import SECRET_FIELDS, Snapshot
from tenants.models import Connection

ADDRESS = re.compile(r"https?://[^\s\"']+")
LITERAL = re.compile(r"""(["']).*\1""", re.DOTALL)
UNTOLD = {"handle", "is_invited"}  # The heading has the address.


@dataclass
class Change:
    model: type[models.Model]
    name: str
    before: Snapshot
    after: Snapshot


def _without_secrets(value: Any, key: str = "") -> Any:
    """A snapshot hides a connection's secrets. Mail leaves Mehet, so one that was typed into an argument goes too."""
    if isinstance(value, dict):
        return {name: _without_secrets(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_without_secrets(item, key) for item in value]
    if not isinstance(value, str):
        return value
    if SECRET_HEADER.search(key):
        return LITERAL.sub(HIDDEN, value)
    return ADDRESS.sub(lambda found: found[0] if HIDDEN in found[0] else without_keys(found[0]), value)


def _related(field: models.Field[Any, Any], pk: int) -> str:
    model: Any = field.related_model
    row = model._base_manager.filter(pk=pk).first()
    if isinstance(row, Connection):
        return f"{row} ({without_keys(row.url)})"
    return str(row) if row else _("deleted")


def _shown(value: Any, field: models.Field[Any, Any] | None) -> str:
    if value in (None, "", [], {}):
        return _("none")
    if isinstance(value, bool):
        return _("yes") if value else _("no")
    if field and field.name in SECRET_FIELDS:
        return HIDDEN
    if field and (field.many_to_one or field.one_to_one):
        return _related(field, value)
    if isinstance(field, models.DateTimeField):
        return f"{timezone.localtime(parse_datetime(value)):%Y-%m-%d %H:%M}"
    if field and field.choices:
        return str(dict(field.flatchoices).get(value, value))
    value = _without_secrets(value)
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_shown(item, None)}" for name, item in value.items())
    if isinstance(value, list):
        return ", ".join(each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in value)
    return str(value)


def _label(name: str, field: models.Field[Any, Any] | None) -> str:
    if name in SECRET_FIELDS:
        return _("Credentials")
    setting = all_settings().get(name)
    return str(capfirst(field.verbose_name if field else setting.input.label if setting else name))


def _lines(change: Change) -> Iterator[str]:
    meta, before, after = change.model._meta, change.before, change.after
    fields = {field.name: field for field in (*meta.concrete_fields, *meta.many_to_many)}
    heading = _("%s was changed") if before and after else _("%s was added") if after else _("%s was deleted")
    yield heading % f"{capfirst(meta.verbose_name)} “{change.name}”"
    for name in [name for name in after or before if name not in UNTOLD]:
        field, old, new = fields.get(name), before.get(name), after.get(name)
        if before and after and old != new:
            yield f"  {_label(name, field)}"
            yield f"    {_('Before')}: {_shown(old, field)}"
            yield f"    {_('After')}: {_shown(new, field)}"
        elif not (before and after) and (value := old or new) and not (field and value == _default_of(field)):
            yield f"  {_label(name, field)}: {_shown(value, field)}"


def _default_of(field: models.Field[Any, Any]) -> Any:
    """A choice is told even if it is the usual one, since it says what a rule or a check does."""
    return None if field.choices else field.get_default()


def described(change: Change) -> str:
    """Each value stays on its line, so that nobody's text can pass for a part of the mail."""
    return "\n".join(line[: len(line) - len(line.lstrip(" "))] + one_line(line) for line in _lines(change))
