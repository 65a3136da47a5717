"""How a signed-in person reaches a tenant's pages."""

from collections.abc import Callable
from copy import copy
from functools import lru_cache, wraps
from typing import Any, Concatenate

from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRedirect

from infra.db import sql
from tenants.memberships import inside, memberships
from tenants.models import Member
from tenants.signin import requirements


@lru_cache(maxsize=4096)
def _member(user_id: int, tenant_id: int, config_version: int) -> Member | None:
    return memberships(user_id).filter(tenant=tenant_id).first()


def _by_way_of(page: str | None, request: HttpRequest, slug: str) -> HttpResponse:
    is_direct = request.method == "GET" and not is_htmx(request)
    detour = redirect_to_login(request.get_full_path() if is_direct else reverse("queue", args=[slug]), page)
    return HttpResponseClientRedirect(detour.url) if is_htmx(request) else detour


def member_view(
    view: Callable[Concatenate[HttpRequest, Member, ...], HttpResponseBase],
) -> Callable[..., HttpResponseBase]:
    """Runs the view inside the tenant named in the URL. To an outsider, that tenant does not exist."""

    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest, slug: str, **kwargs: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return _by_way_of(None, request, slug)
        found = sql.run("SELECT id, config_version FROM tenants_tenant WHERE slug = %s", [slug])
        if not found or (member := copy(_member(request.user.pk, *found[0]))) is None:
            raise Http404
        member.user = request.user
        if page := requirements.page_for_member(request, member.tenant):
            return _by_way_of(page, request, slug)
        with inside(member.tenant):
            return view(request, member, **kwargs)

    return guarded


def is_htmx(request: HttpRequest) -> bool:
    return bool(getattr(request, "htmx", False))
