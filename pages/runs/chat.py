"""Lets an admin try a hosted agent."""

import json
from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST

from agents.hosted import commands
from agents.models import HostedRun, Hosting
from approvals.errors import Invalid, Refusal
from approvals.tenant_config import config_of
from formats import yaml_text
from formats.json_values import faults
from infra import once
from pages.access import member_view
from pages.frame import frame
from pages.runs import run_detail as run_page
from tenants.models import Member


class TrialForm(forms.Form):
    agent: "forms.ModelChoiceField[Hosting]" = forms.ModelChoiceField(None, label=_("Agent"), empty_label=None)
    message = forms.CharField(
        label=_("First message"),
        widget=forms.Textarea({"rows": 4}),
        help_text=_("Text. For a workflow or an agent with an input schema, give fields, such as “call_id: CA-1”."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.hosted = Hosting.objects.filter(agent__is_active=True).select_related("agent")
        self.fields["agent"].queryset = self.hosted  # type: ignore[attr-defined]

    def given(self) -> Any:
        hosting, text = self.cleaned_data["agent"], self.cleaned_data["message"]
        try:
            given = (
                json.loads(json.dumps(yaml_text.load(text), default=str)) if hosting.input or hosting.steps else text
            )
        except yaml_text.YamlError as error:
            raise Invalid([("", str(error))]) from error
        if problems := list(faults(given)):
            raise Invalid(problems)
        return given


def _require_admin(member: Member) -> None:
    if not member.is_admin:
        raise PermissionDenied


@require_http_methods(["GET", "HEAD", "POST"])
@member_view
def start(request: HttpRequest, member: Member) -> HttpResponse:
    _require_admin(member)
    form = TrialForm(request.POST or None, initial=request.GET.dict())
    if form.is_valid():
        try:
            hosted, _is_new = commands.start(
                form.cleaned_data["agent"].agent, form.given(), key=once.key_of(request), by=member.name
            )
        except Refusal as refusal:
            form.add_error("message", str(refusal))
        else:
            return redirect("run", member.tenant.slug, hosted.run.trace_id)
    context = frame(member, config_of(member.tenant)) | {"tab": "runs", "form": form}
    return render(request, "pages/runs/try.html", context, status=422 if form.errors else 200)


@require_POST
@member_view
def talk(request: HttpRequest, member: Member, trace_id: str) -> HttpResponse:
    _require_admin(member)
    hosted = get_object_or_404(HostedRun.objects.defer("history"), run__trace_id=trace_id)
    message = request.POST.get("message", "")
    try:
        if "cancel" in request.POST:
            commands.cancel(hosted)
        elif problems := list(faults(message)):
            raise Invalid(problems)
        else:
            commands.add_message(
                hosted, message, key=request.POST.get("key", "")[:255].replace("\0", ""), by=member.name
            )
    except Refusal as refusal:
        return run_page.show(request, member, hosted.run, refusal=refusal, draft=message)
    return redirect("run", member.tenant.slug, trace_id)
