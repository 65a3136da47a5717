from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from alerts.channels import slack
from approvals.models import SlackChannel, Topic
from connectors.outcomes import Done
from tenants.admin.base import ConfigurationAdmin
from tenants.admin.fields import secret_field
from tenants.admin.forms import ConfigurationForm


class SlackChannelForm(ConfigurationForm):
    url = secret_field(
        _("Webhook address"), _("From Slack's “Incoming Webhooks”. It is stored encrypted, and never shown again.")
    )
    topics = forms.MultipleChoiceField(
        label=_("Topics"), choices=Topic, initial=Topic.values, widget=UnfoldAdminCheckboxSelectMultipleWidget
    )

    def clean_url(self) -> str:
        if (url := self.cleaned_data["url"]) or not self.instance.pk:
            try:
                self.instance.set_url(url)
            except ValidationError as error:
                raise ValidationError(error.messages) from error
        return str(url)


@admin.register(SlackChannel)
class SlackChannelAdmin(ConfigurationAdmin):
    form = SlackChannelForm
    fields = ["name", "url", "topics", "team", "language"]
    list_display = ["name", "team", "language", "trouble"]
    list_select_related = ["team", "subscription"]
    actions = ["try_out"]

    @admin.display(description=_("last trouble"))
    def trouble(self, channel: SlackChannel) -> str:
        return channel.subscription.trouble if hasattr(channel, "subscription") else ""

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Its subscription has no page, and goes with it."""
        return [str(each) for each in objs], {}, set(), []

    @admin.action(description=_("Post a test message"))
    def try_out(self, request: HttpRequest, channels: Any) -> None:
        for channel in channels:
            if isinstance(outcome := slack.try_out(channel), Done):
                messages.success(request, _("%s took the message.") % channel)
            else:
                messages.error(request, f"{channel}: {outcome.message}")
