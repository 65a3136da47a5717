"""Error answers: a problem document for programs, a page for people."""

import sys
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from agents.problems import problem
from infra.db.errors import DATABASE_DOWN


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return problem(HTTPStatus.NOT_FOUND, "There is no such route or id. The routes are listed at /api/v1/docs.")
    return HttpResponse(render_to_string("404.html"), status=404)


def server_error(request: HttpRequest) -> HttpResponse:
    database_down = isinstance(sys.exception(), DATABASE_DOWN)
    return HttpResponse(render_to_string("500.html"), status=503 if database_down else 500)
