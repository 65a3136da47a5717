"""The support cases that the script works through. Each enters its record in the back office, then gives a proposal."""

import datetime
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from mehet.demo.records import Complaint, Contract, Customer, Office, Order, now


@dataclass(frozen=True, kw_only=True)
class Case(ABC):
    rationale: str
    talk: tuple[str, ...] = ()  # The customer speaks first, and then the two take turns.
    has_photo: bool = False
    answer: str = ""  # To any question, besides the rationale.
    revision: dict[str, str] = field(default_factory=dict)

    @abstractmethod
    def open(self, office: Office, number: int, customer: Customer) -> tuple[str, dict[str, Any]]:
        """The kind and the payload, without the customer."""


@dataclass(frozen=True)
class RefundCase(Case):
    goods: str
    paid: str
    amount: str
    reason: str
    currency: str = "EUR"
    refunded: str = "0"

    def open(self, office: Office, number: int, customer: Customer) -> tuple[str, dict[str, Any]]:
        order = Order(
            id=f"A-{10440 + number}",
            customer_id=customer.id,
            customer_name=customer.name,
            goods=self.goods,
            currency=self.currency,
            paid=Decimal(self.paid),
            refunded=Decimal(self.refunded),
        )
        office.orders[order.id] = order
        return "refund", {"order_id": order.id, "amount": self.amount, "currency": self.currency, "reason": self.reason}


@dataclass(frozen=True)
class ContractCase(Case):
    new_terms: dict[str, str]
    reason: str
    misquoted: dict[str, str] = field(default_factory=dict)

    def open(self, office: Office, number: int, customer: Customer) -> tuple[str, dict[str, Any]]:
        this_month = now().date().replace(day=1)
        contract = Contract(
            id=f"K-{2290 + number}",
            customer_id=customer.id,
            customer_name=customer.name,
            terms={"plan": "Standard", "monthly_fee": "€90", "deliveries": "weekly"},
            terms_since=this_month.replace(year=this_month.year - 1),
        )
        office.contracts[contract.id] = contract
        quoted = contract.terms | self.misquoted
        return "contract_change", {
            "contract_id": contract.id,
            "changes": [{"field": name, "from": quoted[name], "to": to} for name, to in self.new_terms.items()],
            "effective_date": (this_month + datetime.timedelta(days=32)).replace(day=1).isoformat(),
            "reason": self.reason,
        }


@dataclass(frozen=True)
class ComplaintCase(Case):
    summary: str
    resolution: str
    reply: str | None = None
    awaits_answer: bool = False

    def open(self, office: Office, number: int, customer: Customer) -> tuple[str, dict[str, Any]]:
        complaint = Complaint(
            id=f"T-{8840 + number}",
            customer_id=customer.id,
            customer_name=customer.name,
            summary=self.summary,
            awaits_answer=self.awaits_answer,
        )
        office.complaints[complaint.id] = complaint
        return "complaint_closure", {"complaint_id": complaint.id, "resolution": self.resolution, "reply": self.reply}


CASES: list[Case] = [
    RefundCase(
        "Burr grinder",
        "129.90",
        "129.90",
        "Arrived with a cracked hopper",
        rationale="The photos show the crack and a crushed corner of the box. They do not want a replacement.",
        talk=(
            "The grinder came today, and its hopper is cracked. I have sent a photo.",
            "I am sorry about that. Would you like a replacement or your money back?",
            "The money, please. We have had to buy one in town.",
        ),
        has_photo=True,
        answer="The customer asked for the money back, and €129.90 is the whole price of the order.",
    ),
    ContractCase(
        {"monthly_fee": "€75"},
        "Matches a competing offer",
        rationale="They sent a written offer of €74 a month, and will stay for another year at €75.",
        talk=(
            "Another roaster offers us the same plan for €74.",
            "Would you stay for a year at €75?",
            "Yes, we would.",
        ),
    ),
    ComplaintCase(
        "Espresso machine leaks after its service",
        "Seal replaced on site",
        rationale="The technician replaced the seal, and the customer confirmed by phone that it is dry.",
    ),
    RefundCase(
        "House blend, 6 kg",
        "38970",
        "12990",
        "Two bags were past their date",
        currency="HUF",
        rationale="Two of the six bags were from an old batch. This is a third of the order.",
    ),
    RefundCase(
        "Water filter, 4 cartridges",
        "156.00",
        "156.00",
        "Wrong size was sent",
        refunded="78.00",
        rationale="The cartridges do not fit their machine, so the whole order should be paid back.",
        talk=("These cartridges are the wrong size again.", "I am sorry. I will ask for a refund of the order."),
        answer="I looked again: half of this order was refunded earlier. I have cut the amount to what is left.",
        revision={"amount": "78.00"},
    ),
    ComplaintCase(
        "Three deliveries in a row came late",
        "Moved to the morning round",
        reply="We are sorry for the late deliveries. From next week you are on our morning round, before 9:00.",
        rationale="Dispatch has confirmed the new round.",
    ),
    RefundCase(
        "Two-group espresso machine",
        "2480.00",
        "2480.00",
        "Returned unopened within 14 days",
        rationale="The warehouse booked the return in yesterday, with its seals intact.",
    ),
    ContractCase(
        {"plan": "Light", "deliveries": "monthly"},
        "Closed for building work",
        misquoted={"plan": "Plus"},
        rationale="They close for three months, and asked for the smallest plan rather than cancel.",
    ),
    ComplaintCase(
        "Invoice shows the wrong VAT number",
        "Corrected invoice sent",
        awaits_answer=True,
        rationale="A corrected invoice went out on Monday.",
    ),
    RefundCase(
        "Milk jugs and cloths",
        "64.50",
        "9.50",
        "Express delivery came two days late",
        rationale="They paid for next-day delivery. This is the delivery charge only.",
    ),
    RefundCase(
        "Barista course, two places",
        "340.00",
        "170.00",
        "One place cancelled in time",
        rationale="They cancelled nine days ahead, and the terms ask for seven.",
    ),
]
