"""Makes values that look like a real proposal's, and say nothing about its customer."""

import re
import string
from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

from babel.numbers import get_currency_symbol
from django.db.models import Q

from approvals.checks.results import Result
from approvals.kinds.line import as_text
from approvals.models import Proposal
from formats import money
from formats.ids import id_key
from formats.messages import Message

SHARED_BY = 3  # A text that this many customers had in common describes none of them.
TRIES = 20
PREFIX = re.compile(r"#|[A-Za-z]{1,4}[-_]|gid://\w+/\w+/|")
FIRST_NAMES = ("Alma", "Bence", "Cora", "Dario", "Erna", "Felix", "Greta", "Hugo", "Ilka", "Jonas", "Lena", "Milan")
NAME_STARTS = ("Ash", "Bram", "Cald", "Dun", "Elver", "Fen", "Gars", "Hol", "Kest", "Lind", "Mar", "Orm", "Rad", "Tam")
NAME_ENDS = ("brey", "cott", "dahl", "ford", "holt", "leigh", "mere", "ney", "stad", "vik", "wick", "worth")
TRADES = ("Bakery", "Design", "Garage", "Joinery", "Kitchen", "Print", "Studio", "Supplies", "Trading", "Works")


class Unfit(Exception):
    """No drill can be made from this proposal, or none with this flaw."""


def _texts_in(proposal: Proposal) -> Iterator[str]:
    yield proposal.rationale
    yield from map(as_text, proposal.payload.values())
    for result in proposal.check_results:
        yield result["text"]
        yield from getattr(result["text"], "parameters", {}).values()
        yield from (value for _name, value in result["facts"])


class Disguise:
    def __init__(self, recent: Sequence[Proposal], dice: Random) -> None:
        self.dice = dice
        customers = defaultdict(set)
        for proposal in recent:
            for text in _texts_in(proposal) if proposal.customer_key else ():
                customers[text].add(proposal.customer_key)
        self.shared = {text for text, keys in customers.items() if len(keys) >= SHARED_BY}
        self.names = {name for each in recent for name in (each.verified_name, each.payload.get("customer_name"))}

    def is_shared(self, value: Any) -> bool:
        return as_text(value) in self.shared

    def id_like(self, real: str) -> str:
        """An id of the same pattern, which no proposal has as its subject or its customer."""
        kept = len(found[0]) if (found := PREFIX.match(real)) else 0
        kept += real[kept : kept + 1].isdigit() and len(real) - kept > 2  # Ids of one period start alike.
        for _ in range(TRIES):
            made_up = real[:kept] + "".join(map(self._character_like, real[kept:]))
            key = id_key(made_up)
            if made_up != real and not Proposal.objects.filter(Q(subject_key=key) | Q(customer_key=key)).exists():
                return made_up
        raise Unfit

    def _character_like(self, character: str) -> str:
        if character.isdigit():
            return self.dice.choice(string.digits)
        if character.isalpha():
            return self.dice.choice(string.ascii_uppercase if character.isupper() else string.ascii_lowercase)
        return character

    def name_like(self, real: str) -> str:
        """Two words are taken for a person, and anything else for a firm. No name is given out twice."""
        pick = self.dice.choice
        for _ in range(TRIES):
            surname = pick(NAME_STARTS) + pick(NAME_ENDS)
            name = f"{pick(FIRST_NAMES)} {surname}" if len(real.split()) == 2 else f"{surname} {pick(TRADES)}"
            if name not in self.names:
                self.names.add(name)
                return name
        raise Unfit

    def check_results(self, model: Proposal, amount_minor: int | None, name: str) -> list[Result]:
        """What the model's checks found, with amounts in proportion to the drill's. Other facts are left out."""
        symbol = re.escape(get_currency_symbol(model.currency, "en")) if model.currency else ""
        amount = re.compile(symbol + r"\N{NO-BREAK SPACE}?([0-9][0-9,]*(?:\.[0-9]+)?)")

        def disguised(text: str) -> str | None:
            if isinstance(text, Message):  # Its template is the admin's or Mehet's own.
                parameters = {key: disguised(value) for key, value in text.parameters.items()}
                return None if None in parameters.values() else Message(text.code, **parameters)
            if amount_minor and model.amount_minor and (found := amount.fullmatch(text)):
                minor = money.to_minor(found[1].replace(",", ""), model.currency)
                return money.display_minor(minor * amount_minor // model.amount_minor, model.currency)
            if text and text == model.verified_name:
                return name
            return text if self.is_shared(text) else None

        return [
            Result(
                check=result["check"],
                connection=result["connection"],
                outcome="passed",
                text=disguised(result["text"]) or "",
                facts=[[path, shown] for path, value in result["facts"] if (shown := disguised(value))],
                rejects=False,
            )
            for result in model.check_results
        ]
