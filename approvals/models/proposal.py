import secrets
import time
import uuid
from datetime import datetime

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.models.kind import Kind
from formats.ids import LONGEST_KEY
from infra.db.fields import MessagesField
from tenants.models import Connection, Principal, Team, Tenant, TenantOwned


class State(models.TextChoices):
    PENDING = "pending", _("Pending")
    APPROVED = "approved", _("Approved")
    EXECUTING = "executing", _("Executing")
    EXECUTED = "executed", _("Executed")
    FAILED = "failed", _("Failed")
    UNKNOWN = "unknown", _("Unknown")
    REJECTED = "rejected", _("Rejected")
    EXPIRED = "expired", _("Expired")
    WITHDRAWN = "withdrawn", _("Withdrawn")


SETTLED = frozenset({State.EXECUTED, State.FAILED, State.REJECTED, State.EXPIRED, State.WITHDRAWN})
OUTCOMES = SETTLED | {State.UNKNOWN}  # What an agent that waits is told of.
WAITING = (State.PENDING, State.APPROVED)
COMMITTED = (State.APPROVED, State.EXECUTING, State.EXECUTED, State.UNKNOWN)  # It may be paid, or may have been.
PENDING = Q(state="pending")
SCHEDULED = Q(state="approved", not_before__isnull=False)


def new_id() -> uuid.UUID:
    """A version 7 UUID. It starts with the time, so new rows stay together in every index."""
    milliseconds = time.time_ns() // 1_000_000
    bits = (milliseconds << 80) | (7 << 76) | (secrets.randbits(12) << 64) | (2 << 62) | secrets.randbits(62)
    return uuid.UUID(int=bits)


class Proposal(TenantOwned):
    """Changed only by the functions of `approvals.lifecycle`."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    kind = models.ForeignKey(Kind, models.PROTECT, related_name="+", db_index=False)
    family = models.CharField(max_length=40)
    proposer = models.ForeignKey(Principal, models.PROTECT, related_name="+", db_index=False)
    state = models.CharField(max_length=12, choices=State, default=State.PENDING)
    version = models.PositiveIntegerField(default=1)  # Of the terms and warnings that an approval names.
    sequence = models.PositiveIntegerField(default=1)  # Of the row: rises with every change.

    # What the agent sent.
    payload = models.JSONField()
    original_payload = models.JSONField(null=True)
    rationale = models.TextField(blank=True)
    evidence = models.JSONField(default=list)
    attachments = models.JSONField(default=list)  # Each one's `entry`, so that showing them needs no query.
    conversation = models.JSONField(default=list)
    metadata = models.JSONField(default=dict)
    after = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    traceparent = models.CharField(max_length=55, blank=True)
    trace_id = models.CharField(max_length=32, blank=True)
    idempotency_key = models.CharField(max_length=255, blank=True)
    request_digest = models.CharField(max_length=64)
    repeat_digest = models.CharField(max_length=64)  # Of the kind and the payload as it was sent.

    # What supervisors asked the agent. Only the last question can be open.
    questions = models.JSONField(default=list)
    is_asked = models.BooleanField(default=False)  # The last question has no answer.
    is_revised = models.BooleanField(default=False)  # An answer changed its payload.

    # Copied out of the payload, to compare and add up.
    subject = models.CharField(max_length=100, blank=True)
    customer = models.CharField(max_length=100, blank=True)
    subject_key = models.CharField(max_length=LONGEST_KEY, blank=True)  # In the normal form of `formats.ids`.
    customer_key = models.CharField(max_length=LONGEST_KEY, blank=True)
    amount_minor = models.BigIntegerField(null=True)
    proposed_minor = models.BigIntegerField(null=True)  # Before any edit.
    currency = models.CharField(max_length=3, blank=True)
    search_text = models.TextField(blank=True)

    # What the configuration makes of it.
    config_version = models.BigIntegerField(default=0)  # The tenant's `assessment_version` when it was last assessed.
    connection = models.ForeignKey(Connection, models.PROTECT, related_name="+", db_index=False)
    target_digest = models.CharField(max_length=64)
    tool_digest = models.CharField(max_length=64, blank=True)  # Of a held call's tool, as it was when proposed.
    is_outdated = models.BooleanField(default=False)  # A related proposal has changed, so it needs reassessing.
    flags = MessagesField(default=list)
    # Its approvals are older than an upgrade, which must not void them. The first assessment after the upgrade notes
    # the warnings that it would add, and those are left out for as long as this version stands.
    is_carried_over = models.BooleanField(default=False)
    waived_flags = models.JSONField(null=True)
    subject_total_minor = models.BigIntegerField(default=0)
    customer_total_minor = models.BigIntegerField(default=0)
    rules_applied = models.JSONField(default=list)
    is_batchable = models.BooleanField(default=False)  # A `batch` rule covers it, and its line says all there is.
    approvals_needed = models.PositiveIntegerField(default=1)
    teams_needed = models.JSONField(default=list)
    audience = models.TextField(default="*")  # Whose queues show it. It grants nothing.
    audience_key = models.BigIntegerField(default=0)  # See `approvals.audiences`.
    is_stuck = models.BooleanField(_("nobody can approve"), default=False)
    is_escalated = models.BooleanField(default=False)  # Set when it falls overdue, even with no team to go to.
    passed_to = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+", db_index=False)
    notes = models.PositiveIntegerField(default=0)  # Their text is in the audit log.

    # What its checks found.
    checks_digest = models.CharField(max_length=64, blank=True)  # Of the payload and the checks. Empty without any.
    check_results = MessagesField(default=list)
    facts = models.JSONField(default=dict)  # The answers of its named checks. Null is a record that was not found.
    awaits_ruling = models.BooleanField(default=False)  # Rules may reject or approve it once its checks first answer.
    verified_name = models.CharField(max_length=200, blank=True)
    check_at = models.DateTimeField(null=True)
    checked_at = models.DateTimeField(null=True)
    unreachable_since = models.DateTimeField(null=True)

    created_at = models.DateTimeField()
    lifetime = models.DurationField()
    due_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    approved_at = models.DateTimeField(null=True)
    settled_at = models.DateTimeField(null=True)
    erased_at = models.DateTimeField(null=True)
    restored_at = models.DateTimeField(null=True)  # It was open in a backup, so it may have been carried out since.
    is_on_hold = models.BooleanField(default=False)  # After a restore, until an admin has compared it with its target.

    # Carrying it out. `run_at` is its day, or the end of the undo window, the back-off or the lease.
    # It has none while it waits for the proposal that it comes after, or for its target to finish.
    run_at = models.DateTimeField(null=True)
    not_before = models.DateTimeField(null=True)  # Set if it was approved ahead of its day.
    lease = models.UUIDField(null=True)
    attempts = models.PositiveIntegerField(default=0)  # Since the last approval.
    key_generation = models.PositiveIntegerField(default=1)
    key_first_used_at = models.DateTimeField(null=True)
    sent_under_key = models.BooleanField(default=False)  # These terms reached the target, so they cannot change.
    may_have_happened = models.BooleanField(default=False)  # After an ambiguous attempt, until someone knows.
    doubt_overruled = models.BooleanField(default=False)  # Only a person's word says that this key did nothing.
    refused_by_target = models.BooleanField(default=False)  # Only this gives a retry a new key.
    call = models.JSONField(null=True)
    accepted_at = models.DateTimeField(null=True)  # Set while it is executing, and its target has yet to finish.
    poll = models.JSONField(null=True)  # How to ask about an action that its target has accepted.
    result = models.JSONField(null=True)
    reference = models.CharField(max_length=100, blank=True)  # The provider's, from the result.
    error = MessagesField(null=True)
    is_provisional = models.BooleanField(default=False)  # Executed, but the provider has yet to finish it.
    look_at = models.DateTimeField(null=True)  # When to ask the target about it next.
    needs_attention = models.BooleanField(default=False)

    class Meta:
        verbose_name = _("proposal")
        verbose_name_plural = _("proposals")
        constraints = [
            models.UniqueConstraint(
                fields=["proposer", "idempotency_key"], condition=~Q(idempotency_key=""), name="one_proposal_per_key"
            ),
            models.UniqueConstraint(
                fields=["tenant", "subject"],
                condition=Q(state="executing") & ~Q(subject=""),
                name="one_action_per_subject",
            ),
            models.CheckConstraint(condition=Q(state__in=State.values), name="proposal_state_known"),
            models.CheckConstraint(condition=Q(amount_minor__gt=0) | Q(amount_minor=None), name="amount_above_zero"),
        ]
        indexes = [
            models.Index(fields=["tenant", "due_at", "id"], condition=PENDING, name="proposal_queue"),
            models.Index(
                fields=["tenant", "audience_key", "due_at", "id"], condition=PENDING, name="proposal_audience"
            ),
            models.Index(fields=["tenant", "config_version"], condition=PENDING, name="proposal_outdated"),
            models.Index(fields=["tenant", "not_before", "id"], condition=SCHEDULED, name="proposal_scheduled"),
            models.Index(fields=["expires_at"], condition=PENDING, name="proposal_expiry"),
            models.Index(fields=["due_at"], condition=PENDING & Q(is_escalated=False), name="proposal_due"),
            models.Index(fields=["tenant"], condition=PENDING & Q(is_stuck=True), name="proposal_stuck"),
            models.Index(fields=["check_at"], condition=Q(check_at__isnull=False), name="proposal_checkable"),
            # It has all that a customer's total needs, which is then added up without reading a row.
            models.Index(
                fields=[
                    *("customer_key", "family", "currency", "state", "created_at"),
                    *("tenant", "subject_key", "amount_minor", "id"),
                ],
                name="proposal_customer_total",
            ),
            models.Index(fields=["customer_key", "amount_minor", "created_at"], name="proposal_same_payment"),
            models.Index(fields=["trace_id"], name="proposal_trace"),
            models.Index(fields=["tenant", "reference"], condition=~Q(reference=""), name="proposal_reference"),
            models.Index(fields=["look_at"], condition=Q(look_at__isnull=False), name="proposal_watched"),
            models.Index(fields=["run_at"], condition=Q(run_at__isnull=False), name="proposal_runnable"),
            models.Index(fields=["tenant", "created_at"], condition=Q(needs_attention=True), name="proposal_attention"),
            models.Index(fields=["repeat_digest"], condition=Q(settled_at=None), name="proposal_same_payload"),
            models.Index(
                fields=["subject"],
                condition=Q(settled_at=None) & (Q(original_payload__isnull=False) | Q(is_revised=True)),
                name="proposal_changed_payload",
            ),
            models.Index(fields=["after"], condition=Q(after__isnull=False), name="proposal_after"),
            models.Index(fields=["subject_key", "tenant"], name="proposal_subject"),
            models.Index(fields=["due_at"], condition=Q(is_outdated=True), name="proposal_to_reassess"),
            models.Index(fields=["tenant", "created_at"], condition=Q(is_on_hold=True), name="proposal_on_hold"),
            models.Index(fields=["tenant", "created_at", "id"], name="proposal_history"),
            models.Index(
                fields=["kind", "currency", "approved_at"],
                condition=Q(approved_at__isnull=False),
                name="proposal_usual",
            ),
            models.Index(fields=["proposer", "created_at", "id"], name="proposal_by_proposer"),
            models.Index(fields=["kind", "created_at", "id"], name="proposal_by_kind"),
            models.Index(
                fields=["tenant", "approved_at"], condition=Q(approved_at__isnull=False), name="proposal_approved"
            ),
            models.Index(
                fields=["tenant", "settled_at"], condition=Q(settled_at__isnull=False), name="proposal_settled"
            ),
            models.Index(fields=["tenant", "due_at"], condition=Q(is_escalated=True), name="proposal_overdue"),
        ]

    def __str__(self) -> str:
        return f"{self.family} {self.subject or self.pk}"

    @property
    def is_settled(self) -> bool:
        return self.state in SETTLED

    @property
    def has_outcome(self) -> bool:
        return self.state in OUTCOMES

    @property
    def has_run_out(self) -> bool:
        """One on hold does not expire, or its agent would propose anew what may have been carried out."""
        return self.state == State.PENDING and self.expires_at <= timezone.now() and not self.is_on_hold

    @property
    def has_open_question(self) -> bool:
        return self.is_asked and self.state == State.PENDING

    @property
    def is_scheduled(self) -> bool:
        return self.state == State.APPROVED and self.not_before is not None and self.not_before > timezone.now()

    @property
    def queued_at(self) -> datetime:
        """When it last entered the queue."""
        return self.expires_at - self.lifetime

    @property
    def key(self) -> str:
        """The idempotency key that goes to the target."""
        return f"{self.pk}-{self.key_generation}"
