import re
from collections.abc import Collection
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from approvals.actions.start_time import as_time
from approvals.cel import evaluate
from approvals.cel.variables import sample_action_variables
from approvals.check_names import checks_in
from approvals.models import Kind
from approvals.models.kind import VERDICTS
from approvals.validation import refuse
from formats.messages import PLACEHOLDER
from tenants.models.tool import validate_offered

LONGEST_PICK = 200


def validate_kind(kind: Kind) -> None:
    if kind.connection_id:
        _validate_target(kind)
    validate_mapping("arguments", kind.arguments, sample_action_variables(kind))
    if kind.escalate_to_id and not kind.due_in:
        raise refuse("escalate_to", _("It escalates when it is overdue, so say when it is due."))
    _validate_outcome(kind)
    _validate_poll(kind)
    _validate_not_before(kind)
    _validate_editable(kind)
    _validate_subject_url(kind)
    for field in ("reject_reasons", "questions"):
        if any(not text.strip() or len(text) > LONGEST_PICK for text in getattr(kind, field)):
            raise refuse(field, _("Each needs between 1 and %d characters.") % LONGEST_PICK)


def _validate_target(kind: Kind) -> None:
    connector, recipe = kind.connection.connector, kind.recipe
    if not connector.acts:
        raise refuse("connection", _("%s is a model, and carries out nothing.") % kind.connection)
    if connector.recipes and not recipe:
        cause = _("%(connection)s carries out only %(kind)s, and kinds that extend it.")
        raise refuse("connection", cause % {"connection": kind.connection, "kind": ", ".join(connector.recipes)})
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


def validate_names(field: str, source: str, sample: dict[str, Any], unsampled: Collection[str] = ()) -> None:
    """For an expression over another system's answer, of which no sample exists."""
    try:
        evaluate.require_names(source, {*sample, *unsampled})
        fields = evaluate.payload_fields(source) or set()
    except evaluate.ExpressionError as error:
        raise refuse(field, str(error)) from error
    if "" in checks_in([source]):
        raise refuse(field, _("Name the check that it reads, as in checks.booking."))
    if unknown := fields - sample["payload"].keys():
        raise refuse(field, _("The payload has no field %s.") % ", ".join(sorted(unknown)))


def validate_mapping(field: str, mapping: object, sample: dict[str, Any], unsampled: Collection[str] = ()) -> None:
    if not isinstance(mapping, dict) or not all(isinstance(item, str) for pair in mapping.items() for item in pair):
        raise refuse(field, _("Give each argument a name and a CEL expression, such as id: payload.order_id."))
    for name, source in mapping.items():
        try:
            if any(evaluate.reads(source, variable) for variable in ("checks", *unsampled)):
                validate_names(field, source, sample, unsampled)
            else:
                evaluate.arguments({name: source}, evaluate.context(sample))
        except evaluate.ExpressionError as error:
            raise refuse(field, f"{name}: {str(error).removeprefix(f'{name}: ')}") from error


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


def _validate_poll(kind: Kind) -> None:
    if "pending" not in kind.outcome:
        if kind.poll_tool or kind.poll_arguments:
            raise refuse("poll_tool", _("Nothing is polled unless the outcome says what counts as pending."))
        return
    if "done" not in kind.outcome:
        raise refuse("outcome", _("With pending, say what counts as done, or no poll could ever end it."))
    if not kind.connection_id:
        return  # Reported already.
    connector = kind.connection.connector
    if not kind.poll_tool and (connector.defines_own_tools or kind.poll_arguments):
        raise refuse("poll_tool", _("Name the tool that says how it has ended."))
    if kind.poll_tool and not connector.is_read(kind.poll_tool):
        cause = _("%(tool)s is not among the read-only tools of %(connection)s.")
        raise refuse("poll_tool", cause % {"tool": kind.poll_tool, "connection": kind.connection})
    validate_mapping("poll_arguments", kind.poll_arguments, sample_action_variables(kind), ["reply"])
    try:
        if kind.poll_tool:
            connector.validate_use(kind.poll_tool, kind.poll_arguments)
    except ValidationError as error:
        raise refuse("poll_arguments", " ".join(error.messages)) from error


def _validate_not_before(kind: Kind) -> None:
    if not kind.not_before:
        return
    if kind.recipe and kind.recipe.not_before:
        raise refuse("not_before", _("Mehet knows by itself when %s has to act.") % kind.connection)
    sample = sample_action_variables(kind)
    validate_names("not_before", kind.not_before, sample)
    try:
        if not checks_in([kind.not_before]):
            as_time(evaluate.evaluate(kind.not_before, evaluate.context(sample)), "UTC")
    except evaluate.ExpressionError as error:
        raise refuse(
            "not_before", _("It fails on a sample %(kind)s. %(why)s") % {"kind": kind, "why": error}
        ) from error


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
