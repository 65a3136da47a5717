from typing import Any

from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps
from django.core.management import call_command
from django.db.models import signals
from django.utils.translation import gettext_lazy as _


def create_cache_table(using: str, **kwargs: Any) -> None:
    call_command("createcachetable", database=using)


class TenantsConfig(AppConfig):
    name = "tenants"
    verbose_name = _("Tenants")
    default = True

    def ready(self) -> None:
        from allauth.mfa import signals as mfa

        import tenants.tasks  # noqa: F401
        from tenants.audit_guard import protect_audit_events
        from tenants.changes import note_change
        from tenants.signin import second_factor

        signals.post_migrate.connect(protect_audit_events, sender=self)
        signals.post_migrate.connect(create_cache_table, sender=self)
        mfa.authenticator_added.connect(second_factor.note_code)
        mfa.authenticator_used.connect(second_factor.note_code)
        mfa.authenticator_removed.connect(second_factor.note_removal)
        for signal in (signals.post_save, signals.post_delete, signals.m2m_changed):
            signal.connect(note_change)


class TenantAdminConfig(admin_apps.AdminConfig):
    default = False
    default_site = "tenants.admin_site.TenantAdminSite"
