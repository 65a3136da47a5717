from typing import Any
from urllib.parse import quote

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from approvals.check_names import checks_in, checks_in_line
from approvals.errors import Invalid, cause_of
from approvals.kinds import BUILT_IN
from approvals.kinds.base import Payload, Shape, Term
from approvals.kinds.custom import Extended, Own
from approvals.kinds.line import as_text
from approvals.kinds.tool_call import TOOL_CALL, ToolCall
from connectors.recipes import Recipe
from formats.messages import PLACEHOLDER
from tenants.audit.audit_log import digest
from tenants.models import Configuration, Connection, Team, validate_name

VERDICTS = ("retry", "refused", "pending", "done")  # The keys of `outcome`. The first that holds decides.
YEAR = 365 * 24 * 3600
SECONDS = [MinValueValidator(1), MaxValueValidator(YEAR)]


def built_in_choices() -> list[tuple[str, str]]:
    return [(name, name) for name in BUILT_IN]


class Kind(Configuration):
    """What a tenant's agents may propose, and the target that carries it out.

    The gateway adds one named tool_call for each connection with held writes. That one is never
    active, so it cannot be granted or proposed by name.
    """

    name = models.CharField(
        _("name"),
        max_length=40,
        validators=[validate_name],
        help_text=_("refund, contract_change, complaint_closure, or a name of your own."),
    )
    extends = models.CharField(
        _("extends"),
        max_length=40,
        blank=True,
        choices=built_in_choices,
        help_text=_("It then has that kind's fields, and shares its rules, totals and need for a person."),
    )
    schema = models.JSONField(_("schema"), default=dict, blank=True, help_text=_("A JSON Schema, as YAML or JSON."))
    line = models.CharField(
        _("line"), max_length=300, blank=True, help_text=_("Such as “Send voucher {code} to {to}”.")
    )
    fields = models.JSONField(
        _("key fields"),
        default=dict,
        blank=True,
        help_text=_("Which field is the subject, customer, amount and currency. One line each: “subject: code”."),
    )
    connection = models.ForeignKey(Connection, models.PROTECT, related_name="kinds", verbose_name=_("connection"))
    tool = models.CharField(
        _("tool"), max_length=128, blank=True, help_text=_("Leave it empty for a webhook, Shopify, Stripe or Zendesk.")
    )
    arguments = models.JSONField(
        _("arguments"),
        default=dict,
        blank=True,
        help_text=_("One line each, such as “id: payload.order_id”. The values are CEL. Empty: the whole payload."),
    )
    editable = models.JSONField(
        _("editable fields"),
        default=list,
        blank=True,
        help_text=_("One per line. Empty: every term when the whole payload is sent, and none with arguments."),
    )
    errors_are_refusals = models.BooleanField(
        _("errors are refusals"),
        default=False,
        help_text=_("Only if the tool never reports an error after it has acted."),
    )
    outcome = models.JSONField(
        _("outcome"),
        default=dict,
        blank=True,
        help_text=_(
            "How the target says retry, refused, pending and done. "
            "One line each, such as “done: reply.body.state == 'paid'”. "
            "The values are CEL over reply.status, reply.headers and reply.body."
        ),
    )
    poll_tool = models.CharField(
        _("tool to poll"),
        max_length=128,
        blank=True,
        help_text=_("A read-only tool that says how a pending action has ended. Empty: the reply's Location."),
    )
    poll_arguments = models.JSONField(
        _("its arguments"),
        default=dict,
        blank=True,
        help_text=_("One line each, such as “id: reply.body.job”. The values are CEL."),
    )
    give_up_after = models.PositiveIntegerField(
        _("give up after"),
        default=24 * 3600,
        validators=SECONDS,
        help_text=_("Such as 2 h. An action that is still pending then counts as unknown."),
    )
    not_before = models.CharField(
        _("not before"),
        max_length=500,
        blank=True,
        help_text=_("CEL for a day or a time, such as payload.effective_date. An approved action waits until then."),
    )
    due_in = models.PositiveIntegerField(
        _("due in"),
        null=True,
        blank=True,
        validators=SECONDS,
        help_text=_("Such as 30 min, 4 h or 2 d. The queue is ordered by it."),
    )
    escalate_to = models.ForeignKey(
        Team,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("escalate to"),
        help_text=_("This team sees it once it is overdue. Rules and limits still apply."),
    )
    expires_in = models.PositiveIntegerField(
        _("expires in"),
        default=3 * 24 * 3600,
        validators=SECONDS,
        help_text=_("Such as 12 h or 3 d. An agent may ask for less."),
    )
    reject_reasons = models.JSONField(
        _("reasons to reject"), default=list, blank=True, help_text=_("One per line, offered to supervisors.")
    )
    questions = models.JSONField(
        _("questions for the agent"),
        default=list,
        blank=True,
        help_text=_("One per line, offered to supervisors. Empty: three general ones."),
    )
    subject_url = models.CharField(
        _("subject's URL"),
        max_length=500,
        blank=True,
        help_text=_("Such as https://shop.example.com/orders/{order_id}"),
    )
    is_active = models.BooleanField(
        _("active"), default=True, help_text=_("Switched off, it takes no new proposals. Waiting ones go on.")
    )

    unassessed_fields = {"reject_reasons", "questions"}

    class Meta:
        verbose_name = _("kind")
        verbose_name_plural = _("kinds")
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["tenant", "name"], condition=~Q(name=TOOL_CALL), name="kind_name_unique"),
            models.UniqueConstraint(fields=["connection"], condition=Q(name=TOOL_CALL), name="one_tool_call_kind"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def family(self) -> str:
        """Kinds of one family share their rules, totals and duplicates."""
        return self.extends or self.name

    @property
    def is_own(self) -> bool:
        """A stored schema outranks the name, which a later built-in kind may take."""
        return not (self.extends or self.is_tool_call) and (bool(self.schema) or self.name not in BUILT_IN)

    @property
    def is_tool_call(self) -> bool:
        return self.name == TOOL_CALL

    @cached_property
    def shape(self) -> Shape:
        if self.is_tool_call:
            return ToolCall()
        if self.extends:
            return Extended(self.name, BUILT_IN[self.extends], self.schema, self.line)
        return Own(self.name, self.schema, self.line, self.fields) if self.is_own else BUILT_IN[self.name]

    @cached_property
    def target_digest(self) -> str:
        """Changes with anything that decides where an action goes, when, or what it says."""
        connection = self.connection
        operation = connection.operations if self.is_tool_call else connection.operations.get(self.tool)
        target = [connection.pk, connection.type, connection.url, self.tool, operation, self.arguments]
        # What is empty is left out, because a new input would void the approvals that are stored.
        return digest([*target, *filter(None, [connection.options, self.not_before])])

    def editable_terms(self, payload: Payload) -> list[Term]:
        terms = self.shape.terms(payload)
        editable = self.editable or (self.recipe.editable if self.recipe else [])
        return [term for term in terms if term.path[0] in editable] if editable or self.arguments else terms

    @property
    def recipe(self) -> Recipe | None:
        return self.connection.connector.recipes.get(self.family) if self.connection_id else None

    @property
    def action_tool(self) -> str:
        return self.recipe.tool if self.recipe else self.tool

    @property
    def action_arguments(self) -> dict[str, str]:
        return self.recipe.arguments if self.recipe else dict(self.arguments)

    @property
    def action_not_before(self) -> str:
        return self.not_before or (self.recipe.not_before if self.recipe else "")

    @cached_property
    def checks_read(self) -> set[str]:
        """The named checks that its line and its action depend on."""
        sources = [*self.action_arguments.values(), *self.poll_arguments.values(), self.action_not_before]
        return checks_in(sources) | checks_in_line(self.line)

    def validated(self, payload: Payload) -> Payload:
        payload = self.shape.validate(payload)
        if missing := [name for name in (self.recipe.required if self.recipe else ()) if name not in payload]:
            raise Invalid((name, cause_of("missing", "")) for name in missing)
        return payload

    def json_schema(self) -> dict[str, Any]:
        schema = self.shape.json_schema()
        if self.recipe:
            schema["required"] = list(dict.fromkeys([*schema["required"], *self.recipe.required]))
        return schema

    def link_to_subject(self, payload: Payload) -> str:
        if not set(PLACEHOLDER.findall(self.subject_url)) <= payload.keys():
            return ""
        return PLACEHOLDER.sub(lambda found: quote(as_text(payload[found[1]]), safe=""), self.subject_url)
