from django.utils.translation import gettext as _

from approvals.cel.variables import sample_action_variables, sample_variables
from approvals.models import Check, Lookup
from approvals.models.check import EXPRESSIONS
from approvals.validation import refuse
from approvals.validation.kind import validate_mapping, validate_names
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
    each = getattr(check, "each", "")
    in_a_list = ["item", "index"] if each else []
    validate_mapping("arguments", check.arguments, sample, in_a_list)
    validate_offered(check)
    for field in EXPRESSIONS:
        if source := getattr(check, field, ""):
            validate_names(field, source, sample, [] if field == "each" else ["facts", *in_a_list])
            if each and field.startswith("customer"):
                raise refuse(field, _("A check that runs for each item cannot name the one customer."))
    validate_compared_texts("holds", check.holds, check.kind)
