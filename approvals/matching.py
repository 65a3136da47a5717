"""Turns the terms of a search into conditions on proposals.

A row is written when it is shown, so each of its parts is looked for where it comes from: the stored text, the amount,
the dates, the checks' answers and Mehet's own words.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from django.db.models import Q, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import Regex

from approvals import row_words
from approvals.models import Decision, State
from approvals.tenant_config import TenantConfig
from formats import money
from formats.messages import PLACEHOLDER
from formats.search_terms import Day, Phrase, Term
from formats.spellings import any_spelling, fixed_part

# In `search_text`, two spaces stand between values, and one between the words of a value.
VALUE_START, VALUE_END = r"(?:^ |  )[^a-z0-9 ]*", r"[^a-z0-9 ]*(?:  | $)"
BETWEEN_WORDS = r"[^a-z0-9 ]*[ _] ?[^a-z0-9 ]*"
IN_A_STRING = r'"(?:[^"\\]|\\.)*'
AMOUNTS = ("amount_minor", "proposed_minor")
DATES = ("created_at", "settled_at", "not_before")


class Rows(NamedTuple):
    """The rows that a condition is for, and what they can show besides their own text."""

    config: TenantConfig
    rule_names: list[str]  # As their decisions have them, since a rule may have been renamed or deleted.
    are_pending: bool


def any_of(conditions: Iterable[Q]) -> Q:
    return Q(*(list(conditions) or [Q(pk__in=[])]), _connector=Q.OR)


def _number(number: Decimal) -> str:
    whole, _point, part = format(number, "f").partition(".")
    return f"{whole}[.,]{part.rstrip('0')}0*" if part.strip("0") else f"{whole}(?:[.,]0+)?"


def pattern_of(term: Term) -> str:
    """Finds the term in text. An amount is found in any notation, but never as the end of a larger one."""
    if term.may_be_part and (not term.numbers or term.text.isdecimal()):
        return any_spelling(term.text)
    if not term.numbers:
        return f"(?:^|[^a-zA-Z0-9]){any_spelling(term.text)}"
    spellings = [any_spelling(term.text), *([] if term.currencies else map(_number, term.numbers))]
    return f"(?:^|[^a-zA-Z0-9.,-])(?:{'|'.join(spellings)})(?:$|[^0-9.,]|[.,](?:$|[^0-9]))"


def _in_json(column: str, pattern: str) -> Q:
    return Q(Regex(Cast(column, TextField()), pattern))


def _by_amount(term: Term) -> Iterator[Q]:
    currencies = sorted(term.currencies or money.DIGITS)
    for number in term.numbers:
        for digits in sorted({money.digits(code) for code in currencies}):
            if (minor := number.scaleb(digits)) % 1 == 0:
                # Typed without decimals, it is also the start of an amount that has some.
                last = int(minor) + (10**digits - 1 if number.as_tuple().exponent == 0 else 0)
                codes = "|".join(code for code in currencies if money.digits(code) == digits)
                yield any_of(Q((f"{name}__range", (int(minor), last))) for name in AMOUNTS) & Q(currency__regex=codes)
    if term.currencies and not term.numbers:
        yield Q(currency__in=currencies)


def _by_day(day: Day) -> Iterator[Q]:
    given = {name: value for name, value in day._asdict().items() if value}
    for column in DATES:
        yield Q(**{f"{column}__{name}": value for name, value in given.items()})
    yield Q(search_text__contains=f"{day.year or ''}-{day.month:02}-{f'{day.day:02}' if day.day else ''}")


def _by_checks(term: Term, config: TenantConfig) -> Iterator[Q]:
    """Only the facts that a kind's line shows, since an answer can hold a whole record."""
    spelt = pattern_of(Term(term.text, term.numbers))
    for kind in config.kinds.values():
        shown = [name.rpartition(".")[2] for name in PLACEHOLDER.findall(kind.line) if name.startswith("checks.")]
        if shown:
            value = rf'"(?:{"|".join(map(any_spelling, shown))})":(?: {IN_A_STRING}|[^"]*| [\[{{].*)'
            yield Q(kind=kind.pk) & _in_json("facts", value + spelt)
        if term.numbers and not term.text.isdecimal() and kind.recipe and kind.recipe.summary:
            yield Q(kind=kind.pk) & _in_json("facts", spelt)


def _outside_the_text(term: Term, rows: Rows) -> Q:
    conditions = [*row_words.showing(term.text, rows.config), *_by_amount(term), *_by_checks(term, rows.config)]
    conditions += [condition for day in term.days for condition in _by_day(day)]
    if term.time:
        conditions.append(Q(created_at__hour=term.time[0], created_at__minute=term.time[1]))
    if term.words:
        conditions.append(Q(*(_anywhere(word, rows) for word in term.words)))
    return any_of(conditions)


def _in_stored_text(pattern: str, typed: str) -> Q:
    return Q(search_text__contains=fixed_part(typed)) & Q(search_text__regex=pattern)


def _with_text(pattern: str, typed: str, rows: Rows) -> Q:
    conditions = [_in_stored_text(pattern, typed)]
    if rows.are_pending:
        conditions.append(_in_json("flags", f'"message": (?:{IN_A_STRING})?{pattern}'))
        conditions.append(_in_json("check_results", f'"text": (?:{IN_A_STRING})?{pattern}'))
    # No index can serve this condition, and with it PostgreSQL would read every row for the others too.
    if names := [name for name in rows.rule_names if re.search(pattern, name)]:
        conditions.append(row_words.decided(Q(member=None, by__in=names)))
    # Their lines show the names of arguments and of fields inside objects.
    if kinds := [pk for pk, kind in rows.config.kinds.items() if kind.is_tool_call or kind.line]:
        conditions.append(Q(kind__in=kinds) & _in_json("payload", rf'": \[?\{{.*{pattern}[^"]*":'))
    return any_of(conditions)


def _anywhere(term: Term, rows: Rows) -> Q:
    typed = "" if term.numbers else term.text  # A number has other notations.
    return _with_text(pattern_of(term), typed, rows) | _outside_the_text(term, rows)


def _side_by_side(first: Term, second: Term, rows: Rows) -> Q:
    """In the stored text, or where a line joins a value to something else."""
    one, other = (any_spelling(term.text, space="[ _]") for term in (first, second))
    ends, starts = _in_stored_text(one + VALUE_END, first.text), _in_stored_text(VALUE_START + other, second.text)
    before, after = _outside_the_text(first, rows), _outside_the_text(second, rows)
    joined = _with_text(one + BETWEEN_WORDS + other, f"{first.text} {second.text}", rows)
    ways = [joined, before & (after | starts), after & ends]
    return any_of([*ways, ends & starts] if second.follows_punctuation else ways)


def _phrase(phrase: Phrase, rows: Rows) -> Q:
    if len(phrase) == 1:
        return _anywhere(phrase[0], rows)
    return Q(*(_side_by_side(first, second, rows) for first, second in pairwise(phrase)))


def matching(phrases: Sequence[Phrase], config: TenantConfig) -> Q:
    """Only a pending row shows its warnings. With those kept apart, one pass through the index finds all the words."""
    rule_names = list(Decision.objects.filter(member=None).order_by().values_list("by", flat=True).distinct())
    pending, others = (
        Q(*(_phrase(each, Rows(config, rule_names, are_pending)) for each in phrases)) for are_pending in (True, False)
    )
    return (Q(state=State.PENDING) & pending) | (~Q(state=State.PENDING) & others)
