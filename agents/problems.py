"""Errors as RFC 9457 problem documents."""

from collections.abc import Iterable
from http import HTTPStatus

from django.http import HttpResponse
from pydantic import BaseModel

from agents.access.keys import HOW_TO_SIGN_IN
from approvals.errors import Invalid, Refusal, TooMany

CONTENT_TYPE = "application/problem+json"
NO_DATABASE = "The database is out of reach. Send the same request again."


class FieldError(BaseModel):
    path: str
    message: str


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError] | None = None


def problem(status: HTTPStatus, detail: str, errors: Iterable[tuple[str, str]] = ()) -> HttpResponse:
    listed = [FieldError(path=path, message=message) for path, message in errors]
    body = Problem(title=status.phrase, status=status, detail=detail, errors=listed or None)
    return HttpResponse(body.model_dump_json(exclude_none=True), status=status, content_type=CONTENT_TYPE)


def no_key() -> HttpResponse:
    response = problem(HTTPStatus.UNAUTHORIZED, HOW_TO_SIGN_IN)
    response["WWW-Authenticate"] = "Bearer"
    return response


def no_database() -> HttpResponse:
    response = problem(HTTPStatus.SERVICE_UNAVAILABLE, NO_DATABASE)
    response["Retry-After"] = "2"
    return response


def of_refusal(refusal: Refusal) -> HttpResponse:
    response = problem(refusal.status, str(refusal), refusal.errors if isinstance(refusal, Invalid) else ())
    if isinstance(refusal, TooMany):
        response["Retry-After"] = refusal.retry_after
    return response
