from django.db import models

from tenants.models.tenant import Tenant, TenantOwned


class AppliedFile(TenantOwned):
    """What the tenant's file said when it was last applied, by which its changes are told from the admin's."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True, related_name="+")
    encrypted_values = models.TextField()  # They include credentials.

    def __str__(self) -> str:
        return f"The file of tenant {self.tenant_id}"
