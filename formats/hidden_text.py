"""Keeps an agent's text from disguising itself."""

import unicodedata

HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Zl", "Zp"}
# Letters, marks and symbols that draw nothing.
BLANKS = {0x34F, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x2065, 0x2800, 0x3164, 0xFFA0, 0xFFFC}
BLANK_RANGES = [range(0x180B, 0x1810), range(0xFE00, 0xFE10), range(0xFFF0, 0xFFF9), range(0xE0000, 0xE1000)]


def is_hidden(character: str) -> bool:
    if character in "\t\n\r":
        return False
    point = ord(character)
    blank = point > 0x7F and (point in BLANKS or any(point in blanks for blanks in BLANK_RANGES))
    return blank or unicodedata.category(character) in HIDDEN_CATEGORIES


def has_hidden(text: str) -> bool:
    return not (text.isascii() and text.isprintable()) and any(map(is_hidden, text))


def one_line(text: str) -> str:
    """For the line: hidden characters are left out, and any white space becomes one space."""
    if has_hidden(text):
        text = "".join(character for character in text if character.isspace() or not is_hidden(character))
    return " ".join(text.split())


def revealed(text: str) -> str:
    """For the panel: hidden characters are spelt out."""
    if not has_hidden(text):
        return text
    return "".join(f"‹U+{ord(character):04X}›" if is_hidden(character) else character for character in text)
