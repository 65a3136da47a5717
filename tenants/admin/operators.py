"""The pages that reach beyond one tenant's rows."""

from typing import Any

from allauth.mfa.models import Authenticator
from django import forms
from django.contrib import admin, messages
from django.contrib.auth import update_session_auth_hash
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldBooleanSwitchWidget

from tenants.accounts import set_password
from tenants.admin.base import AuditedAdmin, EditableAdmin
from tenants.admin.brakes import status, switch
from tenants.admin.fields import secret_field
from tenants.admin.forms import AdminForm
from tenants.admin.scope import SESSION_KEY, AdminRequest
from tenants.audit import audit_log
from tenants.configuration import note_change
from tenants.memberships import memberships
from tenants.models import Member, Tenant, User
from tenants.signin import lockout, provider


def is_operator(request: HttpRequest) -> bool:
    return bool(getattr(request.user, "is_superuser", False))


class TenantForm(AdminForm):
    def clean_require_sso(self) -> bool:
        is_required: bool = self.cleaned_data["require_sso"]
        if not is_required or self.instance.require_sso:
            return is_required
        tenant, user = Tenant(pk=self.instance.pk, require_sso=True), self.request.user
        if cause := lockout.missing_provider():
            raise ValidationError(cause)
        is_member = memberships(user.pk).filter(tenant=tenant.pk).exists()
        if is_member and not provider.was_used(self.request.session, user.pk):
            advice = _("You could lock yourself out. Sign out, sign in with %s, and then switch this on.")
            raise ValidationError(advice % provider.name())
        if cause := lockout.risk(tenant):
            raise ValidationError(cause)
        return True


@admin.register(Tenant)
class TenantAdmin(AuditedAdmin):
    form = TenantForm
    list_display = ["name", "slug", "timezone", "undo_seconds", status("is_paused", _("Paused"))]
    actions = [switch("is_paused", True, _("Pause actions")), switch("is_paused", False, _("Resume actions"))]
    view_on_site = False

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_operator(request) or super().has_view_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return is_operator(request)

    def get_queryset(self, request: Any) -> Any:
        return Tenant.objects.all() if is_operator(request) else Tenant.objects.filter(pk=request.tenant.pk)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["slug"] if obj else []

    def audited_as(self, request: HttpRequest, row: Any) -> Any:
        request.session[SESSION_KEY] = row.slug  # The audit log shows only the tenant in scope.
        return row

    def save_model(self, request: AdminRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        request.session[SESSION_KEY] = obj.slug
        if obj.require_sso and "require_sso" in form.changed_data and (newcomers := lockout.newcomers(obj)):
            messages.warning(request, newcomers)


class AccountForm(AdminForm):
    new_password = secret_field(_("New password"), _("Setting one also lets other tenants add this account."))
    forget_totp = forms.BooleanField(
        label=_("Remove the authenticator app and passkeys"),
        help_text=_("For a lost phone."),
        required=False,
        widget=UnfoldBooleanSwitchWidget,
    )
    forget_identity = forms.BooleanField(
        label=_("Unlink single sign-on"),
        help_text=_("For a person who has a new user at the identity provider. Their next sign-in links that one."),
        required=False,
        widget=UnfoldBooleanSwitchWidget,
    )
    is_being_shared = False

    def clean(self) -> None:
        user = self.instance
        if password := self.cleaned_data.get("new_password"):
            try:
                set_password(user, password)
            except ValidationError as error:
                raise ValidationError({"new_password": error.messages}) from error
            self.is_being_shared, user.confined_to = user.confined_to_id is not None, None
        if user.confined_to and self.cleaned_data.get("is_superuser"):
            raise ValidationError({"new_password": _("A tenant's admin knows the present one. Set another.")})


def _remove_passkeys(user: User) -> None:
    factors = Authenticator.objects.filter(user=user)
    factors.filter(type=Authenticator.Type.WEBAUTHN).delete()
    if not factors.filter(type=Authenticator.Type.TOTP).exists():
        factors.delete()  # Recovery codes mean nothing alone.


@admin.register(User)
class AccountAdmin(EditableAdmin):
    form = AccountForm
    fields = [
        "email",
        "new_password",
        "forget_totp",
        "linked_to",
        "forget_identity",
        "is_active",
        "is_superuser",
        "confined_to",
        "last_login",
    ]
    readonly_fields = ["email", "linked_to", "confined_to", "last_login"]
    list_display = ["email", "is_active", "operator", "last_login"]
    search_fields = ["email"]
    ordering = ["email"]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_operator(request)

    @admin.display(description=_("operator"), ordering="is_superuser")
    def operator(self, user: User) -> Any:
        """The usual icon would put a red cross on every ordinary account."""
        return _("Yes") if user.is_superuser else _("No")

    @admin.display(description=_("single sign-on"))
    def linked_to(self, user: User) -> str:
        return ", ".join(each.issuer for each in user.identities.all()) or "-"

    def form_state(self, row: Any) -> audit_log.Snapshot:
        stored = super().form_state(row)
        return {name: stored[name] for name in ("password", "is_active", "is_superuser", "confined_to", "sign_outs")}

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        """Operators cannot lock themselves out."""
        return [*self.readonly_fields, *(["is_active", "is_superuser"] if obj == request.user else [])]

    def audited_as(self, request: HttpRequest, row: Any) -> Any:
        """An account's changes are recorded on its memberships."""
        return (Member.objects.filter(user=row).first() if hasattr(request, "tenant") else None) or row

    def save_model(self, request: AdminRequest, obj: User, form: Any, change: bool) -> None:
        obj.sign_outs += form.cleaned_data["forget_totp"] or form.cleaned_data["forget_identity"]
        super().save_model(request, obj, form, change)
        if form.cleaned_data["forget_totp"]:
            Authenticator.objects.filter(user=obj).delete()
        if form.is_being_shared:  # The admin who knew the password may have added one, and it signs in by itself.
            _remove_passkeys(obj)
        if form.cleaned_data["forget_identity"]:
            obj.identities.all().delete()
        if obj == request.user:
            update_session_auth_hash(request, obj)
        if not form.changed_data:
            return
        data, by = {"fields": form.changed_data}, {"by": request.user.get_username(), "name": obj.email}
        members = {member.tenant_id: member for member in Member.of_all_tenants().filter(user=obj, is_invited=False)}
        is_everyones_concern = obj.is_superuser or "is_superuser" in form.changed_data
        for tenant_id in Tenant.objects.values_list("pk", flat=True) if is_everyones_concern else members:
            audit_log.record(members.get(tenant_id, obj), "account_changed", tenant_id=tenant_id, data=data, text=by)
        for member in members.values():
            note_change(member)
