"""Splits what a person typed into a search box into words, amounts, dates and quoted phrases.

Every language's way of writing is understood, whatever the reader's. What can be read in two ways keeps both readings.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from babel.dates import get_month_names
from babel.numbers import get_currency_symbol
from django.conf import settings

from formats import money
from formats.folding import PLAIN_MARKS, plain
from formats.hidden_text import one_line

PUNCTUATION = "#()[]{}<>,.:;!?\"'·→=*-"
MOST_WORDS_IN_A_TERM = 5  # As in "999 999 999 999,50 Ft".
PHRASE = re.compile(r'(?<!\w)"([^"]+)"(?!\w)')
AMOUNT = re.compile(r"(?P<before>[^0-9]*?) ?(?P<number>[0-9](?:[0-9 .,']*[0-9])?)(?:[.,]-)? ?(?P<after>[^0-9]*)")
UNGROUPED = re.compile(r"(0|[1-9][0-9]*)(?:[.,]([0-9]{1,4}))?")
YEAR, MONTH, DAY = r"(?P<year>[12][0-9]{3})", r"(?P<month>[0-9]{1,2})", r"(?P<day>[0-9]{1,2})"
NAME, GAP = r"(?P<month>[a-z]{3,})", r"(?:[-./] ?| )"
DATES = [
    re.compile(GAP.join(order))
    for order in [
        *((YEAR, MONTH, DAY), (DAY, MONTH, YEAR), (MONTH, DAY, YEAR)),
        *((YEAR, NAME, DAY), (DAY, NAME, YEAR), (NAME, DAY, YEAR)),
        *((DAY, NAME), (NAME, DAY), (NAME, YEAR), (YEAR, NAME)),
    ]
]
TIME = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])")


class Day(NamedTuple):
    year: int | None
    month: int
    day: int | None


@dataclass(frozen=True)
class Term:
    text: str
    numbers: frozenset[Decimal] = frozenset()
    currencies: frozenset[str] = frozenset()
    days: frozenset[Day] = frozenset()
    time: tuple[int, int] | None = None
    words: tuple["Term", ...] = ()  # "10 cup" may be no amount in Cuban pesos, but two words.
    may_be_part: bool = True  # Of a longer word or number.
    follows_punctuation: bool = False


Phrase = tuple[Term, ...]  # Its terms stand next to each other. Outside quotes, each term is a phrase.


@cache
def _currency_marks() -> dict[str, frozenset[str]]:
    marks = defaultdict(set, {"us$": {"USD"}})
    for code in money.DIGITS:
        for mark in (code, *(get_currency_symbol(code, language) for language, _name in settings.LANGUAGES)):
            marks[plain(mark)].add(code)
    return {mark: frozenset(codes) for mark, codes in marks.items()}


@cache
def _months() -> list[tuple[str, int]]:
    names = (get_month_names("wide", locale=language) for language, _name in settings.LANGUAGES)
    return [(plain(name), number) for each in names for number, name in each.items()]


def _numbers(text: str) -> Iterator[Decimal]:
    if found := UNGROUPED.fullmatch(text):
        yield Decimal(text.replace(",", "."))
    if (found := money.GROUPED.fullmatch(text)) and found["group"] != found["point"]:
        yield Decimal(re.sub(r"\D", "", found["whole"]) + (f".{found['part']}" if found["part"] else ""))


def _amount(text: str) -> tuple[frozenset[Decimal], frozenset[str]]:
    marks = _currency_marks()
    if found := AMOUNT.fullmatch(text):
        named = [marks.get(mark, frozenset()) for mark in (found["before"], found["after"]) if mark]
        numbers = frozenset(number for number in _numbers(found["number"]) if number < money.LIMIT)
        currencies = frozenset.intersection(*named) if named else frozenset()
        if numbers and (currencies or not named):
            return numbers, currencies
    return frozenset(), marks.get(text, frozenset())


def _days(text: str) -> Iterator[Day]:
    for found in filter(None, (pattern.fullmatch(text) for pattern in DATES)):
        year, day = (int(digits) if (digits := found.groupdict().get(name)) else None for name in ("year", "day"))
        written = found["month"]
        months = [int(written)] if written.isdigit() else [n for name, n in _months() if name.startswith(written)]
        yield from (Day(year, month, day) for month in months if 1 <= month <= 12 and (day is None or 1 <= day <= 31))


def _term(text: str) -> Term:
    comparable = plain(text)
    time = TIME.fullmatch(comparable)
    numbers, currencies = _amount(comparable)
    return Term(text, numbers, currencies, frozenset(_days(comparable)), (int(time[1]), int(time[2])) if time else None)


def _words(text: str) -> Iterator[Term]:
    gap = ""
    for token in text.split():
        word = token.strip(PUNCTUATION)
        before, _word, after = token.partition(word) if word else (token, "", "")
        gap += before
        if plain(word):
            yield replace(_term(word), follows_punctuation=bool(gap))
            gap = after


def _terms(text: str) -> Iterator[Term]:
    """Words that make an amount or a date together become one term."""
    words = list(_words(text))
    while words:
        term, length = words[0], 1
        for count in range(2, min(MOST_WORDS_IN_A_TERM, len(words)) + 1):
            joined = _term(" ".join(word.text for word in words[:count]))
            if joined.numbers or joined.days:
                whole = tuple(replace(word, may_be_part=False) for word in words[:count])
                term, length = replace(joined, words=whole, follows_punctuation=words[0].follows_punctuation), count
        yield term
        del words[:length]


def phrases_in(typed: str) -> list[Phrase]:
    text = one_line(unicodedata.normalize("NFKC", typed.translate(PLAIN_MARKS)))
    phrases: list[Phrase] = []
    for position, piece in enumerate(PHRASE.split(text)):
        phrases += [tuple(_terms(piece))] if position % 2 else [(term,) for term in _terms(piece)]
    # Punctuation alone is looked for as it is, since an empty search would find everything.
    return [*dict.fromkeys(filter(None, phrases))] or ([(Term(text),)] if plain(text) else [])
