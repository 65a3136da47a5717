import difflib
import json
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldBooleanSwitchWidget

from agents.gateway.connection_tools import Relayed
from agents.models import Agent, Grant
from approvals.errors import Invalid
from formats.hidden_text import revealed
from formats.json_schema import BrokenSchema
from tenants.admin.base import audited
from tenants.admin.fields import YamlField
from tenants.admin.forms import ConfigurationForm
from tenants.models import Connection, Tool


def lines_of(definition: Any) -> list[str]:
    text = json.dumps(definition, indent=2, ensure_ascii=False, sort_keys=True)
    return revealed(text).splitlines()


def _switch(label: Any, help_text: Any = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False, widget=UnfoldBooleanSwitchWidget)


class ToolForm(ConfigurationForm):
    """It also writes to the tool's connection and to grants, which is where these choices live."""

    is_read = _switch(_("Read-only"))
    accept = _switch(_("Accept the change"), _("Agents then get the new definition, and may call the tool again."))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        tool: Tool = self.instance
        self.grants = {
            grant.agent_id: grant for grant in Grant.objects.filter(connection=tool.connection, tool=tool.name)
        }
        self.initial.update(is_read=tool.connection.connector.is_read(tool.name))
        self.initial.update({f"agent_{pk}": grant.mode for pk, grant in self.grants.items()})
        says_read = tool.accepted.get("annotations", {}).get("readOnlyHint")
        hint = _("Its server says that it only reads. That is a suggestion, which nobody has checked.")
        rule = _("Agents that read this connection may then call it freely. Otherwise it counts as a write.")
        self.fields["is_read"].help_text = f"{hint} {rule}" if says_read else rule
        self.fields["is_read"].disabled = bool(tool.connection.connector.recipes)

    @classmethod
    def grant_fields(cls) -> dict[str, forms.Field]:
        choices = [("", _("Not at all")), *Grant.Mode.choices]
        return {
            f"agent_{agent.pk}": forms.ChoiceField(
                label=agent.name, choices=choices, required=False, widget=UnfoldAdminSelectWidget
            )
            for agent in Agent.objects.filter(is_active=True)
        }

    @property
    def difference(self) -> list[str]:
        old, new = lines_of(self.instance.accepted), lines_of(self.instance.offered)
        return list(difflib.unified_diff(old, new, n=len(old), lineterm=""))[3:]

    def clean(self) -> None:
        if self.cleaned_data.get("accept") and self.instance.is_suspended:
            self.instance.accepted = self.instance.offered

    def save_choices(self) -> None:
        tool: Tool = self.instance
        if "is_read" in self.changed_data:
            connection = Connection.objects.get(pk=tool.connection_id)
            others = [name for name in connection.read_tools if name != tool.name]
            with audited(self.request, connection):
                connection.read_tools = [*others, tool.name] if self.cleaned_data["is_read"] else others
                connection.save(update_fields=["read_tools"])
        for name in self.changed_data:
            if name.startswith("agent_"):
                self._grant(int(name.removeprefix("agent_")), self.cleaned_data[name])

    def _grant(self, agent_id: int, mode: str) -> None:
        tool: Tool = self.instance
        new = Grant(tenant=self.request.tenant, agent_id=agent_id, connection=tool.connection, tool=tool.name)
        grant = self.grants.get(agent_id, new)
        with audited(self.request, grant):
            if mode:
                grant.mode = mode
                grant.save()
            else:
                Grant.objects.filter(pk=grant.pk).delete()


class TrialForm(forms.Form):
    arguments = YamlField(label=_("Arguments"), help_text=_("As YAML or JSON."))
    is_meant = _switch(_("Really make this call"), _("The tool counts as a write, so trying it changes real data."))

    def __init__(self, offer: Relayed, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.offer = offer
        self.fields["is_meant"].required = True
        if offer.is_read:
            del self.fields["is_meant"]

    def clean_arguments(self) -> dict[str, Any]:
        arguments: dict[str, Any] = self.cleaned_data["arguments"]
        try:
            self.offer.check(arguments)
        except (Invalid, BrokenSchema) as error:
            raise ValidationError(str(error)) from error
        return arguments
