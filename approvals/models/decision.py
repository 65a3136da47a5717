from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.models.proposal import Proposal
from tenants.models import Member, Tenant, TenantOwned


class Verdict(models.TextChoices):
    APPROVE = "approve", _("Approve")
    REJECT = "reject", _("Reject")


class Decision(TenantOwned):
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    proposal = models.ForeignKey(Proposal, models.PROTECT, related_name="decisions")
    member = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    on_behalf_of = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    by = models.CharField(max_length=254)  # The member's e-mail address, or a rule's name.
    verdict = models.CharField(max_length=10, choices=Verdict)
    reason = models.TextField(blank=True)
    version = models.PositiveIntegerField()
    line = models.TextField()  # As the decider saw it.
    voided = models.BooleanField(default=False)
    at = models.DateTimeField(default=timezone.now)
    waited = models.DurationField()  # In the queue, until this decision.
    looked = models.DurationField(null=True)  # Since the card came into view, or since the member's last decision.
    # Its action may have happened, so it counts toward limits even if it is voided or the action is called failed.
    still_counts = models.BooleanField(default=False)
    over_warning = models.BooleanField(default=False)
    batch = models.UUIDField(_("batch"), null=True)  # Shared by the decisions that one act made together.
    via = models.CharField(_("made in"), max_length=10, blank=True)  # "slack", or empty for Mehet's own pages.

    class Meta:
        verbose_name = _("decision")
        verbose_name_plural = _("decisions")
        ordering = ["id"]
        indexes = [
            models.Index(fields=["tenant", "at"], name="decision_by_time"),
            models.Index(fields=["member", "at"], name="decision_by_member"),
            models.Index(fields=["batch"], condition=Q(batch__isnull=False), name="decision_batch"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["proposal", "member"],
                condition=Q(verdict="approve", voided=False),
                name="one_approval_per_member",
            )
        ]

    def __str__(self) -> str:
        return f"{self.by}: {self.verdict}"

    @property
    def is_standing_approval(self) -> bool:
        return self.verdict == Verdict.APPROVE and not self.voided
