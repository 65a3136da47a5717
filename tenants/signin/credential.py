"""Something that a signed-in member has set up, and that acts for them or hears for them afterwards."""

from typing import Any

from django.db import models
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from tenants.models import Member, Tenant, TenantOwned, User
from tenants.signin import provider, second_factor


def _stamp(user: User) -> str:
    return salted_hmac("mehet.credential", user.get_session_auth_hash(), algorithm="sha256").hexdigest()


class Credential(TenantOwned):
    """It is worth as much as the session that made it, since that session may have been a thief's."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="+", verbose_name=_("member"))
    account_stamp = models.CharField(max_length=64, editable=False)
    had_second_factor = models.BooleanField(default=False, editable=False)
    had_single_sign_on = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)

    class Meta:
        abstract = True

    @staticmethod
    def from_session(request: HttpRequest, member: Member) -> dict[str, Any]:
        return {
            "tenant_id": member.tenant_id,
            "account_stamp": _stamp(member.user),
            "had_second_factor": second_factor.was_given(request.session, member.user_id),
            "had_single_sign_on": provider.was_used(request.session, member.user_id),
        }

    def stands(self, tenant: Tenant) -> bool:
        """Not after whatever ends the account's sessions, nor once the tenant asks for more than that session gave."""
        member = self.member
        has_access = member.is_active and not member.is_invited and member.user.is_active
        is_enough = self.had_second_factor >= tenant.require_totp and self.had_single_sign_on >= tenant.require_sso
        return has_access and is_enough and self.account_stamp == _stamp(member.user)


def end_credentials(instance: Member, **kwargs: Any) -> None:
    """Switching the member on again must not bring back what a thief had set up."""
    for model in Credential.__subclasses__() if not instance.is_active else ():
        model.of_all_tenants().filter(member=instance.pk).delete()
