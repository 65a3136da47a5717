from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from infra.db.fields import MessagesField
from tenants.models.people import Principal
from tenants.models.tenant import Tenant, TenantOwned


class AuditEvent(TenantOwned):
    """Append-only, by triggers (see `tenants.audit.triggers`). Holds ids and digests, never personal text."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField(_("at"), default=timezone.now)
    action = models.CharField(_("action"), max_length=60)
    actor = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+", db_index=False)
    object_type = models.CharField(_("object type"), max_length=40)
    object_id = models.CharField(_("object id"), max_length=40)
    data = models.JSONField(_("data"), default=dict)
    mac = models.CharField(max_length=32, editable=False)  # Shows that Mehet wrote it, until it is sealed.

    class Meta:
        verbose_name = _("audit event")
        verbose_name_plural = _("audit events")
        indexes = [
            models.Index(fields=["object_id", "object_type"], name="audit_by_object"),
            models.Index(fields=["tenant", "id"], name="audit_by_tenant"),
        ]

    def __str__(self) -> str:
        return f"{self.action} {self.object_id}"


class AuditText(TenantOwned):
    """What people and agents wrote. It stands beside its event, so that it can be erased alone."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    event = models.OneToOneField(AuditEvent, models.PROTECT, primary_key=True, related_name="text")
    content = MessagesField()

    def __str__(self) -> str:
        return f"Text of event {self.event_id}"


class Seal(TenantOwned):
    """One link of a tenant's chain. Its digest covers its event and the link before."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    number = models.BigIntegerField()
    event_id = models.BigIntegerField(unique=True)  # No foreign key, so that a missing event can be named.
    is_genuine = models.BooleanField()  # Whether the event was as Mehet wrote it when it was sealed.
    sealed_at = models.CharField(max_length=25)
    digest = models.CharField(max_length=64)
    signature = models.CharField(max_length=88)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "number"], name="seal_number_unique")]

    def __str__(self) -> str:
        return f"Seal {self.number}"


class SealingProgress(models.Model):
    """One row. Transactions commit out of order, so the ids that were skipped are looked for again for a while."""

    last_event_id = models.BigIntegerField(default=0)
    gaps = models.JSONField(default=list)  # The first id, the last, and when they were missed.

    def __str__(self) -> str:
        return f"Sealed up to event {self.last_event_id}"


class RetiredKey(models.Model):
    """A public key that signed earlier seals. It counts only with the present key's endorsement."""

    public_key = models.CharField(max_length=64, primary_key=True)
    endorsement = models.CharField(max_length=88)

    def __str__(self) -> str:
        return self.public_key
