"""The hosted agents of the demo, and something for each to work on."""

import os
from decimal import Decimal
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django_scopes import scope

from agents.hosted import commands
from agents.models import Agent
from mehet.demo.records import Call, Office, Order
from mehet.tenantfile.reading import read
from mehet.tenantfile.schema import TenantFile
from tenants.models import Tenant

NEEDED = ("MEHET_DEMO_MODEL_URL", "MEHET_DEMO_MODEL")
TRANSCRIPT = (
    "Customer: Our grinder has been very loud since Monday. Support: That is usually a worn burr. "
    "We will post you a new set today, free of charge. Customer: Good, thank you."
)
FIRST_MESSAGES: dict[str, Any] = {
    "after-call": {"call_id": "CA-1"},
    "reception": "This is Old Mill Cycles. Our machine leaks. Please send a technician, at the first free time.",
    "case-planner": "Northlight Dental here. The milk frother of order S-1 arrived cracked. We want our money back.",
}


def has_model() -> bool:
    missing = [name for name in NEEDED if not os.environ.get(name)]
    if len(missing) == 1:
        raise CommandError(f"Set {missing[0]} too.")
    return not missing


def with_samples(file: TenantFile) -> TenantFile:
    os.environ.setdefault("MEHET_DEMO_SMALL_MODEL", os.environ["MEHET_DEMO_MODEL"])
    os.environ.setdefault("MEHET_DEMO_MODEL_API", "chat_completions")
    os.environ.setdefault("MEHET_DEMO_MODEL_KEY", "none")
    samples = read(Path(__file__).with_name("samples.yaml"))
    return file.model_copy(
        update={"connections": file.connections + samples.connections, "agents": file.agents + samples.agents}
    )


def furnish(office: Office) -> None:
    office.calls["CA-1"] = Call(id="CA-1", customer_id="C-1042", status="ended", transcript=TRANSCRIPT)
    goods = {"goods": "Milk frother", "currency": "EUR", "paid": Decimal("64.00")}
    office.orders["S-1"] = Order.model_validate(
        {"id": "S-1", "customer_id": "C-1044", "customer_name": "Northlight Dental"} | goods
    )


def start_all(tenant: Tenant) -> None:
    with scope(tenant=tenant.pk):
        for name, message in FIRST_MESSAGES.items():
            commands.start(Agent.objects.get(name=name), message)
