from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget, UnfoldAdminSelectWidget

from alerts.channels import webhook_channels
from approvals.models import AlertChannel, Topic
from tenants.admin.base import ConfigurationAdmin
from tenants.admin.fields import secret_field
from tenants.admin.forms import ConfigurationForm
from tenants.slow_calls import slow_call


def _types() -> list[tuple[str, Any]]:
    return [(name, channel.label) for name, channel in webhook_channels().items()]


class AlertChannelForm(ConfigurationForm):
    type = forms.ChoiceField(label=_("Type"), choices=_types, required=False, widget=UnfoldAdminSelectWidget)
    url = secret_field(_("Webhook address"), _("It is stored encrypted, and never shown again."))
    topics = forms.MultipleChoiceField(
        label=_("Topics"), choices=Topic, initial=Topic.values, widget=UnfoldAdminCheckboxSelectMultipleWidget
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["type"].disabled = bool(self.instance.pk)  # The stored address belongs to that service.
        hints = [channel.address_help for channel in webhook_channels().values()]
        self.fields["url"].help_text = " ".join(map(str, [*hints, self.fields["url"].help_text]))

    def clean_type(self) -> str:
        return str(self.cleaned_data["type"] or self.instance.type)

    def clean(self) -> None:
        row, chosen = self.instance, self.cleaned_data
        if "channel" in self.errors:
            return
        row.channel, row.type = chosen.get("channel", ""), chosen.get("type") or row.type
        if chosen.get("url") or row.channel or not row.encrypted_credentials:
            row.set_url(chosen.get("url", ""))


@admin.register(AlertChannel)
class AlertChannelAdmin(ConfigurationAdmin):
    form = AlertChannelForm
    fields = ["name", "type", "url", "channel", "topics", "team", "language"]
    list_display = ["name", "service", "team", "language", "trouble"]
    list_select_related = ["team", "subscription"]
    actions = ["try_out"]

    @admin.display(description=_("type"), ordering="type")
    def service(self, channel: AlertChannel) -> str:
        return str(dict(_types()).get(channel.type, channel.type))

    @admin.display(description=_("last trouble"))
    def trouble(self, channel: AlertChannel) -> str:
        return channel.subscription.trouble if hasattr(channel, "subscription") else ""

    @admin.action(description=_("Post a test message"))
    def try_out(self, request: HttpRequest, channels: Any) -> None:
        for channel in channels:
            if channel.channel:
                messages.info(request, _("%s gets cards through the Slack app. Test it on that page.") % channel)
                continue
            with slow_call(channel.tenant_id):
                error = webhook_channels()[channel.type].post(channel, "Mehet will post its alerts here.", [])
            if error:
                messages.error(request, f"{channel}: {error.message}")
            else:
                messages.success(request, _("%s took the message.") % channel)
