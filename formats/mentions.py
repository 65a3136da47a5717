"""Finds a customer's id or name in text, whatever its case, accents, punctuation and escapes, and takes it out."""

import re
from collections.abc import Sequence

from formats.folding import PLAIN_MARKS, plain, unsplit
from formats.ids import DASHES, id_key
from formats.json_values import clean_text

ERASED = "[erased]"
ESCAPE = r"\\+(?:u([0-9a-fA-F]{4})|[nrt])"
PIECE = re.compile(rf"{ESCAPE}|.", re.DOTALL)


def _unescaped(found: re.Match[str]) -> str:
    return chr(int(found[1], 16)) if found[1] else " " if len(found[0]) > 1 else found[0]


def _plain(text: str) -> str:
    return DASHES.sub("-", unsplit(plain(clean_text(text))))


class Mentions:
    def __init__(self, terms: Sequence[str]) -> None:
        words = (
            map(re.escape, _plain(id_key(term.translate(PLAIN_MARKS))).split())
            for term in sorted(terms, key=len, reverse=True)
        )
        spelt = "|".join(" +".join(each) for each in words)
        self.pattern = re.compile(rf"(?<![\w.-])(?:{spelt or '(?!)'})(?![\w-]|\.\w)")

    def __call__(self, *values: object) -> bool:
        return bool(self.pattern.search(_plain(re.sub(ESCAPE, _unescaped, " ".join(map(str, values))))))

    def erased(self, text: str) -> str:
        """The rest of the text stays as it was written."""
        if not self(text):
            return text
        letters, spans = [], []  # Each character of the folded text, and the piece of `text` that it came from.
        for piece in PIECE.finditer(text):
            character = _unescaped(piece)
            letters.append(" " if character.isspace() else _plain(character))
            spans += [piece.span()] * len(letters[-1])
        for found in reversed(list(self.pattern.finditer("".join(letters)))):
            text = text[: spans[found.start()][0]] + ERASED + text[spans[found.end() - 1][1] :]
        return text
