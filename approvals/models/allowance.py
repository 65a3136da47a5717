from django.db import models

from tenants.models import Member, TenantOwned


class Allowance(TenantOwned):
    """What was left of a member's daily limits when the queues were last brought in line. No decision reads it."""

    member = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="+")
    left = models.JSONField(default=dict)  # Minor units, by currency.

    def __str__(self) -> str:
        return f"Allowance of member {self.member_id}"
