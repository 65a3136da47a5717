import time
from typing import Any

from allauth.account import app_settings
from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.authentication import get_authentication_records
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from django.contrib.sites.requests import RequestSite
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from infra import encryption
from tenants import mail
from tenants.memberships import memberships
from tenants.signin import provider, second_factor

PASSKEY_METHOD = "mfa_reauthenticate:webauthn"


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        message = self.render_mail(
            template_prefix, email, {"email": email, "current_site": RequestSite(self.request)} | context
        )
        mail.send_later(email, message.subject, message.body)

    def is_reauthentication_required(self, *, app: str, **kwargs: Any) -> bool:
        """allauth would ask again even of someone who has only just signed in."""
        records = get_authentication_records(self.request, self.request.user)
        is_fresh = bool(records) and time.time() - records[-1]["at"] < app_settings.REAUTHENTICATION_TIMEOUT
        return not is_fresh and bool(super().is_reauthentication_required(app=app, **kwargs))

    def get_reauthentication_methods(self, user: Any) -> list[dict[str, Any]]:
        """The first is the one that a person is sent to."""
        methods = sorted(super().get_reauthentication_methods(user), key=lambda each: each["id"] != PASSKEY_METHOD)
        for method in methods:
            if method["id"] == PASSKEY_METHOD:
                method["description"] = _("Use a passkey")
        if second_factor.is_owed(self.request):  # Any other way would only lead back to the same question.
            return [method for method in methods if method["id"].startswith("mfa_")]
        if user.is_authenticated and provider.name():
            description = _("Sign in with %(name)s") % {"name": provider.name()}
            sso = {"id": "sso", "description": description, "url": reverse("openid_connect_login", args=[provider.ID])}
            methods.insert(0 if provider.was_used(self.request.session, user.pk) else len(methods), sso)
        return methods


class MfaAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return encryption.encrypt({"secret": text})

    def decrypt(self, encrypted_text: str) -> str:
        return encryption.decrypt(encrypted_text)["secret"]

    def can_delete_authenticator(self, authenticator: Any) -> bool:
        others = Authenticator.objects.filter(user=authenticator.user_id).exclude(pk=authenticator.pk)
        if others.exclude(type=Authenticator.Type.RECOVERY_CODES).exists():
            return True
        return not memberships(authenticator.user_id).filter(tenant__require_totp=True).exists()

    def generate_authenticator_name(self, user: Any, type: str) -> str:
        earlier: int = Authenticator.objects.filter(user=user.pk, type=type).count()
        return _("Passkey %d") % (earlier + 1)

    def get_public_key_credential_rp_entity(self) -> dict[str, str]:
        return dict(super().get_public_key_credential_rp_entity(), name="Mehet")
