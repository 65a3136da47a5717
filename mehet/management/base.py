from django.core.management import CommandError

from mehet.serving.migrate import require_migrated
from tenants.models import Tenant


def tenant_named(slug: str) -> Tenant:
    require_migrated()
    if tenant := Tenant.objects.filter(slug=slug).first():
        return tenant
    known = ", ".join(Tenant.objects.values_list("slug", flat=True)) or "none"
    raise CommandError(f"There is no tenant {slug}. These exist: {known}.")
