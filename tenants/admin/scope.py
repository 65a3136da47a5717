"""Puts one tenant in scope for the whole of an admin request, so that no list or dropdown can show another."""

from collections.abc import Callable

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.encoding import escape_uri_path

from infra.http import Handler
from tenants.memberships import inside, memberships
from tenants.models import Member, Tenant
from tenants.signin import requirements

SESSION_KEY = "admin_tenant"


class AdminRequest(HttpRequest):
    tenant: Tenant
    member: Member | None  # An operator need not be one.
    administered: list[Tenant]


def admin_scope_middleware(get_response: Handler) -> Callable[[AdminRequest], HttpResponse]:
    def middleware(request: AdminRequest) -> HttpResponse:
        if not request.path.startswith("/admin/") or not request.user.is_authenticated:
            return get_response(request)
        admins = {member.tenant: member for member in memberships(request.user.pk).filter(is_admin=True)}
        tenants = sorted(Tenant.objects.all() if request.user.is_superuser else admins, key=lambda each: each.name)
        if not tenants:
            return get_response(request)
        if request.method == "GET" and "tenant" in request.GET:
            request.session[SESSION_KEY] = request.GET["tenant"]
            return redirect(escape_uri_path(request.path))
        request.tenant = next((each for each in tenants if each.slug == request.session.get(SESSION_KEY)), tenants[0])
        request.member, request.administered = admins.get(request.tenant), tenants
        if request.user.is_superuser:
            page = requirements.page_for_operator(request, tenants)
        else:
            page = requirements.page_for_member(request, request.tenant)
        if page:
            return redirect_to_login(request.get_full_path(), page)
        with inside(request.tenant):
            return get_response(request)

    return middleware
