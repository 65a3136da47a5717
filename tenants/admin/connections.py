import json
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _
from unfold.decorators import action
from unfold.widgets import UnfoldBooleanSwitchWidget

from connectors import CONNECTORS, CREDENTIALS
from connectors.outcomes import Done
from formats.messages import translated
from infra import encryption
from tenants.admin.base import ConfigurationAdmin
from tenants.admin.brakes import status, switch
from tenants.admin.fields import LinesField, PairsField, secret_field
from tenants.admin.forms import ConfigurationForm
from tenants.models import Connection, Tool

# The inputs that only some types of connection have.
TYPES_WITH = {
    name: [key for key, each in CONNECTORS.items() if name in (*each.credential_names, *each.settings)]
    for name in (*CREDENTIALS, "api", "operations", "read_tools")
} | {"idempotent": [key for key, each in CONNECTORS.items() if each.acts and not each.is_always_idempotent]}


def _stored_headers(connection: Connection) -> dict[str, str]:
    try:
        return dict(json.loads(connection.credentials.get("headers", "{}")))
    except encryption.Unreadable:
        return {}


class ConnectionForm(ConfigurationForm):
    secret = secret_field(
        _("Signing secret"), _("The receiver needs it too. To make one: echo whsec_$(openssl rand -base64 32)")
    )
    token = secret_field(_("Token"), _("An MCP server's bearer token, a model's API key, or Stripe's secret key."))
    headers = PairsField(
        label=_("Headers"),
        help_text=_("One line each, such as “Authorization: Bearer …”. Stored ones of other names stay."),
    )
    client_id = secret_field(_("Client id"), _("The identifier of a confidential OAuth client."))
    client_secret = secret_field(_("Client secret"), "")
    forget = forms.BooleanField(label=_("Forget the stored ones"), required=False, widget=UnfoldBooleanSwitchWidget)

    def _post_clean(self) -> None:
        super()._post_clean()  # type: ignore[misc]  # Credentials depend on the type and URL that it sets.
        if not self.errors:
            headers = self._with_stored(self.cleaned_data["headers"])
            typed = self.cleaned_data | {"headers": headers and json.dumps(headers)}
            self.instance.is_active = True  # Saving brings back one that `mehet apply --prune` switched off.
            try:
                self.instance.set_credentials(
                    {name: typed[name] or "" for name in CREDENTIALS if typed[name] or typed["forget"]}
                )
            except ValidationError as error:
                self.add_error(None, error)

    def _with_stored(self, typed: dict[str, str]) -> dict[str, str]:
        """A typed header joins the stored ones, or replaces the one of its name."""
        if not typed or self.cleaned_data["forget"]:
            return typed
        names = {name.lower() for name in typed}
        kept = {name: value for name, value in _stored_headers(self.instance).items() if name.lower() not in names}
        if kept and "url" in self.changed_data:
            self.add_error("headers", _("Enter these again too, because the URL has changed: %s.") % ", ".join(kept))
        return kept | typed


@admin.register(Connection)
class ConnectionAdmin(ConfigurationAdmin):
    form = ConnectionForm
    structured = {"read_tools": LinesField, "operations": PairsField}
    list_display = ["name", "type", "url", status("is_paused", _("Paused"))]
    actions = [
        "test_connections",
        switch("is_paused", True, _("Pause actions")),
        switch("is_paused", False, _("Resume actions")),
    ]
    actions_submit_line = ["save_and_test"]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        def shown(*names: str) -> list[str]:
            return [name for name in names if obj is None or obj.type in TYPES_WITH.get(name, CONNECTORS)]

        main = shown(
            "name", "type", "url", "api", "idempotent", "timeout_seconds", "operations", "read_tools", "is_paused"
        )
        credentials = {
            "description": _("They are stored encrypted and never shown again."),
            "fields": shown(*CREDENTIALS),
        }
        if obj:
            credentials = {
                "description": _("They are stored encrypted and never shown again. Leave one empty to keep it."),
                "fields": shown("stored", *CREDENTIALS, "forget"),
            }
        return [(None, {"fields": [*main, "tenant"]}), (_("Credentials"), credentials)]

    # A stored connection's type is no input, and its page has only the fields of that type.
    conditional_fields = {
        name: f"typeof type == 'undefined' || {types}.includes(type)" for name, types in TYPES_WITH.items()
    }

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"timeout_seconds": None}  # The usual one depends on the type, which is yet to be chosen.

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["stored", "type"] if obj else []  # Kinds depend on the type.

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Nobody may delete a tool, but a connection's tools go with it."""
        listed, counts, forbidden, protected = super().get_deleted_objects(objs, request)
        return listed, counts, forbidden - {Tool._meta.verbose_name}, protected

    @admin.display(description=_("Stored"))
    def stored(self, connection: Connection) -> str:
        return ", ".join(_stored_headers(connection)) or str(_("Yes") if connection.encrypted_credentials else _("No"))

    @admin.action(description=_("Test connection"))
    def test_connections(self, request: HttpRequest, connections: Any) -> None:
        for connection in connections:
            outcome = connection.connector.test()
            if isinstance(outcome, Done) and outcome.is_provisional:
                said = _("%(name)s can be reached, but that does not show that its credentials are right. %(said)s")
                messages.warning(request, said % {"name": connection, "said": translated(outcome.result)})
            elif isinstance(outcome, Done):
                messages.success(
                    request, _("%(name)s works. %(said)s") % {"name": connection, "said": translated(outcome.result)}
                )
            else:
                messages.error(request, f"{connection}: {translated(outcome.message)}")

    @action(description=_("Save and test"))  # type: ignore[untyped-decorator]
    def save_and_test(self, request: Any, connection: Connection) -> None:
        request.connection_to_test = connection

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        # Unfold offers its buttons only for a row that exists, and a new connection needs the test most.
        context["actions_submit_line"] = self.get_actions_submit_line(request, None)
        return super().render_change_form(request, context, *args, **kwargs)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        response: HttpResponse = super().changeform_view(request, *args, **kwargs)
        connection = getattr(request, "connection_to_test", None)
        if connection and not hasattr(request, "objection"):  # Only now is the transaction over.
            self.test_connections(request, [connection])
        return response
