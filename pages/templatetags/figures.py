from babel.numbers import format_compact_decimal, format_decimal
from django import template

from formats.durations import lasting
from formats.money import current_locale

register = template.Library()
register.filter(lasting)


@register.filter
def compact(count: int) -> str:
    if count < 10_000:
        return format_decimal(count, locale=current_locale())
    return format_compact_decimal(count, fraction_digits=1, locale=current_locale())
