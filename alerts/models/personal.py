from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from django.db import models
from django.utils import timezone

from tenants.models import Member, TenantOwned
from tenants.signin.credential import Credential


class AlertPreferences(TenantOwned):
    member = models.OneToOneField(Member, models.CASCADE, related_name="+")
    quiet_from = models.TimeField(null=True)  # In the tenant's time zone.
    quiet_until = models.TimeField(null=True)
    shows_details = models.BooleanField(default=False)  # In a push notification, and so on a lock screen.

    def __str__(self) -> str:
        return f"Alert preferences of member {self.member_id}"

    @classmethod
    def of(cls, member: Member) -> "AlertPreferences":
        return cls.objects.filter(member=member.pk).first() or cls(tenant_id=member.tenant_id, member=member)

    def quiet_ends_at(self, zone: str) -> datetime | None:
        """None unless these are the quiet hours."""
        if self.quiet_from is None or self.quiet_until is None:
            return None
        now = timezone.localtime(timezone=ZoneInfo(zone))
        has_begun, has_ended = now.time() >= self.quiet_from, now.time() >= self.quiet_until
        over_midnight = self.quiet_from > self.quiet_until
        if not ((has_begun or not has_ended) if over_midnight else (has_begun and not has_ended)):
            return None
        return datetime.combine(now.date() + timedelta(days=has_ended), self.quiet_until, now.tzinfo)


class Device(Credential):
    """A browser that gets Web Push for a member."""

    name = models.CharField(max_length=60)
    endpoint = models.TextField()
    endpoint_digest = models.CharField(max_length=64, db_index=True)
    public_key = models.BinaryField()
    auth_secret = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["member", "endpoint_digest"], name="device_unique")]

    def __str__(self) -> str:
        return self.name
