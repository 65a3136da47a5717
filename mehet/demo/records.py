"""What the sample company's back office holds. It lives in memory, and starts afresh with each demo."""

import datetime
import threading
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field


def now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC).replace(microsecond=0)


class Customer(BaseModel):
    id: str
    name: str
    email: str
    phone: str
    notes: list[str] = []


class Order(BaseModel):
    id: str
    customer_id: str
    customer_name: str
    goods: str
    currency: str
    paid: Decimal
    refunded: Decimal = Decimal(0)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def refundable(self) -> Decimal:
        return self.paid - self.refunded


class Contract(BaseModel):
    id: str
    customer_id: str
    customer_name: str
    terms: dict[str, str]
    terms_since: datetime.date


class Complaint(BaseModel):
    id: str
    customer_id: str
    customer_name: str
    summary: str
    status: Literal["escalated", "closed"] = "escalated"
    awaits_answer: bool = False
    resolution: str = ""


class Entry(BaseModel):
    """A change to the back office. It is also the receipt that a writing tool returns."""

    reference: str
    what: str
    at: datetime.datetime = Field(default_factory=now)


class Call(BaseModel):
    id: str
    customer_id: str
    status: Literal["ringing", "ended"]
    transcript: str = ""


CUSTOMERS = [
    ("Paper Heron Books", "paperheron"),
    ("Blue Kettle Café", "bluekettle"),
    ("Tölgyfa Műhely", "tolgyfa"),
    ("Northlight Dental", "northlight"),
    ("Old Mill Cycles", "oldmill"),
    ("Juniper Row Studio", "juniperrow"),
    ("Harbour Lane Hostel", "harbourlane"),
]


class Office:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.customers = {
            f"C-{number}": Customer(
                id=f"C-{number}", name=name, email=f"hello@{domain}.example", phone=f"+1 202 555 01{number % 100}"
            )
            for number, (name, domain) in enumerate(CUSTOMERS, 1041)
        }
        self.orders: dict[str, Order] = {}
        self.contracts: dict[str, Contract] = {}
        self.complaints: dict[str, Complaint] = {}
        self.calls: dict[str, Call] = {}
        self.bookings: dict[datetime.datetime, str] = {}
        self.card_refunds: list[dict[str, Any]] = []  # As Stripe lists them.
        self.journal: list[Entry] = []
        self.receipts: dict[str, Entry] = {}

    def note(self, prefix: str, what: str, request_key: str = "") -> Entry:
        entry = Entry(reference=f"{prefix}-{len(self.journal) + 7001}", what=what)
        self.journal.append(entry)
        if request_key:
            self.receipts[request_key] = entry
        return entry
