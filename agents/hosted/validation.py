"""What a hosted agent needs of the rest of its tenant."""

from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.gateway.access import Access
from agents.models import Agent, Hosting, Span
from agents.models.hosted_definition import reachable_from
from agents.traces.pricing import set_cost
from tenants.consistency import Inconsistent
from tenants.models import Tenant


def validate_references(hosting: Hosting) -> None:
    """Checked only when it is saved: taking a grant or an agent away must always work, and then its runs fail."""
    definition, everyone = hosting.definition, Hosting.everyone()
    for name in definition.colleagues:
        field = "workers" if name in definition.workers else "handoffs"
        if name not in everyone:
            raise ValidationError({field: _("There is no hosted agent named %s.") % name})
        if field == "workers" and everyone[name].colleagues:
            raise ValidationError({field: _("%s has workers or handoffs, and a worker has neither.") % name})
        if field == "handoffs" and everyone[name].steps:
            raise ValidationError({field: _("%s is a workflow, and holds no conversation. Make it a worker.") % name})
    access = Access(Agent.objects.select_related("tenant").get(pk=hosting.agent_id))
    for step in definition.steps:
        if step.tool_name and step.tool_name not in {*access.granted, *access.offers}:
            cause = _("%(step)s: %(tool)s is not granted to this agent.")
            raise ValidationError({"steps": cause % {"step": step.name, "tool": step.tool or step.propose}})


def validate_answering(tenant: Tenant, **kwargs: Any) -> None:
    if mute := Hosting.objects.filter(agent__answers_questions=True, agent__is_active=True, connection=None).first():
        raise Inconsistent(_("agents: %s: answers_questions: A hosted agent needs a model for that.") % mute.agent)


def validate_prices(tenant: Tenant, **kwargs: Any) -> None:
    everyone = Hosting.everyone()
    if not everyone:
        return
    agents = {agent.name: agent for agent in Agent.objects.filter(name__in=everyone)}
    tenant = Tenant.objects.get(pk=tenant.pk)  # With the version under which its newest prices are cached.
    for name in everyone:
        team = reachable_from(name, everyone)
        is_shared = any(agents[member].cost_per_run for member in team)
        for member in team.values():
            if member.needs_model and (is_shared or agents[member.name].cost_per_day):
                call = Span(model=member.model_name, input_tokens=1, started_at=timezone.now())
                set_cost(call, tenant)
                if call.cost is None:
                    cause = _(
                        "agents: %(agent)s: model: %(model)s has no price, so no cost limit can hold. Give it one."
                    )
                    raise Inconsistent(cause % {"agent": member.name, "model": member.model_name})
