"""What a reconciliation found."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated
from uuid import UUID

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, PlainSerializer, PlainValidator

from connectors.refund_listing import ListedRefund
from formats.messages import from_json, to_json

StoredMessage = Annotated[str, PlainValidator(from_json), PlainSerializer(to_json)]


class Finding(TextChoices):
    MISSING = "missing", _("Missing")
    DIFFERENT = "different", _("Different")
    FAILED_LATER = "failed_later", _("Failed later")
    OUTSIDE = "outside", _("Made outside Mehet")


class Recorded(BaseModel):
    """A proposal, as it stood when it was compared."""

    id: UUID
    subject: str
    state: str
    amount: Decimal
    currency: str


class Difference(BaseModel):
    finding: Finding
    cause: StoredMessage
    connection: str
    at: datetime
    proposal: Recorded | None = None
    refunds: list[ListedRefund] = []


class Gap(BaseModel):
    """Something that could not be read, so that more differences may lie behind it."""

    connection: str
    cause: StoredMessage


class Total(BaseModel):
    mehet: Decimal = Decimal(0)
    provider: Decimal = Decimal(0)


class Report(BaseModel):
    connections: dict[int, str] = {}
    gaps: list[Gap] = []
    differences: list[Difference] = []
    totals: dict[str, Total] = {}  # By currency.
    matched: int = 0
    unfinished: int = 0  # Of those that match, the ones that are still on their way.
    settled: int = 0  # They were on hold after a restore, and turned out to be paid.
    elsewhere: int = 0  # They went to targets that cannot list their refunds.

    @property
    def all_match(self) -> bool:
        return not (self.differences or self.gaps)
