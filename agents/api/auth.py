from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django_scopes import scope
from ninja.security import HttpBearer

from agents.access import keys, rate_limit
from agents.api.long_poll import AGAIN
from agents.models import Agent


class AgentRequest(HttpRequest):
    auth: Agent


class AgentKey(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Agent | None:
        return keys.authenticate(token)


def in_agents_tenant(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def scoped(request: AgentRequest, **kwargs: Any) -> HttpResponse:
        if AGAIN not in getattr(request, "scope", ()):
            rate_limit.admit(request.auth)
        with scope(tenant=request.auth.tenant_id):
            return view(request, **kwargs)

    return scoped
