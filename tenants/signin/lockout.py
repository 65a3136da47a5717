"""Keeps a tenant from requiring single sign-on before an admin is known to get in that way."""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from tenants.models import Member, Tenant
from tenants.signin import provider


def _members(tenant: Tenant) -> QuerySet[Member]:
    return Member.of_all_tenants().filter(tenant=tenant.pk, is_active=True, is_invited=False, user__is_active=True)


def has_admin_who_gets_in(tenant: Tenant) -> bool:
    admins = _members(tenant).filter(is_admin=True)
    return (admins.exclude(user__identities=None) if tenant.require_sso else admins).exists()


def missing_provider() -> str:
    """Why no tenant can require single sign-on, or nothing."""
    return "" if provider.name() else _("This server has no identity provider. An operator has to set MEHET_OIDC_URL.")


def risk(tenant: Tenant) -> str:
    """Why the tenant's admins might be locked out, or nothing."""
    if not tenant.require_sso or has_admin_who_gets_in(tenant) or not _members(tenant).filter(is_admin=True).exists():
        return ""
    return _(
        "None of this tenant's admins has used single sign-on yet, so requiring it could lock them all out. "
        "Have one of them sign in that way first."
    )


def newcomers(tenant: Tenant) -> str:
    """A sentence that names the members who have yet to use the provider, or nothing."""
    addresses = _members(tenant).filter(user__identities=None).order_by("handle").values_list("handle", flat=True)
    said = _("These members have not used single sign-on yet, and now cannot get in without it: %s.")
    return said % ", ".join(addresses) if addresses else ""
