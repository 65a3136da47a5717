"""The pages that lead to the OpenID Connect provider and back. allauth speaks the protocol."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import requests
from allauth.account.utils import get_next_redirect_url
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.providers.base import AuthProcess
from allauth.socialaccount.providers.openid_connect import views as openid_connect
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from tenants import invitations
from tenants.signin import identities, provider, refusals
from tenants.signin.claims import Claims, InvalidClaims
from tenants.signin.refusals import Reason, Refused

LONGEST_ANSWER = 300


def _raise_if_down(response: requests.Response, **kwargs: Any) -> None:
    """allauth would report a 503 from the token endpoint as it does a wrong client secret."""
    if response.status_code >= 500 or response.status_code == 429:
        raise requests.ConnectionError(f"{response.url} answered {response.status_code}.")


def _failure(error: Exception) -> Refused:
    is_down = isinstance(error, requests.ConnectionError | requests.Timeout)
    return Refused(Reason.PROVIDER_DOWN if is_down else Reason.BAD_ANSWER, f"{error!r} {error.__cause__ or ''}".strip())


def _refuse(request: HttpRequest, refused: Refused, state: dict[str, Any]) -> ImmediateHttpResponse:
    """Trying again keeps the page that the person wanted, and the mailed link that they came by."""
    retry_url = reverse("link_identity", kwargs=state["data"]) if state.get("data") else ""
    return ImmediateHttpResponse(refusals.page(request, refused, next_url=state.get("next"), retry_url=retry_url))


class SocialAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def get_requests_session(self) -> requests.Session:
        session: requests.Session = super().get_requests_session()
        session.hooks["response"].append(_raise_if_down)
        return session

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        state = sociallogin.state
        state["process"] = AuthProcess.LOGIN  # allauth's "connect" would link any identity to an open session.
        invited = invitations.account_of_link(**state["data"]) if state.get("data") else None
        try:
            sociallogin.user = identities.account_of(Claims.of(sociallogin.account.extra_data), invited)
        except InvalidClaims as error:
            raise _refuse(request, _failure(error), state) from error
        except Refused as refused:
            raise _refuse(request, refused, state) from refused

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any, exception: Exception | None, extra_context: Any
    ) -> None:
        state = extra_context.get("state")
        if exception:
            refused = _failure(exception)
        elif state is None:
            if request.user.is_authenticated:  # They reloaded the page or went back to it.
                raise ImmediateHttpResponse(redirect("home"))
            refused = Refused(Reason.EXPIRED)
        elif request.GET.get("error") in ("server_error", "temporarily_unavailable"):
            refused = Refused(Reason.PROVIDER_DOWN, request.GET["error"])
        else:
            answer = request.GET.get("error_description") or request.GET.get("error", "")
            refused = Refused(Reason.DENIED, answer=answer[:LONGEST_ANSWER])
        raise _refuse(request, refused, state or {})


def _explaining_failures(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """allauth catches no error of the discovery request, and no field that is missing from an answer."""

    @never_cache
    @wraps(view)
    def explained(request: HttpRequest, **kwargs: str) -> HttpResponse:
        try:
            return view(request, **kwargs)
        except (requests.RequestException, KeyError) as error:
            retry_url = request.path if "key" in kwargs else ""
            return refusals.page(request, _failure(error), next_url=get_next_redirect_url(request), retry_url=retry_url)

    return explained


login = _explaining_failures(openid_connect.login)
callback = _explaining_failures(openid_connect.callback)


@_explaining_failures
def link(request: HttpRequest, uidb36: str, key: str) -> HttpResponse:
    """Where a mailed link leads. Opening it changes nothing, because mail scanners open links too."""
    if not provider.name():
        raise Http404
    invited = invitations.account_of_link(uidb36, key)
    if invited and request.method == "POST":
        client = get_adapter().get_provider(request, provider.ID)
        asks = {"login_hint": invited.email} | ({"prompt": "login"} if "as_another" in request.POST else {})
        response: HttpResponse = client.redirect(
            request,
            AuthProcess.LOGIN,
            next_url=get_next_redirect_url(request),
            data={"uidb36": uidb36, "key": key},
            auth_params=asks,
        )
        return response
    return render(request, "socialaccount/link.html", {"invited": invited})


@never_cache
@login_required
def required(request: HttpRequest) -> HttpResponse:
    if provider.was_used(request.session, request.user.pk):  # They did it in another tab.
        return redirect(get_next_redirect_url(request) or "home")
    return render(request, "socialaccount/required.html")
