"""allauth's passkey pages, changed to survive a second tab and to keep the page that the person wanted."""

from typing import Any

from allauth.account.adapter import get_adapter as account_adapter
from allauth.account.utils import passthrough_next_redirect_url
from allauth.mfa.adapter import get_adapter as mfa_adapter
from allauth.mfa.base import views as base_views
from allauth.mfa.models import Authenticator
from allauth.mfa.utils import is_mfa_enabled
from allauth.mfa.webauthn import views
from django.contrib import messages
from django.contrib.auth import REDIRECT_FIELD_NAME, update_session_auth_hash
from django.db import transaction
from django.db.models import F
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.urls import reverse, reverse_lazy
from django.utils.translation import gettext as _

from tenants.models import User
from tenants.signin.recovery_codes import page_after_adding


class PasskeyPage:
    request: HttpRequest

    def render_to_response(self, context: dict[str, Any], **kwargs: Any) -> Any:
        """A session holds one challenge, so the script asks for a new one when the button is pressed."""
        if account_adapter().is_ajax(self.request):
            return JsonResponse(context["js_data"])
        return super().render_to_response(context, **kwargs)  # type: ignore[misc]

    def refuse(self, form: Any, page: str) -> HttpResponse:
        """allauth calls every refused passkey an incorrect code."""
        errors = [error for of_field in form.errors.as_data().values() for error in of_field]
        throttled = [error.messages[0] for error in errors if error.code == "too_many_login_attempts"]
        refusal = _("That passkey was not accepted. It may have been removed, or be for another account.")
        messages.error(self.request, throttled[0] if throttled else refusal)
        return redirect(passthrough_next_redirect_url(self.request, reverse(page), REDIRECT_FIELD_NAME))


class SignIn(PasskeyPage, views.LoginWebAuthnView):  # type: ignore[misc]
    def form_invalid(self, form: Any) -> HttpResponse:
        return self.refuse(form, "account_login")


class SecondStep(PasskeyPage, base_views.AuthenticateView):  # type: ignore[misc]
    def get_context_data(self, **kwargs: Any) -> Any:
        user = self.stage.login.user
        has = {"has_passkey": Authenticator.Type.WEBAUTHN, "has_app": Authenticator.Type.TOTP}
        return super().get_context_data(**kwargs) | {name: is_mfa_enabled(user, [kind]) for name, kind in has.items()}

    def form_invalid(self, form: Any) -> Any:
        return self.refuse(form, "mfa_authenticate") if form is self.webauthn_form else super().form_invalid(form)


class Confirm(PasskeyPage, views.ReauthenticateWebAuthnView):  # type: ignore[misc]
    def form_invalid(self, form: Any) -> HttpResponse:
        return self.refuse(form, "mfa_reauthenticate_webauthn")


class Add(PasskeyPage, views.AddWebAuthnView):  # type: ignore[misc]
    def get_context_data(self, **kwargs: Any) -> Any:
        context = super().get_context_data(**kwargs)
        # Only a key that the device can find by itself signs in without a password. Others are second factors.
        context["js_data"]["creation_options"]["publicKey"]["authenticatorSelection"]["residentKey"] = "preferred"
        return context

    def form_invalid(self, form: Any) -> HttpResponse:
        messages.error(self.request, _("The passkey was not added. Try again."))
        return redirect(self.request.get_full_path())

    def get_success_url(self) -> str:
        return page_after_adding(self.request, has_new_codes=self.did_generate_recovery_codes)


class Remove(views.RemoveWebAuthnView):  # type: ignore[misc]
    success_url = reverse_lazy("mfa_index")

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().dispatch(request, *args, **kwargs)
        except Http404:  # Another tab has removed it.
            return redirect("mfa_index")

    def get_context_data(self, **kwargs: Any) -> Any:
        return super().get_context_data(**kwargs) | {"can_go": mfa_adapter().can_delete_authenticator(self.object)}

    @transaction.atomic
    def form_valid(self, form: Any) -> Any:
        if not mfa_adapter().can_delete_authenticator(self.object):
            return self.form_invalid(form)
        # A lost phone holds a session as well as the passkey.
        User.objects.filter(pk=self.object.user_id).update(sign_outs=F("sign_outs") + 1)
        self.request.user.refresh_from_db()
        update_session_auth_hash(self.request, self.request.user)
        return super().form_valid(form)
