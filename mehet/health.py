from django.db import connection
from django.http import HttpRequest, HttpResponse

from infra.db.errors import DATABASE_DOWN
from infra.http import Handler


def health_middleware(get_response: Handler) -> Handler:
    """Answers /healthz ahead of the host check, because probes call by IP address."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path != "/healthz":
            return get_response(request)
        try:
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1")
        except DATABASE_DOWN:
            return HttpResponse("The database is out of reach.\n", status=503, content_type="text/plain")
        return HttpResponse("ok\n", content_type="text/plain")

    return middleware
