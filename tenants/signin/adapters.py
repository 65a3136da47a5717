from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailAddress
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.contrib.sites.requests import RequestSite
from django.http import HttpRequest
from django.shortcuts import render

from infra import encryption
from tenants import mail
from tenants.memberships import memberships


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        message = self.render_mail(
            template_prefix, email, {"email": email, "current_site": RequestSite(self.request)} | context
        )
        mail.send_later(email, message.subject, message.body)


class MfaAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return encryption.encrypt({"secret": text})

    def decrypt(self, encrypted_text: str) -> str:
        return encryption.decrypt(encrypted_text)["secret"]

    def can_delete_authenticator(self, authenticator: Any) -> bool:
        return not memberships(authenticator.user_id).filter(tenant__require_totp=True).exists()


class SocialAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        """The provider opens only the account of an address that it has verified. Nobody links another by hand."""
        user = sociallogin.user
        verified = {address.email.lower() for address in sociallogin.email_addresses if address.verified}
        if not sociallogin.is_existing or user.email not in verified or sociallogin.state.get("process") == "connect":
            raise ImmediateHttpResponse(render(request, "account/signup_closed.html", status=403))
        if user.confined_to_id is None:  # allauth removes any other password, which a tenant's admin would know.
            EmailAddress.objects.update_or_create(user=user, email=user.email, defaults={"verified": True})
