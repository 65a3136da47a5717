"""The page that says why a single sign-on did not go through."""

import logging
from enum import Enum
from http import HTTPStatus

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from tenants.signin import provider

logger = logging.getLogger(__name__)


class Reason(Enum):
    PROVIDER_DOWN = _("%(provider)s is not answering. Try again in a few minutes.")
    BAD_ANSWER = _(
        "Mehet could not use the answer from %(provider)s. Try again. "
        "If it fails again, tell whoever runs Mehet: the cause is in its log."
    )
    DENIED = _("The sign-in was cancelled, or %(provider)s did not allow it. Its answer was: %(answer)s")
    EXPIRED = _("This sign-in took too long, was used already, or was started in another browser. Start again.")
    NO_ADDRESS = _("%(provider)s did not give Mehet your e-mail address. Tell whoever runs Mehet.")
    NO_ACCOUNT = _("There is no account for %(address)s here. Ask an admin to invite that address.")
    UNVERIFIED = _(
        "%(provider)s has not confirmed that %(address)s is yours. If that address has an account here, "
        "Mehet has mailed it a link. Open the link to finish signing in. You need to do this only once."
    )
    OTHER_PERSON = _("The link is for %(invited)s, but you are signed in to %(provider)s as %(address)s.")
    OTHER_IDENTITY = _(
        "The account of %(address)s is linked to a different user of %(provider)s. "
        "If the account is yours, ask whoever runs Mehet to unlink it."
    )


# Trying again would only bring the same user back, so the provider is asked to show its sign-in form.
ABOUT_THE_USER = {Reason.NO_ADDRESS, Reason.NO_ACCOUNT, Reason.UNVERIFIED, Reason.OTHER_PERSON, Reason.OTHER_IDENTITY}


class Refused(Exception):
    """`cause` is for the log, and `values` fill in the reason."""

    def __init__(self, reason: Reason, cause: object = "", **values: str) -> None:
        self.reason, self.cause, self.values = reason, cause, values


def page(request: HttpRequest, refused: Refused, *, next_url: str | None = None, retry_url: str = "") -> HttpResponse:
    reason = refused.reason
    logger.warning("A single sign-on was refused: %s %r", reason.name, refused.cause or refused.values)
    context = {
        "reason": reason.value % (refused.values | {"provider": provider.name()}),
        "awaits_mail": reason is Reason.UNVERIFIED,
        "sends_mail": settings.SENDS_MAIL,
        "is_about_the_user": reason in ABOUT_THE_USER,
        "next_url": next_url,
        "retry_url": retry_url,
    }
    status = HTTPStatus.SERVICE_UNAVAILABLE if reason is Reason.PROVIDER_DOWN else HTTPStatus.FORBIDDEN
    return render(request, "socialaccount/refused.html", context, status=status)
