import unicodedata

from formats.hidden_text import one_line

# Phones and word processors put these in place of what a keyboard types.
APOSTROPHES = "'‘’‚‛ʼʻ′`´"
QUOTES = '"“”„‟«»″'
HYPHENS = "-‐‑‒–—―−"
UNSPLIT = {"ł": "l", "ø": "o", "đ": "d", "ħ": "h", "ı": "i"}  # Unicode does not split these into letter and accent.
WITHOUT_STROKES = str.maketrans(UNSPLIT)
PLAIN_MARKS = str.maketrans({mark: marks[0] for marks in (APOSTROPHES, QUOTES, HYPHENS) for mark in marks})


def folded(text: str) -> str:
    """Without case and accents. The database cannot do it: SQLite knows only ASCII."""
    if not text.isascii():
        text = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return one_line(text.casefold())


def plain(text: str) -> str:
    """Folded, and with a keyboard's apostrophes, quotes and hyphens."""
    return folded(text.translate(PLAIN_MARKS))


def unsplit(text: str) -> str:
    """Folded text without strokes either."""
    return text.translate(WITHOUT_STROKES)
