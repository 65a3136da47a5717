"""A month of made-up history, so that the demo's charts have something to show. None of it was sent anywhere."""

import random
from datetime import timedelta
from decimal import Decimal

from django.db import transaction
from django.utils import timezone
from django_scopes import scope

from agents.models import Agent
from approvals.models import Decision, Drill, Proposal, SpotCheck, State, Verdict
from approvals.search_text import with_words
from approvals.tenant_config import TenantConfig
from formats import money
from mehet.demo import oversight
from mehet.demo.records import Office
from tenants.models import Member, Tenant

DAYS = 30
# For each agent, how often it is approved, edited, rejected and left to expire.
AGENTS = {"sample-chat": (84, 7, 8, 1), "sample-mail": (58, 22, 18, 2)}
REASONS = ["Arrived damaged", "Charged twice", "Delivered late", "Wrong grind size"]
RATIONALE = "Sample data, made up for the demo."
LIFETIME = timedelta(days=3)


class _Inventor:
    def __init__(self, tenant: Tenant) -> None:
        self.dice = random.Random(1)  # noqa: S311
        self.agents = [Agent.objects.create(tenant=tenant, name=name, is_active=False) for name in AGENTS]
        self.config, self.customers = TenantConfig(tenant), list(Office().customers.values())
        self.kind = next(kind for kind in self.config.kinds.values() if kind.name == "refund")
        self.people = list(Member.objects.all())
        self.proposals: list[Proposal] = []
        self.decisions: list[Decision] = []

    def add(self, days_ago: int) -> None:
        dice, number = self.dice, len(self.proposals) + 1
        agent, customer = dice.choice(self.agents), dice.choice(self.customers)
        [fate] = dice.choices(["approved", "edited", "rejected", "expired"], AGENTS[agent.name])
        fate = "approved" if fate == "expired" and days_ago <= LIFETIME.days + 1 else fate
        currency, amount = (
            ("HUF", dice.randrange(3, 60) * 1000) if dice.random() < 0.2 else ("EUR", dice.randrange(8, 240))
        )
        payload = {"order_id": f"H-{number}", "amount": amount, "currency": currency, "reason": dice.choice(REASONS)}
        # Ids of their own, so that these count toward no total of the live queue.
        proposed = self.kind.validated(payload | {"customer_id": f"H{customer.id}", "customer_name": customer.name})
        terms = proposed | ({"amount": f"{Decimal(amount) * 3 / 4:.2f}"} if fate == "edited" else {})
        created_at = timezone.localtime().replace(hour=dice.randrange(8, 17), minute=dice.randrange(60)) - timedelta(
            days_ago
        )
        waited = LIFETIME if fate == "expired" else timedelta(seconds=min(dice.lognormvariate(6.3, 1.1), 20_000))
        is_paid = fate in ("approved", "edited")
        proposal = Proposal(
            tenant=self.config.tenant,
            kind=self.kind,
            family="refund",
            proposer=agent,
            connection=self.kind.connection,
            state=State.EXECUTED if is_paid else fate,
            sequence=2,
            rationale=RATIONALE,
            payload=terms,
            original_payload=proposed if fate == "edited" else None,
            subject=terms["order_id"],
            customer=terms["customer_id"],
            currency=currency,
            amount_minor=money.to_minor(terms["amount"], currency),
            proposed_minor=money.to_minor(proposed["amount"], currency),
            search_text=with_words("", terms, RATIONALE, f"SAMPLE-{number}" if is_paid else ""),
            reference=f"SAMPLE-{number}" if is_paid else "",
            created_at=created_at,
            lifetime=LIFETIME,
            due_at=created_at + timedelta(hours=1),
            expires_at=created_at + LIFETIME,
            approved_at=created_at + waited if is_paid else None,
            settled_at=created_at + waited,
            is_escalated=waited > timedelta(hours=1),
        )
        self.proposals.append(proposal)
        if fate != "expired":
            self._decide(proposal, waited)

    def _decide(self, proposal: Proposal, waited: timedelta) -> None:
        member, is_paid = self.dice.choice(self.people), proposal.state == State.EXECUTED
        looked = timedelta(seconds=self.dice.lognormvariate(2.4 if member.is_admin else 1.0, 1.0))
        self.decisions.append(
            Decision(
                tenant=proposal.tenant,
                proposal=proposal,
                member=member,
                by=member.handle,
                version=1,
                verdict=Verdict.APPROVE if is_paid else Verdict.REJECT,
                reason="" if is_paid else self.dice.choice(self.kind.reject_reasons),
                line=str(self.config.line_of(proposal)),
                at=proposal.created_at + waited,
                waited=waited,
                looked=looked,
            )
        )


def invent(tenant: Tenant) -> None:
    with scope(tenant=tenant.pk), transaction.atomic():
        inventor = _Inventor(tenant)
        for days_ago in range(DAYS, 0, -1):
            is_weekend = (timezone.localdate() - timedelta(days_ago)).weekday() > 4
            for _ in range(inventor.dice.randrange(2, 6) if is_weekend else inventor.dice.randrange(9, 19)):
                inventor.add(days_ago)
        Proposal.objects.bulk_create(inventor.proposals)
        Decision.objects.bulk_create(inventor.decisions)
        SpotCheck.objects.bulk_create(oversight.spot_checks(inventor.decisions, inventor.config, inventor.dice))
        Drill.objects.bulk_create(oversight.drills(inventor.decisions, inventor.config, inventor.dice))
