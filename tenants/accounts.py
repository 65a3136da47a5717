"""Accounts are shared between tenants. These rules keep one tenant's admins out of another's."""

from typing import Any

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from django_scopes import scope

from tenants import mail
from tenants.audit import audit_log
from tenants.configuration import reconfiguring
from tenants.models import Member, Tenant, User


def account_for(tenant: Tenant, email: str, password: str, *, by_operator: bool) -> User:
    """The account that a new member of `tenant` signs in with. A new one is not saved yet.

    The password is used only for a new account. Whoever chose it can sign in with it, so an
    account that a tenant's admin made stays confined to that tenant.
    """
    known = User.objects.filter(email=email.lower()).first()
    if known and by_operator:
        require_free_to_join(known, tenant)
        return known
    # A tenant's admin meets the same refusals and the same delay whether or not the address has an account.
    new = User(email=email.lower(), confined_to=tenant if password and not by_operator else None)
    new.full_clean(exclude=["password"], validate_unique=False)
    new.set_unusable_password()
    if password:
        set_password(new, password)
    return known or new


def require_free_to_join(user: User, tenant: Tenant) -> None:
    if user.confined_to_id not in (None, tenant.pk):
        cause = _(
            "Another tenant's admin chose this account's password. "
            "An operator can share the account by giving it a new password under Accounts."
        )
        raise ValidationError({"email": cause})


def welcome(member: Member, *, has_their_password: bool) -> bool:
    """Invites a new member, unless whoever added them has a password to pass on. Says whether it did."""
    if needs_mail := not (has_their_password and member.user.has_usable_password()):
        mail.invite(member)
    return needs_mail


def invitations(user: User) -> QuerySet[Member]:
    """A confined account may be in its tenant's hands, so it does not see other tenants' invitations."""
    invited = Member.of_all_tenants().filter(user=user, is_invited=True, is_active=True).select_related("tenant")
    return invited.filter(Q(user__confined_to=None) | Q(tenant=user.confined_to_id))


def answer_invitation(member: Member, *, accepts: bool) -> None:
    with scope(tenant=member.tenant_id), reconfiguring(member.tenant_id):
        before = audit_log.snapshot(member)
        setattr(member, field := "is_invited" if accepts else "is_active", False)
        member.save(update_fields=[field])
        audit_log.record_change(member, before, by=member.handle, actor=member)


def join_own_tenant(user: User, **kwargs: Any) -> None:
    """Signing in to an account that was made for an invitation is consent enough."""
    for member in invitations(user):
        has_no_other_use = not (user.is_superuser or Member.of_all_tenants().filter(user=user).exclude(pk=member.pk))
        if user.confined_to_id or has_no_other_use:
            answer_invitation(member, accepts=True)


def set_password(user: User, password: str) -> None:
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise ValidationError({"password": error.messages}) from error
    user.set_password(password)
