from decimal import Decimal

from babel.numbers import format_currency
from django import template
from django.utils.translation import gettext as _

from agents.access.costs import BILLION
from agents.models import Span
from approvals.models import State
from formats.messages import translated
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


@register.filter
def span_name(span: Span) -> str:
    """Mehet's own names in the reader's language. Programs get them in English."""
    is_plan = (span.kind, span.name, span.is_reported) == (Span.Kind.STEP, "plan", False)
    return _("plan") if is_plan else translated(span.name)


@register.filter
def span_code(span: Span) -> str:
    """A code that only repeats a status or a state is put in words. The others are what the manual lists."""
    if span.code == Span.Status.ERROR:
        return str(Span.Status.ERROR.label)
    return str(State(span.code).label) if span.pk is None and span.code in State.values else span.code
