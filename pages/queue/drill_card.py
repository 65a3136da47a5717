"""A drill as a row. The code and the templates of real rows draw it, so that the two cannot come to differ."""

from collections.abc import Mapping
from datetime import timedelta
from uuid import UUID

from django.db.models import QuerySet

from approvals.errors import Refusal
from approvals.models import Drill, Proposal, State
from approvals.oversight.haste import CALM, Pace
from approvals.tenant_config import TenantConfig
from formats.ids import id_key
from pages.queue.card import Card
from pages.queue.panel import OpenCard
from pages.queue.timeline import SENTENCES, Moment
from tenants.models import Member


def placed_drills(member: Member) -> QuerySet[Drill]:
    """To anyone else, a member's drill does not exist."""
    return Drill.objects.filter(member=member, placed_at__isnull=False)


def drill_cards(ids: set[UUID], member: Member, config: TenantConfig) -> dict[UUID, Card]:
    return {drill.pk: card_of(drill, member, config) for drill in placed_drills(member).filter(pk__in=ids)}


def facade_of(drill: Drill, config: TenantConfig) -> Proposal:
    """Only for drawing. It has no connection, so the database would refuse to store it."""
    if drill.created_at is None or drill.due_at is None:
        raise ValueError("A drill cannot be drawn before it has its place in the queue.")
    kind = config.kinds.get(drill.kind_id) or drill.kind
    keys, lifetime = kind.shape.keys(drill.payload), timedelta(seconds=kind.expires_in)
    return Proposal(
        id=drill.pk,
        tenant_id=drill.tenant_id,
        kind=kind,
        family=kind.family,
        proposer_id=drill.proposer_id,
        state=State.WITHDRAWN if drill.result else State.PENDING,
        sequence=2 if drill.result else 1,
        payload=drill.payload,
        rationale=drill.rationale,
        subject=keys.subject,
        customer=keys.customer,
        subject_key=id_key(keys.subject),
        customer_key=id_key(keys.customer),
        amount_minor=keys.amount_minor,
        proposed_minor=keys.amount_minor,
        currency=keys.currency,
        is_batchable=drill.is_batchable,
        checks_digest="drill" if drill.check_results else "",
        check_results=drill.check_results,
        facts=dict.fromkeys(config.checks_needed(kind)),
        verified_name=drill.verified_name,
        checked_at=drill.created_at if drill.check_results else None,
        created_at=drill.created_at,
        lifetime=lifetime,
        due_at=drill.due_at,
        expires_at=drill.created_at + lifetime,
    )


class RevealedCard(Card):
    """What takes a drill's place once it is decided."""

    def __init__(self, drill: Drill, member: Member, config: TenantConfig) -> None:
        super().__init__(facade_of(drill, config), member, config)
        self.drill = drill


def card_of(drill: Drill, member: Member, config: TenantConfig, pace: Pace = CALM) -> Card:
    if drill.result:
        return RevealedCard(drill, member, config)
    return Card(facade_of(drill, config), member, config, pace=pace)


def opened(card: Card, form: str = "", typed: Mapping[str, str] | None = None, refusal: Refusal | None = None) -> Card:
    if isinstance(card, RevealedCard):
        return card
    card = OpenCard(card, form, typed, refusal)
    # A drill has no audit events to make a timeline of.
    sentences = [str(SENTENCES["submitted"]).format(who=card.panel.proposer)]
    sentences += [str(SENTENCES["checked"])] if card.proposal.checked_at else []
    card.panel.timeline = [Moment(card.proposal.created_at, each, "", "", "") for each in sentences]
    return card
