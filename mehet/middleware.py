from django.http import HttpRequest, HttpResponse
from django.utils import translation

from tenants.handlers import Handler

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; frame-ancestors 'none'"
)
# The admin's theme evaluates its attributes as script, and so does the API's reference.
EXEMPT = ("/admin/", "/api/")


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if not request.path.startswith(EXEMPT):
            # Browsers hold a form's redirects to form-action too, and signing in may lead to the identity provider.
            forms = "" if request.path.startswith("/accounts/") else "; form-action 'self'"
            response.headers["Content-Security-Policy"] = POLICY + forms
        return response

    return middleware


def chosen_language(get_response: Handler) -> Handler:
    """A person's choice outranks their browser's."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if language := getattr(request.user, "language", ""):
            translation.activate(language)
        return get_response(request)

    return middleware
