"""Which tenants an account may enter, and what entering one sets up."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import QuerySet
from django.utils import timezone
from django_scopes import scope

from tenants.models import Member, Tenant


def memberships(user_id: int | None) -> QuerySet[Member]:
    return (
        Member.of_all_tenants()
        .filter(user=user_id, user__is_active=True, is_active=True, is_invited=False)
        .select_related("tenant", "user")
    )


@contextmanager
def inside(tenant: Tenant) -> Iterator[None]:
    with scope(tenant=tenant.pk), timezone.override(tenant.timezone):
        yield
