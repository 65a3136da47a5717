"""Which account an identity at the provider opens.

The first sign-in links the two. It needs proof that the account's address is the person's: the provider has verified
it, or they came by a link that Mehet mailed there. After that, only the issuer and the subject count.
"""

from typing import Any

from django.contrib.auth import update_session_auth_hash
from django.core.cache import cache
from django.db import transaction
from django.http import HttpRequest

from tenants import invitations, mail
from tenants.audit import audit_log
from tenants.memberships import memberships
from tenants.models import Identity, User
from tenants.signin import provider
from tenants.signin.claims import Claims
from tenants.signin.refusals import Reason, Refused

SECONDS_BETWEEN_MAILS = 300


def account_of(claims: Claims, invited: User | None) -> User:
    """`invited` is the account whose mailed link started this sign-in. Raises Refused."""
    known = User.objects.filter(identities__issuer=claims.issuer, identities__subject=claims.subject).first()
    if known and invited in (None, known):
        return known
    if not (known or claims.addresses):
        raise Refused(Reason.NO_ADDRESS, claims.subject)
    # The browser may still be signed in to the provider as a colleague, who must not get this account.
    if invited and (known or invited.email not in claims.addresses):
        raise Refused(Reason.OTHER_PERSON, invited=invited.email, address=known.email if known else claims.addresses[0])
    user = invited or _account_of_verified_address(claims)
    if user.identities.filter(issuer=claims.issuer).exists():
        raise Refused(Reason.OTHER_IDENTITY, address=user.email)
    return user


def _first_account(addresses: list[str]) -> User | None:
    accounts = User.objects.in_bulk(addresses, field_name="email")
    return next((accounts[address] for address in addresses if address in accounts), None)


def _account_of_verified_address(claims: Claims) -> User:
    if user := _first_account(claims.verified_addresses):
        return user
    unverified = [address for address in claims.addresses if address not in claims.verified_addresses]
    user = _first_account(unverified)
    if user and user.is_active:
        _mail_link(user)
    # The answer is the same with or without an account, since anyone may have claimed these addresses.
    if claims.verified_addresses:
        raise Refused(Reason.NO_ACCOUNT, address=claims.verified_addresses[0])
    raise Refused(Reason.UNVERIFIED, address=claims.addresses[0])


def _mail_link(user: User) -> None:
    # Signing in another way voids the last link, so a new one must then go out at once.
    key = f"link-mailed-{user.pk}-{user.last_login and user.last_login.timestamp()}"
    if cache.add(key, True, SECONDS_BETWEEN_MAILS):
        mail.send_later(**invitations.address_confirmation(user))


def note_sign_in(request: HttpRequest, user: User, sociallogin: Any = None, **kwargs: Any) -> None:
    """It runs once the sign-in is complete, so nothing is linked for someone who lacks the second factor."""
    if sociallogin is None:
        return
    claims = Claims.of(sociallogin.account.extra_data)
    identity = Identity.objects.filter(user=user, issuer=claims.issuer, subject=claims.subject)
    if not identity.exists():
        _link(user, claims)
        update_session_auth_hash(request, user)
    if identity.exists():
        request.session[provider.SESSION_KEY] = user.pk


@transaction.atomic
def _link(user: User, claims: Claims) -> None:
    """It does nothing if another sign-in has linked the account or the identity meanwhile."""
    User.objects.select_for_update(no_key=True).get(pk=user.pk)
    if user.identities.filter(issuer=claims.issuer).exists():
        return
    if not Identity.objects.get_or_create(issuer=claims.issuer, subject=claims.subject, defaults={"user": user})[1]:
        return
    if user.confined_to_id:  # A tenant's admin chose the password, and the holder no longer needs it.
        user.set_unusable_password()
        user.save(update_fields=["password"])
    for member in memberships(user.pk):
        text = {"issuer": claims.issuer, "subject": claims.subject}
        audit_log.record(member, "identity_linked", tenant_id=member.tenant_id, actor=member, text=text)
