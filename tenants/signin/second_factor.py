"""A tenant can require a second factor. The session must have given it, since an older one may be a thief's."""

from typing import Any

from allauth.mfa.models import Authenticator
from allauth.mfa.utils import is_mfa_enabled
from django.contrib.auth.views import redirect_to_login
from django.contrib.sessions.backends.base import SessionBase
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from infra.http import Handler

GUARDED = tuple(f"/accounts/2fa/{pages}/" for pages in ("recovery-codes", "totp", "webauthn/add", "webauthn/keys"))
SESSION_KEY = "gave_second_factor"


def note_use(request: HttpRequest, user: Any, **kwargs: Any) -> None:
    request.session[SESSION_KEY] = user.pk  # It comes before the sign-in is complete, so it names whose it was.


def note_removal(request: HttpRequest, user: Any, **kwargs: Any) -> None:
    if not is_mfa_enabled(user):
        request.session.pop(SESSION_KEY, None)


def was_given(session: SessionBase, user_id: int | None) -> bool:
    return bool(session.get(SESSION_KEY, 0) == user_id)


def is_owed(request: HttpRequest) -> bool:
    """Says whether the account has a second factor that this session has not given."""
    return not was_given(request.session, request.user.pk) and bool(is_mfa_enabled(request.user))


def page_to_give_it(request: HttpRequest) -> str:
    if is_mfa_enabled(request.user, [Authenticator.Type.WEBAUTHN]):
        return reverse("mfa_reauthenticate_webauthn")
    return reverse("mfa_reauthenticate" if is_mfa_enabled(request.user) else "mfa_activate_totp")


def guard_its_own_pages(get_response: Handler) -> Handler:
    """allauth would show the recovery codes, and add or remove a factor, for the password alone."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path.startswith(GUARDED) and is_owed(request):
            return redirect_to_login(request.get_full_path(), page_to_give_it(request))
        return get_response(request)

    return middleware
