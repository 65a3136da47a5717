"""Amounts are exact: checked against ISO 4217, stored as minor units, and never rounded."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

import moneyed
from babel import Locale
from babel.numbers import NumberPattern, get_currency_symbol, get_decimal_symbol, parse_pattern
from django.conf import settings
from django.utils.translation import get_language, to_locale
from django.utils.translation import gettext as _

from formats.json_values import WrittenNumber

LIMIT = 10**12
PLAIN_DECIMAL = re.compile(r"[+-]?([0-9]{1,30}(\.[0-9]{0,30})?|\.[0-9]{1,30})")
COULD_BE_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
COULD_BE_EITHER = re.compile(r"([1-9][0-9]*)([.,])([0-9]{3})")
GROUPED = re.compile(
    r"(?P<whole>[1-9][0-9]{0,2}(?P<group>[ .,'’])[0-9]{3}(?:(?P=group)[0-9]{3})*)(?:(?P<point>[.,])(?P<part>[0-9]+))?"
)
NOT_MONEY = {"XTS", "XXX"}
NEWER_THAN_MONEYED = {"XCG": 2, "ZWG": 2}
DIGITS = NEWER_THAN_MONEYED | {
    code: len(str(currency.sub_unit)) - 1 for code, currency in moneyed.CURRENCIES.items() if code not in NOT_MONEY
}


def currency_code(value: object) -> str:
    code = value.strip().upper() if isinstance(value, str) and value.isascii() else ""
    if code not in DIGITS:
        raise ValueError(_("Must be an ISO 4217 currency code, such as EUR."))
    return code


def digits(currency: str) -> int:
    return DIGITS[currency]


def parse_amount(value: object, currency: str | None = None, *, may_be_zero: bool = False) -> Decimal:
    """Raises ValueError with the cause. With a currency, the result has exactly its decimals."""
    if isinstance(value, str) and PLAIN_DECIMAL.fullmatch(value.strip()):
        amount = Decimal(value.strip())
    elif isinstance(value, int | float) and not isinstance(value, bool):
        amount = Decimal(value.literal if isinstance(value, WrittenNumber) else repr(value))
    else:
        raise ValueError(_("Must be a plain number such as 1299.90, with a point and no grouping or symbol."))
    if not amount.is_finite() or amount >= LIMIT:
        raise ValueError(_("Must be less than 1,000,000,000,000."))
    if amount < 0 or (amount == 0 and not may_be_zero):
        raise ValueError(_("Must be above zero."))
    if currency is None:
        return amount
    exact = amount.quantize(Decimal(1).scaleb(-digits(currency)))
    # Spare zeros are harmless, except that much of the world reads 12.000 as twelve thousand.
    if exact != amount or (digits(currency) < 3 and COULD_BE_THOUSANDS.fullmatch(str(amount))):
        cause = _("%(currency)s has %(digits)d decimals, and an amount is never rounded.")
        raise ValueError(cause % {"currency": currency, "digits": digits(currency)})
    return exact


def _ambiguity(before: str, separator: str, after: str, currency: str) -> str:
    """It suggests only what would then be accepted."""
    whole, decimals = before + after, after.rstrip("0")
    if currency and len(decimals) > digits(currency):
        cause = _("%(currency)s has %(digits)d decimals. If you mean %(whole)s, write it without a separator.")
        return cause % {"currency": currency, "digits": digits(currency), "whole": whole}
    if len(decimals) == 3:
        separator = get_decimal_symbol(current_locale())
    readings = {"whole": whole, "part": f"{before}{separator}{decimals}".rstrip(".,")}
    if not currency and len(decimals) == 3:
        return _("If you mean %(whole)s, write it without a separator. Otherwise choose a currency.") % readings
    return _("This can be read in two ways. Write %(whole)s or %(part)s.") % readings


def as_plain(typed: str, currency: str) -> str:
    """What a person typed, as `parse_amount` takes it. Raises ValueError where it is ambiguous.

    The currency is empty for a number that is compared with amounts in any currency.
    """
    marks = {currency, *(get_currency_symbol(currency, code) for code, _name in settings.LANGUAGES)}
    mark = "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))
    text = re.sub(rf"(?i)^(?:{mark})|([.,]-)? ?(?:{mark})?$", "", unicodedata.normalize("NFKC", typed).strip()).strip()
    if found := COULD_BE_EITHER.fullmatch(text):
        if not currency or digits(currency) < 3 or found[2] != get_decimal_symbol(current_locale()):
            raise ValueError(_ambiguity(found[1], found[2], found[3], currency))
    elif (found := GROUPED.fullmatch(text)) and found["group"] != found["point"]:
        return re.sub(r"\D", "", found["whole"]) + (f".{found['part']}" if found["part"] else "")
    if not PLAIN_DECIMAL.fullmatch(plain := text.replace(",", ".")):
        cause = (
            _("Must be an amount in %(currency)s, such as %(example)s.")
            if currency
            else _("Must be a number, such as %(example)s.")
        )
        raise ValueError(cause % {"currency": currency, "example": as_typed("12990.50")})
    return plain


def as_typed(amount: str) -> str:
    return amount.replace(".", get_decimal_symbol(current_locale()))


def current_locale() -> str:
    return to_locale(get_language() or "en")


def to_minor(amount: Decimal | str, currency: str) -> int:
    return int(Decimal(amount).scaleb(digits(currency)))


def from_minor(minor: int, currency: str) -> Decimal:
    return Decimal(minor).scaleb(-digits(currency))


def display_minor(minor: int, currency: str) -> str:
    return display(from_minor(minor, currency), currency)


def display_sums(amounts: Iterable[tuple[int | None, str]]) -> str:
    """Adds minor units up by currency, as in "€12.00 + £5.00"."""
    sums: Counter[str] = Counter()
    for minor, currency in amounts:
        if minor:
            sums[currency] += minor
    return " + ".join(display_minor(minor, currency) for currency, minor in sorted(sums.items()))


@lru_cache(maxsize=256)
def _pattern(language: str, decimals: int) -> tuple[Locale, NumberPattern]:
    locale = Locale.parse(to_locale(language))
    usual = locale.currency_formats["standard"].pattern
    return locale, parse_pattern(usual.replace(".00", "." + "0" * decimals if decimals else ""))


def display(amount: Decimal | str, currency: str) -> str:
    amount = Decimal(amount)
    # Babel knows that forints are written whole, and would round 12990.50 to match.
    whole = currency == "HUF" and amount == amount.to_integral_value()
    locale, pattern = _pattern(get_language() or "en", 0 if whole else digits(currency))
    text = pattern.apply(amount, locale, currency=currency, currency_digits=False, decimal_quantization=False)
    return re.sub(r"(?<=[A-Za-z])(?=\d)", "\N{NO-BREAK SPACE}", text)


def redisplayed(text: str, currency: str) -> str:
    """For stored text, whose amounts `display` wrote in English. A Hungarian reads HUF 12,990 as thirteen forints."""
    if not currency or current_locale() == "en":
        return text
    symbol = re.escape(get_currency_symbol(currency, "en"))
    number = r"\N{NO-BREAK SPACE}?([0-9]{1,3}(?:,[0-9]{3})*(?:\.[0-9]+)?)(?![0-9])"
    return re.sub(symbol + number, lambda found: display(found[1].replace(",", ""), currency), text)
