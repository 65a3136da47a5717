from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.template.loader import render_to_string
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget

from approvals.kinds.tool_call import TOOL_CALL
from approvals.models import Effect, Kind, Rule
from approvals.rules import replay
from approvals.rules.impact import impact_of_replacing
from approvals.rules.wording import sentence
from approvals.tenant_config import config_of
from formats import money
from tenants.admin.base import ConfigurationAdmin
from tenants.admin.forms import ConfigurationForm
from tenants.admin.scope import AdminRequest
from tenants.audit.audit_log import digest, values_of

UNUSED = {"approvals": 1, "team": None, "message": ""}
USES = {Effect.REQUIRE: ("approvals", "team"), Effect.WARN: ("message",), Effect.REJECT: ("message",)}


class RuleForm(ConfigurationForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = {name for kind in Kind.objects.all() for name in (kind.name, kind.family)}
        names |= {self.instance.kind, TOOL_CALL}
        choices = [("", _("Any")), *((name, name) for name in sorted(names - {""}))]
        field = self.fields["kind"]
        self.fields["kind"] = forms.ChoiceField(
            label=field.label,
            help_text=field.help_text,
            choices=choices,
            required=False,
            widget=UnfoldAdminSelectWidget,
        )
        self.fields["when"].help_text = render_to_string("admin/cel_help.html")
        for name in ("agent", "team"):
            choice: Any = self.fields[name]
            choice.empty_label = _("Any")

    def clean(self) -> None:
        """The page hides the inputs of the other effects, so what they hold is not meant."""
        used = USES.get(self.cleaned_data.get("effect", Effect.REQUIRE), ())
        for name in UNUSED.keys() - used:
            self.cleaned_data[name] = UNUSED[name]
            self.errors.pop(name, None)
        currency = self.cleaned_data.get("currency", "").strip().upper()
        for name in ("amount_above", "customer_total_above"):
            if self.cleaned_data.get(name) and currency in money.DIGITS:
                try:
                    self.cleaned_data[name] = money.as_plain(self.cleaned_data[name], currency)
                except ValueError as error:
                    self.add_error(name, str(error))

    def is_valid(self) -> bool:
        """A trial shows the form again, and saves nothing. So does a change whose impact is yet to be seen."""
        return super().is_valid() and "_try" not in self.data and not hasattr(self.request, "impact")

    @cached_property
    def trial(self) -> replay.Trial | None:
        """The template asks for it, when the admin's transaction is over and holds up nobody."""
        is_tried = "_try" in self.data and not self.errors
        return replay.replay(self.instance, config_of(self.request.tenant)) if is_tried else None

    @property
    def sentence(self) -> str:
        return (
            sentence(self.instance)
            if self.trial or hasattr(self.request, "impact") or (self.instance.pk and not self.is_bound)
            else ""
        )


@admin.register(Rule)
class RuleAdmin(ConfigurationAdmin):
    form = RuleForm
    rows = {"when": 2}
    list_display = ["name", "reads", "is_active"]
    list_select_related = ["agent", "team"]
    change_form_before_template = "admin/rule_trial.html"
    delete_confirmation_template = "admin/rule_delete.html"
    change_form_after_template = "admin/rule_try.html"
    conditional_fields = {
        name: " || ".join(f"effect == '{effect}'" for effect, used in USES.items() if name in used) for name in UNUSED
    }
    fieldsets = [
        (None, {"fields": ["name", "is_active"]}),
        (
            _("When"),
            {
                "description": _("Everything that you fill in must hold. Leave the rest empty."),
                "fields": ["kind", "agent", "amount_above", "customer_total_above", "currency", "when"],
            },
        ),
        (_("Then"), {"fields": ["effect", "approvals", "team", "message"]}),
    ]

    def changeform_view(self, request: Any, object_id: str | None = None, *args: Any, **kwargs: Any) -> Any:
        if request.method == "POST" and self.has_view_permission(request):
            self._ask_first(request, self.get_object(request, object_id) if object_id else None)
        return super().changeform_view(request, object_id, *args, **kwargs)

    def _ask_first(self, request: Any, rule: Rule | None) -> None:
        """It reads every waiting proposal, so it comes before the transaction that saves."""
        form = self.get_form(request, rule)(request.POST, instance=rule)
        if not form.is_valid() or request.POST.get("_confirmed") == (draft := digest(values_of(form.instance))):
            return
        impact = impact_of_replacing(form.instance.pk, form.instance, config_of(request.tenant))
        if impact.count:
            request.impact, request.draft = impact, draft

    def render_delete_form(self, request: AdminRequest, context: dict[str, Any]) -> Any:
        # The template calls it, when the admin's transaction is over.
        context["impact"] = partial(impact_of_replacing, context["object"].pk, None, config_of(request.tenant))
        return super().render_delete_form(request, context)

    @admin.display(description=_("reads"))
    def reads(self, rule: Rule) -> str:
        return sentence(rule)
