import re
from typing import Any
from urllib.parse import urlsplit

from django.utils.translation import gettext as _

from approvals.cel import evaluate
from approvals.cel.variables import sample_action_variables
from approvals.models import Kind
from approvals.models.kind import VERDICTS
from approvals.validation import refuse
from formats.messages import PLACEHOLDER
from tenants.models.tool import validate_offered

LONGEST_REJECT_REASON = 200


def validate_kind(kind: Kind) -> None:
    if kind.connection_id:
        _validate_target(kind)
    validate_mapping("arguments", kind.arguments, sample_action_variables(kind))
    if kind.escalate_to_id and not kind.due_in:
        raise refuse("escalate_to", _("It escalates when it is overdue, so say when it is due."))
    _validate_outcome(kind)
    _validate_editable(kind)
    _validate_subject_url(kind)
    if any(not reason.strip() or len(reason) > LONGEST_REJECT_REASON for reason in kind.reject_reasons):
        raise refuse("reject_reasons", _("Each needs between 1 and %d characters.") % LONGEST_REJECT_REASON)


def _validate_target(kind: Kind) -> None:
    connector, recipe = kind.connection.connector, kind.recipe
    if not connector.acts:
        raise refuse("connection", _("%s is a model, and carries out nothing.") % kind.connection)
    if recipe and recipe.family != kind.family:
        cause = _("%(connection)s carries out only %(kind)s, and kinds that extend it.")
        raise refuse("connection", cause % {"connection": kind.connection, "kind": recipe.family})
    if connector.has_tools and not recipe:
        if not kind.tool:
            raise refuse("tool", _("Name the tool of %s that carries it out.") % kind.connection)
        connector.validate_use(kind.tool, kind.arguments or kind.shape.sample())
        validate_offered(kind)
        return
    cause = (
        _("%s knows by itself what to send.") if recipe else _("%s has no tools, and always gets the whole payload.")
    )
    for field in ("tool", "arguments", "errors_are_refusals"):
        if getattr(kind, field):
            raise refuse(field, cause % kind.connection)


def validate_mapping(field: str, mapping: object, sample: dict[str, Any]) -> None:
    if not isinstance(mapping, dict) or not all(isinstance(item, str) for pair in mapping.items() for item in pair):
        raise refuse(field, _("Give each argument a name and a CEL expression, such as id: payload.order_id."))
    try:
        evaluate.arguments(mapping, evaluate.context(sample))
    except evaluate.ExpressionError as error:
        raise refuse(field, str(error)) from error


def _validate_outcome(kind: Kind) -> None:
    if kind.outcome and kind.recipe:
        raise refuse("outcome", _("Mehet knows by itself how %s answers.") % kind.connection)
    for name, source in kind.outcome.items():
        if name not in VERDICTS:
            raise refuse(
                "outcome", _("%(role)s is not one of: %(roles)s.") % {"role": name, "roles": ", ".join(VERDICTS)}
            )
        try:
            evaluate.require_names(source, {"reply"})
        except evaluate.ExpressionError as error:
            raise refuse("outcome", f"{name}: {error}") from error
        # An expression that cannot be evaluated does not hold, so these two slips would never show.
        if set(re.findall(r"(?<![\w.])reply\s*\.\s*(\w+)", source)) - {"status", "headers", "body"}:
            raise refuse("outcome", f"{name}: " + _("A reply has only status, headers and body."))
        if re.search(r"""reply\.headers(\.|\[["'])[\w-]*[A-Z]""", source):
            raise refuse("outcome", f"{name}: " + _("Write the names of headers in lower case."))


def _is_sent(kind: Kind, field: str) -> bool:
    for source in kind.action_arguments.values():
        read = evaluate.payload_fields(source)
        as_number = {"amount", "amount_minor"} & set(evaluate.compiled(source).variables())
        if read is None or field in read or (field == kind.shape.amount_field and as_number):
            return True
    return not kind.action_arguments


def _validate_editable(kind: Kind) -> None:
    terms = list(dict.fromkeys(str(term.path[0]) for term in kind.shape.terms(kind.shape.sample())))
    for field in kind.editable:
        if field not in terms:
            cause = _("%(field)s cannot be edited. These can: %(terms)s.")
            raise refuse("editable", cause % {"field": field, "terms": ", ".join(terms)})
        if not _is_sent(kind, field) or (kind.recipe and field not in kind.recipe.editable):
            raise refuse("editable", _("The arguments never send %s, so an edit would not reach the target.") % field)


def _validate_subject_url(kind: Kind) -> None:
    if not kind.subject_url:
        return
    try:
        parts = urlsplit(kind.subject_url)
    except ValueError as error:
        raise refuse("subject_url", str(error)) from error
    if parts.scheme not in ("http", "https") or not parts.netloc or "{" in parts.netloc:
        raise refuse("subject_url", _("Must start with https:// or http:// and a fixed host name."))
    if unknown := set(PLACEHOLDER.findall(kind.subject_url)) - kind.shape.sample().keys():
        raise refuse("subject_url", _("The payload has no field %s.") % ", ".join(sorted(unknown)))
