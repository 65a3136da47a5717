import json
from decimal import Decimal

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from approvals.check_names import checks_in
from approvals.models.kind import Kind
from formats import money
from tenants.models import Configuration, Principal, Team


class Effect(models.TextChoices):
    REQUIRE = "require", _("Require more approvers, or a team")
    WARN = "warn", _("Put a warning on the card")
    REJECT = "reject", _("Reject")
    AUTO_APPROVE = "auto_approve", _("Approve without a person (only your own kinds)")
    BATCH = "batch", _("Let a supervisor approve several together")


class Rule(Configuration):
    """Applies to a proposal that meets all of its conditions."""

    name = models.CharField(_("name"), max_length=100)
    is_active = models.BooleanField(_("active"), default=True)

    # A name, because a tenant can extend a built-in kind that it does not itself have.
    kind = models.CharField(_("kind"), max_length=40, blank=True, help_text=_("It covers the kinds that extend it."))
    agent = models.ForeignKey(
        Principal,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        limit_choices_to={"member": None},
        verbose_name=_("agent"),
    )
    currency = models.CharField(
        _("currency"), max_length=3, blank=True, help_text=_("Such as EUR. Other currencies need rules of their own.")
    )
    amount_above = models.CharField(_("amount above"), max_length=30, blank=True)
    customer_total_above = models.CharField(
        _("customer's total above"), max_length=30, blank=True, help_text=_("Over 30 days, this proposal included.")
    )
    when = models.TextField(_("expression"), blank=True)

    effect = models.CharField(_("effect"), max_length=20, choices=Effect, default=Effect.REQUIRE)
    approvals = models.PositiveIntegerField(
        _("approvers"),
        default=1,
        validators=[MinValueValidator(1), MaxValueValidator(10)],
        help_text=_("How many different people in all."),
    )
    team = models.ForeignKey(
        Team,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("team"),
        help_text=_("At least one of them must be in it."),
    )
    message = models.CharField(
        _("message"), max_length=300, blank=True, help_text=_("The warning, or the reason that the agent receives.")
    )

    class Meta:
        verbose_name = _("rule")
        verbose_name_plural = _("rules")
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="rule_name_unique")]

    def __str__(self) -> str:
        return self.name

    def covers(self, kind: Kind) -> bool:
        return self.kind in ("", kind.name, kind.family)

    @cached_property
    def checks_read(self) -> set[str]:
        return checks_in([self.when])

    @cached_property
    def conditions(self) -> list[str]:
        """In CEL. The expression comes last, and is evaluated only where the plain fields match."""
        plain = [
            f"agent == {json.dumps(self.agent.name)}" if self.agent else "",
            self.currency and f"currency == {json.dumps(self.currency)}",
            self.amount_above and f"amount_minor > {money.to_minor(self.amount_above, self.currency)}",
            self.customer_total_above and f"customer_total_30d > {float(Decimal(self.customer_total_above))}",
        ]
        return [source for source in (" && ".join(filter(None, plain)), self.when) if source]
