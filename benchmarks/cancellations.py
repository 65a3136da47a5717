"""Reads the cancellations of the UCI Online Retail data set. Each invoice is one refund."""

import csv
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Refund:
    at: datetime
    payload: dict[str, Any]


def refunds_in(path: Path) -> list[Refund]:
    invoices: dict[str, list[dict[str, str]]] = {}
    with path.open(newline="", encoding="utf-8", errors="replace") as file:
        for line in csv.DictReader(file):
            invoices.setdefault(line["InvoiceNo"], []).append(line)
    refunds = []
    for number, lines in invoices.items():
        amount, first = sum(-int(line["Quantity"]) * Decimal(line["UnitPrice"]) for line in lines), lines[0]
        payload = {"order_id": number, "amount": str(amount), "currency": "GBP", "reason": first["Description"]}
        payload |= {"customer_id": first["CustomerID"]} if first["CustomerID"] else {}
        refunds.append(Refund(datetime.fromisoformat(first["InvoiceDate"]).replace(tzinfo=UTC), payload))
    return refunds
