"""What a tenant asks of a session before it opens. Pages, sockets and the admin all ask here."""

from django.contrib.sessions.backends.base import SessionBase
from django.http import HttpRequest
from django.urls import reverse

from tenants.memberships import memberships
from tenants.models import Tenant
from tenants.signin import provider, second_factor


def are_met(session: SessionBase, user_id: int, tenant: Tenant) -> bool:
    lacks_provider = tenant.require_sso and not provider.was_used(session, user_id)
    return not (lacks_provider or (tenant.require_totp and not second_factor.was_given(session, user_id)))


def _page(request: HttpRequest, *, needs_provider: bool, needs_second_factor: bool) -> str | None:
    # The provider comes first, because signing in there starts a new session.
    if needs_provider and not provider.was_used(request.session, request.user.pk):
        return reverse("sso_required")
    if needs_second_factor and not second_factor.was_given(request.session, request.user.pk):
        return second_factor.page_to_give_it(request)
    return None


def page_for_member(request: HttpRequest, tenant: Tenant) -> str | None:
    """The page that a member has to pass before the tenant opens, if there is one."""
    return _page(request, needs_provider=tenant.require_sso, needs_second_factor=tenant.require_totp)


def page_for_operator(request: HttpRequest, tenants: list[Tenant]) -> str | None:
    """An operator reaches every tenant's settings from any page of the admin.

    Only their own memberships bind them to the provider. Otherwise any tenant's admin could lock out an operator who
    is not in its directory, and nobody could get in while it is down.
    """
    return _page(
        request,
        needs_provider=memberships(request.user.pk).filter(tenant__require_sso=True).exists(),
        needs_second_factor=any(tenant.require_totp for tenant in tenants),
    )
