from django.apps import AppConfig
from django.db.models.signals import pre_save
from django.utils.translation import gettext_lazy as _


class ApprovalsConfig(AppConfig):
    name = "approvals"
    verbose_name = _("Actions")

    def ready(self) -> None:
        import approvals.tasks  # noqa: F401
        from approvals.models import Check, Kind, Lookup, Rule
        from approvals.validation.check import validate_question
        from approvals.validation.kind import validate_kind
        from approvals.validation.names import guard_connections_name
        from approvals.validation.rule import validate_rule
        from approvals.validation.shape import validate_shape
        from approvals.validation.whole import validate_tenant
        from tenants.consistency import configured
        from tenants.models.tenant import validators

        validators.update({Kind: [validate_shape, validate_kind], Rule: [validate_rule]})
        validators.update({Check: [validate_question], Lookup: [validate_question]})
        configured.connect(validate_tenant)
        pre_save.connect(guard_connections_name, sender="tenants.Connection")
