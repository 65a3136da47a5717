from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from approvals.models.proposal import Proposal, new_id
from tenants.models import Principal, Tenant, TenantOwned


class Attachment(TenantOwned):
    """A file that an agent uploaded. It lives in the database, so every process has it and every backup holds it."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    uploader = models.ForeignKey(Principal, models.PROTECT, related_name="+", db_index=False)
    proposals = models.ManyToManyField(Proposal, related_name="files")
    name = models.CharField(max_length=200)
    content_type = models.CharField(max_length=40)
    size = models.PositiveIntegerField()
    digest = models.CharField(max_length=64)
    uploaded_at = models.DateTimeField(default=timezone.now)
    is_used = models.BooleanField(default=False)
    # The large columns come last, so that SQLite reads the others without them.
    thumbnail = models.BinaryField(null=True)
    content = models.BinaryField()

    class Meta:
        indexes = [
            models.Index(fields=["uploader", "uploaded_at"], name="attachment_by_uploader"),
            models.Index(fields=["uploaded_at"], condition=Q(is_used=False), name="attachment_unused"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def entry(self) -> dict[str, Any]:
        """As a proposal lists it."""
        return {"id": str(self.pk), "name": self.name, "content_type": self.content_type, "size": self.size}
