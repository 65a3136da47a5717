from typing import Any

from django.apps import AppConfig, apps
from django.contrib.admin import apps as admin_apps
from django.contrib.auth.signals import user_logged_in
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
        from allauth.account import signals as account
        from allauth.mfa import signals as mfa

        import tenants.tasks  # noqa: F401
        from tenants.accounts import join_own_tenant
        from tenants.audit.audit_log import configuration_changed
        from tenants.audit.triggers import protect_audit_events
        from tenants.configuration import compare_with_stored, note_change
        from tenants.loosening import change_sets
        from tenants.models import Configuration, Connection, Tenant
        from tenants.models.tenant import validators
        from tenants.models.tool import validate_new_read_tools
        from tenants.signin import auditing, identities, second_factor

        validators[Connection] = [validate_new_read_tools]
        signals.post_migrate.connect(protect_audit_events, sender=self)
        signals.post_migrate.connect(create_cache_table, sender=self)
        mfa.authenticator_added.connect(second_factor.note_use)
        mfa.authenticator_used.connect(second_factor.note_use)
        mfa.authenticator_removed.connect(second_factor.note_removal)
        user_logged_in.connect(join_own_tenant)
        account.user_logged_in.connect(identities.note_sign_in)
        account.user_logged_in.connect(auditing.record_sign_in)
        configuration_changed.connect(change_sets.note_change)
        signals.m2m_changed.connect(note_change)
        # A receiver for every model would make Django load each row that it deletes.
        for model in apps.get_models():
            if issubclass(model, Configuration | Tenant):
                signals.pre_save.connect(compare_with_stored, sender=model)
                signals.post_save.connect(note_change, sender=model)
                signals.post_delete.connect(note_change, sender=model)


class TenantAdminConfig(admin_apps.AdminConfig):
    default = False
    default_site = "tenants.admin_site.TenantAdminSite"
