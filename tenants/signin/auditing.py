"""Writes each sign-in into the audit trail of every tenant that it opens."""

from typing import Any

from allauth.account.authentication import get_authentication_records
from django.db import transaction
from django.http import HttpRequest

from tenants.audit import audit_log
from tenants.memberships import memberships
from tenants.models import Tenant, User

METHODS = {"socialaccount": "single_sign_on", "webauthn": "passkey"}  # The others keep allauth's names.


def record_sign_in(request: HttpRequest, user: User, **kwargs: Any) -> None:
    """It runs once the sign-in is complete, with its second factor."""
    steps = [step.get("type", step["method"]) for step in get_authentication_records(request, user)]
    data = {"methods": [METHODS.get(step, step) for step in dict.fromkeys(steps)]}
    text = {"by": user.email, "name": user.email, "address": request.META.get("REMOTE_ADDR", "")}
    members = list(memberships(user.pk))
    # An operator can configure every tenant, as a member or not.
    others = Tenant.objects.exclude(pk__in=[each.tenant_id for each in members]) if user.is_superuser else []
    with transaction.atomic():
        for member in members:
            audit_log.record(member, "signed_in", tenant_id=member.tenant_id, actor=member, data=data, text=text)
        for tenant in others:
            audit_log.record(user, "signed_in", tenant_id=tenant.pk, data=data, text=text)
