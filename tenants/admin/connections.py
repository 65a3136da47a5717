import json
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _
from unfold.decorators import action
from unfold.widgets import UnfoldBooleanSwitchWidget

from connectors import CONNECTORS, address_names, all_settings, option_names, secret_names
from connectors.oauth import OAuthSettings
from connectors.outcomes import Done
from connectors.settings import COLUMNS
from formats.messages import translated
from infra import encryption
from tenants.admin.base import ConfigurationAdmin
from tenants.admin.brakes import status, switch
from tenants.admin.fields import LinesField, YamlField
from tenants.admin.forms import ConfigurationForm
from tenants.admin.openapi_import import import_operations
from tenants.admin.setting_fields import field_for
from tenants.models import Connection
from tenants.slow_calls import slow_call


def _types_with() -> dict[str, list[str]]:
    """For each input that only some types of connection have, those types."""
    return {
        name: [key for key, each in CONNECTORS.items() if name in each.settings.declared()] for name in all_settings()
    } | {"idempotent": [key for key, each in CONNECTORS.items() if each.acts and not each.is_always_idempotent]}


def _stored_pairs(connection: Connection, name: str) -> dict[str, str]:
    try:
        return dict(json.loads(connection.credentials.get(name, "{}")))
    except encryption.Unreadable:
        return {}


class ConnectionForm(ConfigurationForm):
    """The admin adds a field for each setting that the connectors declare."""

    forget = forms.BooleanField(label=_("Forget the stored ones"), required=False, widget=UnfoldBooleanSwitchWidget)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial = {**self.initial, **self.instance.options}

    def _post_clean(self) -> None:
        for name in self.cleaned_data.keys() & option_names():
            self.instance.set_option(name, self.cleaned_data[name])
        super()._post_clean()  # type: ignore[misc]  # Credentials depend on the type and URL that it sets.
        if not self.errors:
            self.instance.is_active = True  # Saving brings back one that `mehet apply --prune` switched off.
            try:
                self.instance.set_credentials(self._typed_credentials())
            except ValidationError as error:
                self.add_error(None, error)

    def _typed_credentials(self) -> dict[str, str]:
        credentials = {}
        for name, setting in all_settings().items():
            if setting.input.is_secret and (self.cleaned_data[name] or self.cleaned_data["forget"]):
                typed = self._with_stored(name) if setting.is_mapping else self.cleaned_data[name]
                credentials[name] = setting.as_credential(typed)
        return credentials

    def _with_stored(self, field: str) -> dict[str, str]:
        """A typed pair, such as a header, joins the stored ones or replaces the one of its name."""
        typed: dict[str, str] = self.cleaned_data[field]
        if self.cleaned_data["forget"]:
            return typed
        names = {name.lower() for name in typed}
        kept = {name: value for name, value in _stored_pairs(self.instance, field).items() if name.lower() not in names}
        if kept and {*address_names()} & {*self.changed_data}:
            self.add_error(field, _("Enter these again too, because the URL has changed: %s.") % ", ".join(kept))
        return kept | typed


@admin.register(Connection)
class ConnectionAdmin(ConfigurationAdmin):
    form = ConnectionForm
    structured = {"read_tools": LinesField, "operations": YamlField}
    list_display = ["name", "type", "url", status("is_paused", _("Paused"))]
    actions = [
        "test_connections",
        switch("is_paused", True, _("Pause actions")),
        switch("is_paused", False, _("Resume actions")),
    ]
    actions_submit_line = ["save_and_test"]
    change_form_before_template = "admin/connection.html"

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.import_view)
        return [path("<path:object_id>/import/", view, name="tenants_connection_import"), *super().get_urls()]

    def import_view(self, request: Any, object_id: str) -> HttpResponse:
        if "operations" not in (connection := self.get_object(request, object_id)).connector.settings.declared():
            raise Http404
        return import_operations(request, connection, self.admin_site.each_context(request) | {"opts": self.opts})

    def get_form(self, request: Any, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        fields = {name: field_for(setting) for name, setting in all_settings().items() if name not in COLUMNS}
        return super().get_form(request, obj, change, **kwargs | {"form": type("Form", (self.form,), fields)})

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        types_with = _types_with()

        def shown(*names: str) -> list[str]:
            return [name for name in names if obj is None or obj.type in types_with.get(name, CONNECTORS)]

        oauth = [name for name in option_names() if name in OAuthSettings.declared()]
        main = shown("name", "type", "url", "api", *(name for name in option_names() if name not in oauth))
        main += shown("idempotent", "timeout_seconds", "operations", "read_tools", "is_paused")
        credentials = {
            "description": _("They are stored encrypted and never shown again."),
            "fields": shown(*secret_names(), *oauth),
        }
        if obj:
            credentials = {
                "description": _("They are stored encrypted and never shown again. Leave one empty to keep it."),
                "fields": shown("stored", *secret_names(), "forget", *oauth),
            }
        return [(None, {"fields": [*main, "tenant"]}), (_("Credentials"), credentials)]

    @property
    def conditional_fields(self) -> dict[str, str]:
        """A stored connection's type is no input, and its page has only the fields of that type."""
        return {name: f"typeof type == 'undefined' || {types}.includes(type)" for name, types in _types_with().items()}

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"timeout_seconds": None}  # The usual one depends on the type, which is yet to be chosen.

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["stored", "type"] if obj else []  # Kinds depend on the type.

    @admin.display(description=_("Stored"))
    def stored(self, connection: Connection) -> str:
        headers = _stored_pairs(connection, "headers")
        return ", ".join(headers) or str(_("Yes") if connection.encrypted_credentials else _("No"))

    @admin.action(description=_("Test connection"))
    def test_connections(self, request: HttpRequest, connections: Any) -> None:
        for connection in connections:
            with slow_call(connection.tenant_id):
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
