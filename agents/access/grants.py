from functools import lru_cache
from typing import Any

from agents.models import Agent, Grant
from approvals.models import Kind
from approvals.tenant_config import TenantConfig


@lru_cache(maxsize=1024)
def _granted(agent: Agent, config_version: int) -> frozenset[int]:
    return frozenset(agent.kinds.values_list("pk", flat=True))


def granted_kinds(agent: Agent, config: TenantConfig) -> dict[str, Kind]:
    granted = _granted(agent, config.tenant.config_version)
    return {kind.name: kind for kind in config.kinds.values() if kind.pk in granted and kind.is_active}


def list_granted_writes(**kwargs: Any) -> list[tuple[int, int, str]]:
    return list(Grant.objects.filter(agent__is_active=True).values_list("agent", "connection", "tool"))
