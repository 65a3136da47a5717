"""Shows the request that a kind would send for a sample proposal. Reads go out, and the action does not."""

import copy
from dataclasses import asdict
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.actions.request import build_call, objections_to_request
from approvals.actions.start_time import start_time
from approvals.checks.running import CheckRun
from approvals.errors import Invalid
from approvals.kinds.base import Payload
from approvals.models import Kind, Proposal
from approvals.tenant_config import TenantConfig, config_of
from connectors.outcomes import Done
from formats.messages import translated
from tenants.admin.fields import YamlField
from tenants.admin.scope import AdminRequest
from tenants.audit import audit_log

SAMPLE_AGENT = 0


class SampleForm(forms.Form):
    payload = YamlField(label=_("Payload"), help_text=_("As an agent would send it, in YAML or JSON."))

    def __init__(self, kind: Kind, data: Any) -> None:
        super().__init__(data, initial={"payload": kind.shape.sample()})
        self.kind = kind

    def clean_payload(self) -> Payload:
        try:
            return self.kind.validated(self.cleaned_data["payload"])
        except Invalid as error:
            raise ValidationError(str(error)) from error


def _rehearsed(kind: Kind, payload: Payload, config: TenantConfig) -> dict[str, Any]:
    config = copy.copy(config)
    config.names = config.names | {SAMPLE_AGENT: "sample-agent"}
    draft = Proposal(kind=kind, payload=payload, proposer_id=SAMPLE_AGENT, **asdict(kind.shape.keys(payload)))
    draft.created_at, draft.subject_total_minor = timezone.now(), draft.amount_minor or 0
    draft.customer_total_minor = draft.subject_total_minor
    findings = CheckRun(draft, config).run()
    draft.facts, draft.verified_name = findings.facts, findings.verified_name
    shown: dict[str, Any] = {"line": config.line_of(draft).sentence, "results": findings.results}
    if config.checks_awaited(draft):
        return shown | {"cause": _("It depends on a check that has not answered.")}
    if flags := objections_to_request(draft, config):
        return shown | {"cause": translated(flags[0]["message"])}
    outcome = kind.connection.connector.rehearse(build_call(draft, config))
    if not isinstance(outcome, Done):
        return shown | {"cause": translated(outcome.message)}
    return shown | {"lines": str(outcome.result).splitlines(), "starts": start_time(draft, config)}


def show_request(request: AdminRequest, kind: Kind, context: dict[str, Any]) -> HttpResponse:
    form = SampleForm(kind, request.POST if request.method == "POST" else None)
    context |= {"title": _("The request for a sample proposal"), "original": kind, "form": form}
    if form.is_valid():  # Its checks read real records, so it is on record who asked.
        text = {"by": request.user.get_username(), "name": str(kind)}
        audit_log.record(kind, "tried", tenant_id=kind.tenant_id, actor=request.member, text=text)
        context["sample"] = _rehearsed(kind, form.cleaned_data["payload"], config_of(request.tenant))
    return TemplateResponse(request, "admin/kind_request.html", context)
