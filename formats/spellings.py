"""Regular expressions that find a text in any case, with any accents, quotes and dashes, and inside JSON.

They keep to what Python and PostgreSQL read alike, so both databases find the same rows.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache, lru_cache
from itertools import groupby

from formats.folding import APOSTROPHES, HYPHENS, QUOTES, UNSPLIT, folded, plain, unsplit

LAST_ALPHABET = 0x30FF  # Beyond the kana, letters have neither case nor accents.
ACCENTS = "\u0300-\u036f"
ANY_SPACE = r"(?:[ _\t\r\n\u00a0\u202f]|\\[nrt]|\\u00[aA]0)+"


@cache
def _variants() -> dict[str, str]:
    """For each plain character, all that are read as it."""
    variants: defaultdict[str, str] = defaultdict(str)
    for letter in filter(lambda each: unicodedata.category(each) in ("Lu", "Ll", "Lo"), map(chr, range(LAST_ALPHABET))):
        base = folded(letter)
        variants[UNSPLIT.get(base, base)] += letter
    # Folding turns an acute accent that stands for an apostrophe into a space.
    return {**variants, "'": APOSTROPHES + " ", '"': QUOTES, "-": HYPHENS}


def _escapes(characters: str) -> list[str]:
    """As JSON writes them, without the backslash and the u."""
    codes = sorted(character.encode("utf-16-be").hex() for character in characters if not character.isascii())
    grouped = [
        f"{start}[{''.join(code[-1] for code in group)}]" for start, group in groupby(codes, lambda code: code[:-1])
    ]
    return [re.sub(r"^(d[89ab]..)", r"\1\\\\u", each) for each in grouped]


@lru_cache(maxsize=1024)
def _piece(character: str) -> str:
    variants = _variants().get(character, character)
    # Single characters as branches let Python skip ahead to a possible start, which a class beside a branch would not.
    branches = [*map(re.escape, variants)]
    if escapes := _escapes(variants):
        branches.append(rf"\\u(?:{'|'.join(escapes)})")
    if (split := unicodedata.normalize("NFD", character)) != character:
        branches.append(split)  # A Hangul syllable is stored as its letters.
    return f"(?:{'|'.join(branches)})"


def any_spelling(text: str, *, space: str = ANY_SPACE) -> str:
    marks = "".join(sorted(filter(unicodedata.combining, set(unicodedata.normalize("NFKD", text)))))
    accents = "(?:" + "|".join([f"[{ACCENTS}{marks}]", *(rf"\\u{each}" for each in _escapes(marks))]) + ")*"
    pieces = []
    for found in re.findall("ss|.", unicodedata.normalize("NFC", plain(text))):
        if found == " ":
            pieces.append(space)
        elif found == "ss":
            pieces.append(f"(?:{_piece('s')}{accents}{_piece('s')}|{_piece('ss')}){accents}")
        else:
            pieces.append(_piece(UNSPLIT.get(found, found)) + (accents if found.isalpha() else ""))
    return "".join(pieces)


def fixed_part(text: str) -> str:
    """The longest stretch that every spelling has once it is folded. An index can find it."""
    return max(re.split("[^a-z0-9]", unsplit(plain(text))), key=len)
