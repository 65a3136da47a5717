"""A provider's own record of its refunds, which is read one request at a time.

A query is JSON, so that a reading can be stored and taken up again. It starts in one of three forms:

- `since` and `until`, as ISO times, and perhaps an `account`: the refunds made from the one, before the other.
- `action`, the arguments of a refund: the refunds of its payment or order.
- `id`: that refund.
"""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel

from connectors.outcomes import Done
from formats import money
from formats.messages import to_json

Query = dict[str, Any]
# "manual" is recorded, with the paying left to a person. "stuck" waits for someone, or has a status that is new.
Status = Literal["paid", "pending", "manual", "stuck", "failed"]


class ListedRefund(BaseModel):
    id: str
    key: str  # Mehet's idempotency key, if the refund carries one.
    payment: str  # The payment's id, or the order's name.
    amount: Decimal | None  # None if the provider's unit for the currency is unclear.
    currency: str
    status: Status
    created_at: datetime

    @property
    def shown_amount(self) -> str:
        return f"? {self.currency}" if self.amount is None else money.display(self.amount, self.currency)


def page(refunds: Iterable[ListedRefund] = (), *, more: Iterable[Query] = (), gaps: Iterable[str] = ()) -> Done:
    """`more` has to be asked too. Each of `gaps` says what the provider will not show."""
    listed = [refund.model_dump(mode="json") for refund in refunds]
    return Done({"refunds": listed, "more": list(more), "gaps": [*map(to_json, gaps)]})
