from django.http import HttpRequest, HttpResponse
from django.utils import translation

from infra.http import Handler

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "manifest-src 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# The admin's theme evaluates its own attributes and writes inline styles, and so does the API's reference.
THEMED = ("/admin/", "/api/")
THEMED_POLICY = (
    "default-src 'none'; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "font-src 'self'; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        # Browsers hold a form's redirects to form-action too, and signing in may lead to the identity provider.
        forms = "" if request.path.startswith("/accounts/") else "; form-action 'self'"
        policy = THEMED_POLICY if request.path.startswith(THEMED) else POLICY
        response.headers.setdefault("Content-Security-Policy", policy + forms)
        return response

    return middleware


def chosen_language(get_response: Handler) -> Handler:
    """A person's choice outranks their browser's."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if language := getattr(request.user, "language", ""):
            translation.activate(language)
        return get_response(request)

    return middleware
