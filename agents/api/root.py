from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, ValidationError
from ninja.openapi.schema import OpenAPISchema

from agents import problems
from agents.api import attachments, hosted, proposals, runs
from agents.api.auth import AgentKey
from agents.models import Run
from agents.problems import CONTENT_TYPE, problem
from approvals.errors import Invalid, Refusal, cause_of
from approvals.models import Proposal
from infra.db.errors import DATABASE_DOWN


class Api(NinjaAPI):
    def get_openapi_schema(self, **kwargs: Any) -> OpenAPISchema:
        """django-ninja gives every answer the same media type, and problems have their own."""
        schema = super().get_openapi_schema(**kwargs)
        for path in schema["paths"].values():
            for operation in path.values():
                for status, answer in operation["responses"].items():
                    if int(status) >= 400:
                        answer["content"] = {CONTENT_TYPE: answer["content"]["application/json"]}
        return schema


api = Api(
    title="Mehet",
    version="1",
    description="Propose an action, and learn what a supervisor decided and what came of it.",
    auth=AgentKey(),
    docs=Swagger(settings={"validatorUrl": None}),
    urls_namespace="api",
)
api.add_router("", proposals.router)
api.add_router("", attachments.router)
api.add_router("", runs.router)
api.add_router("", hosted.router)


@api.exception_handler(Refusal)
def refused(request: HttpRequest, refusal: Any) -> HttpResponse:
    return problems.of_refusal(refusal)


@api.exception_handler(ValidationError)
def bad_parameter(request: HttpRequest, error: Any) -> HttpResponse:
    return refused(request, Invalid((str(e["loc"][-1]), cause_of(e["type"], e["msg"])) for e in error.errors))


@api.exception_handler(AuthenticationError)
def no_key(request: HttpRequest, error: Any) -> HttpResponse:
    return problems.no_key()


@api.exception_handler(Proposal.DoesNotExist)
def no_proposal(request: HttpRequest, error: Any) -> HttpResponse:
    return problem(HTTPStatus.NOT_FOUND, "You have no proposal with this id.")


@api.exception_handler(Run.DoesNotExist)
def no_run(request: HttpRequest, error: Any) -> HttpResponse:
    return problem(HTTPStatus.NOT_FOUND, "You have no run with this trace id. Spans can take some seconds to arrive.")


def no_database(request: HttpRequest, error: Any) -> HttpResponse:
    return problems.no_database()


for lost in DATABASE_DOWN:
    api.add_exception_handler(lost, no_database)
