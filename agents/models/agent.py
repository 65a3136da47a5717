from decimal import Decimal
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.kinds.tool_call import TOOL_CALL
from approvals.models import Kind
from approvals.validation.names import following_agents_name
from tenants.models import Configuration, Connection, Principal, validate_name


def _steps(name: Any, help_text: Any) -> "models.PositiveIntegerField[Any, Any]":
    return models.PositiveIntegerField(name, null=True, blank=True, help_text=help_text)


def _dollars(name: Any, help_text: Any) -> "models.DecimalField[Any, Any]":
    at_least = [MinValueValidator(Decimal("0.0001"))]
    return models.DecimalField(
        name, max_digits=12, decimal_places=4, null=True, blank=True, validators=at_least, help_text=help_text
    )


class Agent(Principal):
    kinds = models.ManyToManyField(
        Kind,
        blank=True,
        related_name="+",
        limit_choices_to=~Q(name=TOOL_CALL),
        verbose_name=_("kinds"),
        help_text=_("What it may propose."),
    )
    callback = models.ForeignKey(
        Connection,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        limit_choices_to={"type": "webhook"},
        verbose_name=_("callback"),
        help_text=_("A webhook that is told when one of its proposals settles, or has a question."),
    )
    reads = models.ManyToManyField(
        Connection,
        blank=True,
        related_name="+",
        limit_choices_to=~Q(type__in=["webhook", "model"]) & Q(is_active=True),
        verbose_name=_("reads"),
        help_text=_("It may call the read-only tools of these connections."),
    )
    steps_per_run = _steps(_("steps per run"), _("The lowest limit among a run's agents binds them all."))
    steps_per_hour = _steps(_("steps per hour"), _("Across all its runs, counted from each full hour."))
    cost_per_run = _dollars(_("cost per run"), _("In US dollars, for model calls."))
    cost_per_day = _dollars(_("cost per day"), _("In US dollars, counted from the tenant's midnight."))
    requests_per_minute = models.PositiveIntegerField(
        _("requests per minute"), default=12_000, validators=[MinValueValidator(1)]
    )

    unassessed_fields = {
        *("callback", "pending_proposals", "upload_mib_per_day", "answers_questions", "requests_per_minute"),
        *("steps_per_run", "steps_per_hour", "cost_per_run", "cost_per_day"),
    }

    class Meta:
        verbose_name = _("agent")
        verbose_name_plural = _("agents")

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.handle = self.name
        super().save(*args, **kwargs)

    def clean(self) -> None:
        try:
            validate_name(self.name)
        except ValidationError as error:
            raise ValidationError({"name": error}) from error
        if Principal.objects.filter(handle=self.name).exclude(pk=self.pk).exists():
            raise ValidationError({"name": _("Another agent has this name.")})
        if self.pk and self.handle != self.name:
            following_agents_name(self.handle, self.name)


class Key(Configuration):
    """Only a digest is stored. An agent may hold several, so that a new one can overlap the old."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="keys", verbose_name=_("agent"))
    label = models.CharField(_("label"), max_length=100, blank=True, help_text=_("Where it is used."))
    digest = models.CharField(max_length=64, unique=True, editable=False)
    ending = models.CharField(_("ends in"), max_length=4, editable=False)
    from_file = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)
    last_used_at = models.DateTimeField(_("last used"), null=True, editable=False)
    revoked_at = models.DateTimeField(_("revoked"), null=True, editable=False)

    is_assessed = False

    class Meta:
        verbose_name = _("key")
        verbose_name_plural = _("keys")

    def __str__(self) -> str:
        return f"{self.agent.name} …{self.ending}"
