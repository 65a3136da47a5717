"""A tenant can require TOTP. It is the session that must have given a code, since an older one may be a thief's."""

from typing import Any

from allauth.mfa.utils import is_mfa_enabled
from django.contrib.auth.views import redirect_to_login
from django.contrib.sessions.backends.base import SessionBase
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from infra.http import Handler

GUARDED = ("/accounts/2fa/recovery-codes/", "/accounts/2fa/totp/")
SESSION_KEY = "gave_second_factor"


def note_code(request: HttpRequest, user: Any, **kwargs: Any) -> None:
    request.session[SESSION_KEY] = user.pk  # A code comes before the sign-in is complete, so it names whose it was.


def note_removal(request: HttpRequest, **kwargs: Any) -> None:
    request.session.pop(SESSION_KEY, None)


def was_given(session: SessionBase, user_id: int | None) -> bool:
    return bool(session.get(SESSION_KEY, 0) == user_id)


def page_to_give_it(request: HttpRequest) -> str:
    return reverse("mfa_reauthenticate" if is_mfa_enabled(request.user) else "mfa_activate_totp")


def guard_its_own_pages(get_response: Handler) -> Handler:
    """allauth would show the recovery codes, or switch TOTP off, for the password alone."""

    def middleware(request: HttpRequest) -> HttpResponse:
        is_guarded = request.path.startswith(GUARDED) and is_mfa_enabled(request.user)
        if is_guarded and not was_given(request.session, request.user.pk):
            return redirect_to_login(request.path, page_to_give_it(request))
        return get_response(request)

    return middleware
