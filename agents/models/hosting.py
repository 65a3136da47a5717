from typing import Any

import pydantic
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.models.agent import Agent
from agents.models.hosted_definition import Definition, Team
from agents.models.run import LONGEST_NAME
from approvals.errors import cause_of
from tenants.models import Configuration, Connection

LONGEST_PHRASE = 200


def _json(name: Any, default: type, help_text: Any) -> "models.JSONField[Any, Any]":
    return models.JSONField(name, default=default, blank=True, help_text=help_text)


class Hosting(Configuration):
    """What makes Mehet run an agent itself."""

    agent = models.OneToOneField(
        Agent,
        models.CASCADE,
        related_name="hosting",
        verbose_name=_("agent"),
        help_text=_("Its grants and limits apply."),
    )
    connection = models.ForeignKey(
        Connection,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        limit_choices_to={"type": "model"},
        verbose_name=_("connection"),
    )
    model_name = models.CharField(
        _("model"), max_length=LONGEST_NAME, blank=True, help_text=_("As its provider names it.")
    )
    max_tokens = models.PositiveIntegerField(
        _("longest answer"),
        default=2048,
        validators=[MinValueValidator(16), MaxValueValidator(64_000)],
        help_text=_("In tokens. Their cost is reserved before each call."),
    )
    description = models.CharField(
        _("description"), max_length=500, blank=True, help_text=_("Tells other agents when to turn to this one.")
    )
    instructions = models.TextField(_("instructions"), max_length=100_000, blank=True)
    input = _json(_("input"), dict, _("A JSON Schema for its first message. Empty: text."))
    output = _json(_("output"), dict, _("A JSON Schema for its answers. Empty: text."))
    steps = _json(
        _("steps"), list, _("Makes it a workflow. Each has a name, and a tool, a prompt or a kind to propose.")
    )
    handoffs = _json(_("handoffs"), list, _("A list such as “- {to: booking, context: filtered}”."))
    workers = _json(_("workers"), list, _("Makes it a planner. One agent's name on each line."))
    holding_phrases = _json(_("holding phrases"), list, _("One per line, said while it works. Empty: Mehet's own."))
    waiting_phrase = models.CharField(
        _("waiting phrase"), max_length=LONGEST_PHRASE, blank=True, help_text=_("Said when it waits for a person.")
    )

    is_assessed = False

    class Meta:
        verbose_name = _("hosted agent")
        verbose_name_plural = _("hosted agents")
        ordering = ["agent__name"]

    def __str__(self) -> str:
        return self.agent.name

    @property
    def definition(self) -> Definition:
        values = {name: getattr(self, name) for name in Definition.model_fields if name != "name"}
        return Definition.model_validate(values | {"name": self.agent.name})

    @classmethod
    def everyone(cls) -> Team:
        return {
            row.agent.name: row.definition for row in cls.objects.filter(agent__is_active=True).select_related("agent")
        }

    def clean(self) -> None:
        if self.agent_id is None or self.max_tokens is None:
            return
        try:
            definition = self.definition
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            field, *inner = first["loc"]
            places = [_("entry %d") % (part + 1) if isinstance(part, int) else part for part in inner]
            raise ValidationError({str(field): ": ".join([*places, cause_of(first["type"], first["msg"])])}) from error
        if definition.needs_model and not (self.connection and self.model_name):
            raise ValidationError({"model_name": _("Name a model and its connection.")})
        if self.connection and self.connection.type != "model":
            raise ValidationError({"connection": _("%s is not a model.") % self.connection})
        if definition.steps and (definition.colleagues or definition.output):
            raise ValidationError({"steps": _("A workflow has no handoffs, workers or output of its own.")})
        if len({definition.name, *definition.colleagues}) <= len(definition.colleagues):
            raise ValidationError(_("Name each other agent once, and not this one."))
        if any(len(phrase) > LONGEST_PHRASE for phrase in self.holding_phrases):
            raise ValidationError({"holding_phrases": _("Each may have %d characters.") % LONGEST_PHRASE})
