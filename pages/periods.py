from datetime import date, datetime, time, timedelta
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from approvals.tenant_config import TenantConfig

PERIODS = [("1", _("Today")), ("7", _("Last 7 days")), ("30", _("Last 30 days")), ("90", _("Last 90 days"))]


def midnight(day: date) -> datetime:
    """When that day starts in the tenant's time zone."""
    return datetime.combine(day, time(), timezone.get_current_timezone())


class PeriodForm(forms.Form):
    usual = "7"

    days = forms.ChoiceField(label=_("Period"), choices=PERIODS, required=False)
    agent = forms.ChoiceField(label=_("Agent"), required=False)

    def __init__(self, query: Any, config: TenantConfig) -> None:
        super().__init__({"days": self.usual} | query.dict())
        self.agents = {name: pk for pk, name in config.agent_names.items()}
        agent: Any = self.fields["agent"]
        agent.choices = [("", _("All agents")), *((name, name) for name in self.agents)]

    @cached_property
    def since(self) -> datetime:
        return midnight(timezone.localdate() - timedelta(days=int(self.cleaned_data["days"] or self.usual) - 1))

    @property
    def agent_id(self) -> int | None:
        return self.agents.get(self.cleaned_data["agent"])
