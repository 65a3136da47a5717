import json
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from alerts.models import SlackApp, SlackLink
from alerts.models.slack import SECRETS
from slack_app import linking, setup
from tenants.admin.base import ConfigurationAdmin, ScopedAdmin
from tenants.admin.fields import secret_field
from tenants.admin.forms import ConfigurationForm
from tenants.admin.scope import AdminRequest


class SlackAppForm(ConfigurationForm):
    bot_token = secret_field(_("Bot token"), _("Under “OAuth & Permissions”. It starts with xoxb-."))
    app_token = secret_field(_("App-level token"), _("For Socket Mode. It starts with xapp-."))
    signing_secret = secret_field(_("Signing secret"), _("Only for clicks over HTTP. Under “Basic Information”."))

    def _post_clean(self) -> None:
        super()._post_clean()  # type: ignore[misc]
        typed = {name: self.cleaned_data[name] for name in SECRETS if self.cleaned_data.get(name)}
        if (
            len(ways := typed.keys() & {"app_token", "signing_secret"}) == 1
        ):  # The one that is typed replaces the other.
            typed |= dict.fromkeys({"app_token", "signing_secret"} - ways, "")
        try:
            self.instance.set_credentials(typed)
        except ValidationError as error:
            self.add_error(None, error)


@admin.register(SlackApp)
class SlackAppAdmin(ConfigurationAdmin):
    form = SlackAppForm
    fields = [*SECRETS, "api_url"]
    list_display = ["clicks", "trouble"]
    list_select_related = ["status"]
    list_before_template = "admin/slack_test.html"
    change_form_before_template = "admin/slack_setup.html"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return super().has_add_permission(request) and not SlackApp.objects.exists()

    def get_urls(self) -> list[URLPattern]:
        test = self.admin_site.admin_view(require_POST(self.test))
        return [path("test/", test, name="alerts_slackapp_test"), *super().get_urls()]

    def render_change_form(self, request: AdminRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        for name, over_http in (("socket", False), ("http", True)):
            context[f"create_{name}"] = setup.link_to_create(request.tenant, over_http=over_http)
        context["manifest"] = json.dumps(setup.manifest(request.tenant, over_http=False), indent=2, ensure_ascii=False)
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description=_("clicks arrive by"))
    def clicks(self, app: SlackApp) -> str:
        return "Socket Mode" if "app_token" in app.credentials else "HTTP"

    @admin.display(description=_("last trouble"))
    def trouble(self, app: SlackApp) -> str:
        status = getattr(app, "status", None)
        if status is None:
            return ""
        stopped = _("No card is sent until you save or test the app.") if status.not_before is None else ""
        return " · ".join(map(str, filter(None, [status.trouble, status.socket_trouble, stopped])))

    def test(self, request: AdminRequest) -> HttpResponse:
        for app in self.get_queryset(request):
            for has_worked, said in setup.test(app):
                messages.add_message(request, messages.SUCCESS if has_worked else messages.ERROR, said)
        return redirect("admin:alerts_slackapp_changelist")


@admin.register(SlackLink)
class SlackLinkAdmin(ScopedAdmin):
    """Only a member can link, so that nobody decides in another's name."""

    list_display = fields = ["member", "name", "created_at", "counts"]
    list_select_related = ["member__user", "tenant"]
    actions = ["unlink"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return self.fields

    def audited_as(self, request: HttpRequest, row: Any) -> Any:
        return row.member

    @admin.display(description=_("clicks count"))
    def counts(self, link: SlackLink) -> str:
        return gettext("yes") if link.stands(link.tenant) else gettext("no")

    @admin.action(description=_("Unlink"))
    def unlink(self, request: AdminRequest, links: Any) -> None:
        for link in links:
            linking.unlink(link, actor=request.member, by=request.user.get_username())
            messages.success(request, _("%s is unlinked.") % link)
