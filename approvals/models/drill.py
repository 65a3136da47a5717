from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from approvals.models.kind import Kind
from approvals.models.proposal import new_id
from infra.db.fields import MessagesField
from tenants.models import Member, Principal, Tenant, TenantOwned


class DrillResult(models.TextChoices):
    CAUGHT = "caught"
    MISSED = "missed"
    SET_ASIDE = "set_aside"  # It got a note or was passed on, which says neither yes nor no.


class Drill(TenantOwned):
    """A made-up card with one flaw, for one member. It has no target, and no worker reads this table."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    member = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    kind = models.ForeignKey(Kind, models.PROTECT, related_name="+", db_index=False)
    proposer = models.ForeignKey(Principal, models.PROTECT, related_name="+", db_index=False)

    payload = models.JSONField()
    rationale = models.TextField(blank=True)
    check_results = MessagesField(default=list)
    verified_name = models.CharField(max_length=200, blank=True)
    is_batchable = models.BooleanField(default=False)  # Only so that its row looks like the others.
    flaw = MessagesField()  # Its `lesson` says what gives it away. An edit of its `term`, if it has one, corrects it.

    # These are set when it gets its place in the queue. Its row shows the first two.
    created_at = models.DateTimeField(null=True)
    due_at = models.DateTimeField(null=True)
    placed_at = models.DateTimeField(null=True)

    result = models.CharField(max_length=10, choices=DrillResult, blank=True)
    decided_at = models.DateTimeField(null=True)
    is_named = models.BooleanField(default=False)  # The member had been told that others see their results.

    class Meta:
        verbose_name = _("drill")
        verbose_name_plural = _("drills")
        indexes = [
            models.Index(fields=["member", "placed_at"], condition=Q(result=""), name="drill_open"),
            models.Index(fields=["tenant", "decided_at"], name="drill_by_time"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["member"], condition=Q(placed_at=None), name="one_unplaced_drill")
        ]

    def __str__(self) -> str:
        return f"drill {self.pk}"
