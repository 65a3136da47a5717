from django.db import models
from django.db.models import Q
from django.utils import timezone

from tenants.models import Member, TenantOwned


class Reconciliation(TenantOwned):
    """One comparison of a period's refunds with the providers' own. It holds ids and amounts, and names no customer."""

    first_day = models.DateField()
    last_day = models.DateField()
    member = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    by = models.CharField(max_length=254)  # An e-mail address, or the command.
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True)  # When a worker goes on with it, or its lease ends. None once it is over.
    attempts = models.PositiveIntegerField(default=0)  # Since a worker last stored its progress.
    reading = models.JSONField(null=True)
    report = models.JSONField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant"], condition=Q(due_at__isnull=False), name="one_reconciliation_at_a_time"
            )
        ]

    def __str__(self) -> str:
        return f"{self.first_day} to {self.last_day}"
