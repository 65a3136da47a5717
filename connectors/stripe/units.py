"""Stripe's minor units, which are not always those of ISO 4217."""

from decimal import Decimal

from formats import money
from formats.messages import Message

WHOLE = set("BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF".split())  # noqa: SIM905
THOUSANDTHS = {"BHD", "JOD", "KWD", "OMR", "TND"}
# Stripe documents UGX both as whole and as hundredths, and the wrong guess would pay a hundred times over.
UNCLEAR = {"UGX"}


class Unpayable(Exception):
    def __init__(self, cause: str) -> None:
        self.cause = cause


def _decimals(currency: str) -> int:
    if currency in UNCLEAR or (currency not in THOUSANDTHS and money.DIGITS.get(currency, 3) > 2):
        raise Unpayable(
            Message("Mehet does not pay {currency} through Stripe, whose unit for it is unclear.", currency=currency)
        )
    return 0 if currency in WHOLE else 3 if currency in THOUSANDTHS else 2


def to_stripe(amount: str, currency: str) -> int:
    units = Decimal(amount).scaleb(_decimals(currency))
    if units % (10 if currency in THOUSANDTHS else 1):
        raise Unpayable(
            Message(
                "Stripe cannot pay {amount} {currency} exactly, and an amount is never rounded.",
                amount=amount,
                currency=currency,
            )
        )
    return int(units)


def from_stripe(units: int, currency: str) -> str:
    amount = Decimal(units).scaleb(-_decimals(currency))
    return format(amount.quantize(Decimal(1).scaleb(-money.digits(currency))), "f")
