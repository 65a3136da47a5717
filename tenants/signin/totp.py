"""Setting up an authenticator app."""

from typing import Any

from allauth.mfa.models import Authenticator
from allauth.mfa.totp import forms, views
from allauth.mfa.totp.internal.auth import SECRET_SESSION_KEY
from allauth.mfa.utils import is_mfa_enabled
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from tenants.signin.recovery_codes import page_after_adding


class ActivateForm(forms.ActivateTOTPForm):  # type: ignore[misc]
    def __init__(self, *args: Any, request: HttpRequest, **kwargs: Any) -> None:
        """allauth makes a new secret each time, but a phone often reloads the page on the way back from the app."""
        scanned = request.session.get(SECRET_SESSION_KEY)
        super().__init__(*args, **kwargs)
        if scanned:
            self.secret = request.session[SECRET_SESSION_KEY] = scanned
        self.fields["code"].widget.attrs["inputmode"] = "numeric"


class Activate(views.ActivateTOTPView):  # type: ignore[misc]
    form_class = ActivateForm

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if is_mfa_enabled(request.user, [Authenticator.Type.TOTP]):  # allauth would offer to switch it off.
            return self._done_already()
        return super().dispatch(request, *args, **kwargs)

    def get_form_kwargs(self) -> Any:
        return super().get_form_kwargs() | {"request": self.request}

    def form_valid(self, form: ActivateForm) -> Any:
        try:
            return super().form_valid(form)
        except IntegrityError:  # The other half of a double click got there first.
            self.request.session.modified = False  # Saving would undo what that request has stored.
            return self._done_already()

    def _done_already(self) -> HttpResponse:
        return redirect(page_after_adding(self.request, has_new_codes=self.request.method == "POST"))

    def get_success_url(self) -> str:
        return page_after_adding(self.request, has_new_codes=self.did_generate_recovery_codes)
