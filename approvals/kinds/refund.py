from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.kinds.base import BuiltIn, Payload, Term, label_of
from approvals.kinds.fields import Amount, Currency, Id, Name, OptionalId, Reason, Strict
from approvals.kinds.line import UNVERIFIED, Line, Part, Verified, customer_parts, fill
from formats import money
from formats.hidden_text import one_line


class RefundPayload(Strict):
    """Pay money back to a customer."""

    order_id: Id
    currency: Currency
    amount: Amount
    reason: Reason
    customer_id: OptionalId = None
    customer_name: Name | None = None
    payment_id: OptionalId = None


class Refund(BuiltIn):
    name = "refund"
    label = gettext_lazy("Refund")
    done = gettext_lazy("Refunded")
    model = RefundPayload
    subject_field = "order_id"
    example = {
        "order_id": "A-10442",
        "amount": "129.90",
        "currency": "EUR",
        "reason": "Arrived damaged",
        "customer_id": "C-1042",
        "customer_name": "Example Books",
        "payment_id": "P-88213",
    }

    def line(self, payload: Payload, verified: Verified = UNVERIFIED) -> Line:
        customer = customer_parts(payload, verified.name)
        parts = fill(
            _("Refund {amount} to {customer} for order {order}")
            if customer
            else _("Refund {amount} for order {order}"),
            {
                "amount": Part(money.display(payload["amount"], payload["currency"]), "key"),
                "customer": customer,
                "order": Part.of(payload["order_id"]),
            },
        )
        if "payment_id" in payload:
            parts += fill(_(", payment {payment}"), {"payment": Part.of(payload["payment_id"])})
        return Line(parts, one_line(payload["reason"]))

    def terms(self, payload: Payload) -> list[Term]:
        return [
            Term(("amount",), f"{label_of('amount')} ({payload['currency']})", payload["amount"], "amount"),
            Term(("reason",), label_of("reason"), payload["reason"], "long"),
        ]

    def action(self, payload: Payload) -> str:
        return _("Refund %s") % money.display(payload["amount"], payload["currency"])
