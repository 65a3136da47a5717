from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.models.proposal import Proposal
from tenants.models import Member, Tenant, TenantOwned


class SpotCheck(TenantOwned):
    """A second look at a proposal that was carried out. It is open until `is_wrong` has a value."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    proposal = models.OneToOneField(Proposal, models.PROTECT, related_name="+")
    probability = models.FloatField()  # That this proposal would be drawn. Estimates weigh it by the inverse.
    by_people = models.BooleanField()  # False if a rule approved the proposal.
    drawn_at = models.DateTimeField(default=timezone.now)
    checker = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    is_wrong = models.BooleanField(null=True)
    reason = models.TextField(blank=True)
    answered_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("spot check")
        verbose_name_plural = _("spot checks")
        indexes = [
            models.Index(fields=["tenant", "drawn_at"], name="spot_check_by_time"),
            models.Index(fields=["tenant", "id"], condition=Q(is_wrong=None), name="spot_check_open"),
        ]
        constraints = [
            models.CheckConstraint(condition=Q(probability__gt=0, probability__lte=1), name="spot_check_probability")
        ]

    def __str__(self) -> str:
        return f"spot check of {self.proposal_id}"
