from django.core.validators import RegexValidator
from django.db import models
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from approvals.check_names import checks_in
from approvals.models.kind import Kind
from tenants.audit.audit_log import digest
from tenants.models import Configuration, Connection

EXPRESSIONS = ("each", "holds", "customer_name", "customer_id")
validate_check_name = RegexValidator(
    r"\A[a-z][a-z0-9_]*\Z", _("Use lower-case letters, digits and underscores, and start with a letter.")
)


class OnFail(models.TextChoices):
    WARN = "warn", _("Put a warning on the card")
    REJECT = "reject", _("Reject the proposal")


class Question(Configuration):
    """A call of a read-only tool, and a condition on its answer."""

    connection = models.ForeignKey(Connection, models.PROTECT, related_name="+", verbose_name=_("connection"))
    tool = models.CharField(_("tool"), max_length=128, help_text=_("One of the connection's read-only tools."))
    arguments = models.JSONField(
        _("arguments"),
        default=dict,
        blank=True,
        help_text=_("One line each, such as “id: payload.order_id”. The values are CEL."),
    )

    class Meta:
        abstract = True

    @property
    def expressions(self) -> list[str]:
        return [*self.arguments.values(), *(getattr(self, name, "") for name in EXPRESSIONS)]

    @cached_property
    def checks_read(self) -> set[str]:
        return checks_in(self.expressions)


class Lookup(Question):
    """Finds out whether an action of unknown outcome happened."""

    kind = models.OneToOneField(Kind, models.CASCADE, related_name="+", verbose_name=_("kind"))
    holds = models.TextField(
        _("it happened if"), help_text=_("CEL, where facts is the tool's answer: facts.refunds.exists(r, r.key == key)")
    )

    is_assessed = False

    class Meta:
        verbose_name = _("lookup")
        verbose_name_plural = _("lookups")

    def __str__(self) -> str:
        return f"{self.kind}: {self.tool}"


class Check(Question):
    """Compares a proposal with the system of record."""

    kind = models.ForeignKey(Kind, models.CASCADE, related_name="+", verbose_name=_("kind"))
    name = models.CharField(
        _("name"),
        max_length=40,
        blank=True,
        validators=[validate_check_name],
        help_text=_("Other checks, rules and the kind can then read its answer, as checks.NAME."),
    )
    each = models.CharField(
        _("for each of"),
        max_length=500,
        blank=True,
        help_text=_("CEL for a list, such as checks.booking.flights. The check then runs for each item and index."),
    )
    holds = models.TextField(
        _("must hold"), help_text=_("CEL, where facts is the tool's answer: amount <= double(facts.refundable)")
    )
    on_fail = models.CharField(_("otherwise"), max_length=10, choices=OnFail, default=OnFail.WARN)
    ok = models.CharField(
        _("text when it holds"), max_length=200, blank=True, help_text=_("Such as “{refundable} refundable”.")
    )
    message = models.CharField(
        _("text when it fails"), max_length=200, blank=True, help_text=_("Such as “Only {refundable} is refundable”.")
    )
    show = models.JSONField(
        _("facts to show"), default=list, blank=True, help_text=_("One per line, such as paid or address.city.")
    )
    amounts = models.JSONField(
        _("facts that are money"),
        default=list,
        blank=True,
        help_text=_("One per line. One that is compared with amount need not be listed."),
    )
    customer_name = models.CharField(
        _("customer's name"),
        max_length=500,
        blank=True,
        help_text=_("CEL, such as facts.name. It replaces the agent's claim on the card."),
    )
    customer_id = models.CharField(
        _("customer's id"),
        max_length=500,
        blank=True,
        help_text=_("CEL, such as facts.user_id. It replaces the agent's claim in totals and duplicates."),
    )
    # Only a built-in check has one: CEL for the subject's one name, where its system knows it by several.
    subject = ""

    class Meta:
        verbose_name = _("check")
        verbose_name_plural = _("checks")
        ordering = ["kind__name", "id"]

    def __str__(self) -> str:
        return f"{self.kind}: {self.name or self.tool}"

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that could change its result."""
        asking = [self.connection.url, self.tool, self.arguments, self.holds, self.on_fail]
        asking += [] if self.connection.is_active else ["removed"]
        asking += [self.connection.options] if self.connection.options else []
        asking += [joining] if any(joining := [self.name, self.each, self.customer_id]) else []
        return digest([*asking, self.ok, self.message, self.show, self.amounts, self.customer_name])[:16]
