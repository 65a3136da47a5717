from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext_lazy as _
from unfold.dataclasses import DropdownItem
from unfold.sites import UnfoldAdminSite

from tenants.memberships import memberships
from tenants.slow_calls import TooManySlowCalls


def _place_in(menu: list[dict[str, Any]], path: str) -> dict[str, Any] | None:
    """The group and the entry of the menu that a page belongs to, for its breadcrumbs."""
    places = ({"group": group["title"], "entry": entry} for group in menu for entry in group["items"])
    return next((place for place in places if path.startswith(place["entry"]["link"])), None)


class TenantAdminSite(UnfoldAdminSite):  # type: ignore[misc]
    """Open to operators, and to the admins of a tenant. It works on one tenant at a time."""

    index_template = "admin/overview.html"
    index_title = _("Overview")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.disable_action("delete_selected")  # It would go past the audit log.

    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        """Libraries register pages of their own, which know nothing of tenants or of the audit log."""
        if getattr(admin_class, "knows_tenants", False):
            super().register(model_or_iterable, admin_class, **options)

    def get_urls(self) -> list[Any]:
        """Django's "view on site" shortcut reads any row by its id, and would name every tenant."""
        return [url for url in super().get_urls() if getattr(url, "name", None) != "view_on_site"]

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            try:
                return view(request, *args, **kwargs)
            except TooManySlowCalls:
                messages.error(request, _("No call was made, because others still wait for an answer. Try again soon."))
                came_from = request.headers.get("Referer", "")
                is_own = url_has_allowed_host_and_scheme(came_from, {request.get_host()})
                return HttpResponseRedirect(came_from if is_own else reverse("admin:index"))
            except OverflowError as error:  # On SQLite, Django lets through some ids too large for a column.
                raise Http404 from error

        return super().admin_view(guarded, cacheable)

    def has_permission(self, request: HttpRequest) -> bool:
        return bool(getattr(request, "tenant", None) or getattr(request.user, "is_superuser", False))

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> HttpResponse:
        """Django's page groups by app, which the menu does not."""
        overview: HttpResponse = self.index(request)
        return overview

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """There is one way to sign in, and this is not it."""
        if not request.user.is_authenticated:
            return redirect_to_login(request.GET.get("next") or reverse("admin:index"), settings.LOGIN_URL)
        if not self.has_permission(request):
            raise PermissionDenied
        return redirect("admin:index")

    def logout(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("account_logout", preserve_request=True)

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("account_change_password")

    password_change_done = password_change  # Django's page would announce a change that nobody made.

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        context: dict[str, Any] = super().each_context(request)
        tenant, tenants = getattr(request, "tenant", None), getattr(request, "administered", [])
        context["site_url"] = None
        if tenant:
            # The header names the tenant too, because a narrow window hides the sidebar.
            context |= {"site_subheader": tenant.name, "environment": [tenant.name, "info"]}
            if memberships(request.user.pk).filter(tenant=tenant).exists():  # An operator may have no queue.
                context["site_url"] = tenant.get_absolute_url()
        context["show_view_on_site"] = bool(context["site_url"])
        context["menu_place"] = _place_in(context["sidebar_navigation"], request.path)
        if len(tenants) > 1:
            index = reverse("admin:index")
            context["site_dropdown"] = [DropdownItem(each.name, f"{index}?tenant={each.slug}") for each in tenants]
        return context
