"""What a tenant may define as a kind."""

import re
from typing import Any

from django.utils.translation import gettext as _

from approvals.kinds import BUILT_IN
from approvals.kinds.schemas import require_valid
from approvals.models import Kind, Proposal
from approvals.validation import refuse
from formats.json_schema import BrokenSchema
from formats.messages import PLACEHOLDER

ROLES = ("subject", "customer", "amount", "currency")


def validate_shape(kind: Kind) -> None:
    vars(kind).pop("shape", None)
    if kind.is_tool_call:
        raise refuse("name", _("This name is kept for the writes that the gateway holds for approval."))
    stored = Kind.objects.filter(pk=kind.pk).first()
    if kind.name in BUILT_IN and not (stored and stored.schema):
        for field in ("extends", "schema", "line", "fields"):
            if getattr(kind, field):
                raise refuse(field, _("A built-in kind cannot be altered. Add one that extends it."))
        return
    if not kind.extends and not (kind.schema and kind.line):
        cause = _("Must be one of %s. A kind of your own needs a schema and a line, or has to extend one of those.")
        raise refuse("name", cause % ", ".join(BUILT_IN))
    _validate_schema(kind)
    _validate_fields(kind)
    for field in ("extends", "fields"):
        if stored and getattr(stored, field) != getattr(kind, field) and Proposal.objects.filter(kind=stored).exists():
            raise refuse(
                field, _("It cannot change once there are proposals, whose totals rest on it. Add a new kind.")
            )
    sample = kind.shape.sample()
    if unknown := {name for name in PLACEHOLDER.findall(kind.line) if not _may_be_in(sample, name)}:
        raise refuse("line", _("The payload has no field %s.") % ", ".join(sorted(unknown)))


def _may_be_in(sample: Any, placeholder: str) -> bool:
    """Whether the line can be given a value for it. An object whose schema lists no properties may have any."""
    if placeholder in sample or re.fullmatch(r"checks(\.[\w-]+)+", placeholder):
        return True
    for depth, name in enumerate(placeholder.split(".")):
        while isinstance(sample, list) and sample:
            sample = sample[0]
        if depth and sample == {}:
            return True
        if not isinstance(sample, dict) or name not in sample:
            return False
        sample = sample[name]
    return True


def _validate_schema(kind: Kind) -> None:
    try:
        require_valid(kind.schema)
    except BrokenSchema as error:
        raise refuse("schema", str(error)) from error
    if kind.schema.get("type", "object") != "object":
        raise refuse("schema", _("A payload is an object."))
    sample = kind.shape.sample()
    if unknown := set(kind.schema.get("required", [])) - sample.keys():
        raise refuse("schema", _("%s is required, but not among the properties.") % ", ".join(sorted(unknown)))


def _validate_fields(kind: Kind) -> None:
    if kind.extends and kind.fields:
        raise refuse("fields", _("They come from the kind that it extends."))
    for role, name in kind.fields.items():
        if role not in ROLES:
            raise refuse("fields", _("%(role)s is not one of: %(roles)s.") % {"role": role, "roles": ", ".join(ROLES)})
        if name not in kind.schema.get("properties", {}):
            raise refuse("fields", _("The payload has no field %s.") % name)
    if ("amount" in kind.fields) != ("currency" in kind.fields):
        raise refuse("fields", _("Give amount and currency together, or neither."))
    named = list(kind.fields.values())
    if shared := [
        name for role, name in kind.fields.items() if role in ("amount", "currency") and named.count(name) > 1
    ]:
        raise refuse("fields", _("%s cannot be two things at once.") % shared[0])
