from django.utils.translation import gettext as _

from approvals.cel import evaluate
from approvals.cel.variables import sample_action_variables, sample_variables
from approvals.models import Check, Lookup
from approvals.validation import refuse
from approvals.validation.kind import validate_mapping
from approvals.validation.names import validate_compared_texts
from tenants.models.tool import validate_offered


def validate_question(check: Check | Lookup) -> None:
    if not (check.kind_id and check.connection_id):
        return  # Reported already.
    if check.tool and not check.connection.connector.is_read(check.tool):
        cause = _("%(tool)s is not among the read-only tools of %(connection)s.")
        raise refuse("tool", cause % {"tool": check.tool, "connection": check.connection})
    check.connection.connector.validate_use(check.tool, check.arguments)
    sample = (sample_action_variables if isinstance(check, Lookup) else sample_variables)(check.kind)
    validate_mapping("arguments", check.arguments, sample)
    validate_offered(check)
    for field in ("holds", "customer_name"):
        validate_over_facts(field, getattr(check, field, ""), sample)
    validate_compared_texts("holds", check.holds, check.kind)


def validate_over_facts(field: str, source: str, sample: dict[str, object]) -> None:
    """No sample of a tool's answer exists, so only the syntax and the names can be tried."""
    if not source:
        return
    try:
        evaluate.require_names(source, {*sample, "facts"})
        fields = evaluate.payload_fields(source) or set()
    except evaluate.ExpressionError as error:
        raise refuse(field, str(error)) from error
    payload = sample["payload"]
    if isinstance(payload, dict) and (unknown := fields - payload.keys()):
        raise refuse(field, _("The payload has no field %s.") % ", ".join(sorted(unknown)))
