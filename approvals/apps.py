from django.apps import AppConfig
from django.db.models.signals import pre_save
from django.utils.translation import gettext_lazy as _


class ApprovalsConfig(AppConfig):
    name = "approvals"
    verbose_name = _("Actions")

    def ready(self) -> None:
        import approvals.tasks  # noqa: F401
        from approvals.validation.names import guard_connections_name
        from approvals.validation.whole import validate_tenant
        from tenants.consistency import configured

        configured.connect(validate_tenant)
        pre_save.connect(guard_connections_name, sender="tenants.Connection")
