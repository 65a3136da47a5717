"""New recovery codes are shown on the way from adding a second factor to the page that the person wanted."""

from allauth.account.utils import get_next_redirect_url, passthrough_next_redirect_url
from allauth.mfa.recovery_codes import views
from django.contrib.auth import REDIRECT_FIELD_NAME
from django.http import HttpRequest
from django.urls import reverse


def page_after_adding(request: HttpRequest, *, has_new_codes: bool) -> str:
    if has_new_codes:
        return str(passthrough_next_redirect_url(request, reverse("mfa_view_recovery_codes"), REDIRECT_FIELD_NAME))
    return str(get_next_redirect_url(request) or reverse("mfa_index"))


class Show(views.ViewRecoveryCodesView):  # type: ignore[misc]
    def next_url(self) -> str:
        return str(get_next_redirect_url(self.request) or reverse("home"))
