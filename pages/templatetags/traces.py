from decimal import Decimal

from babel.numbers import format_currency
from django import template
from django.utils.translation import gettext as _

from agents.access.costs import BILLION
from formats.money import current_locale

register = template.Library()


@register.filter
def usd(cost: int | None) -> str:
    """With enough digits that a cheap call never looks free."""
    if cost is None:
        return _("unpriced")
    amount = Decimal(cost) / BILLION
    digits = 2 if abs(amount) >= 1 or not amount else max(4, 1 - amount.adjusted())
    return format_currency(round(amount, digits), "USD", locale=current_locale(), decimal_quantization=False)
