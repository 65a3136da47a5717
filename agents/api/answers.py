from http import HTTPStatus
from typing import Any

from django.http import HttpResponse
from pydantic import BaseModel

from agents.problems import Problem


def answers(success: dict[int, type[BaseModel]], *problems: int) -> dict[int, Any]:
    """For the OpenAPI document."""
    return success | dict.fromkeys((401, *problems, 429, 503), Problem)


def as_json(body: BaseModel, status: HTTPStatus = HTTPStatus.OK) -> HttpResponse:
    return HttpResponse(body.model_dump_json(by_alias=True), status=status, content_type="application/json")
