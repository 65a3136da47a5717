import unicodedata

from formats.hidden_text import one_line


def folded(text: str) -> str:
    """Without case and accents. The database cannot do it: SQLite knows only ASCII."""
    if not text.isascii():
        text = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return one_line(text.casefold())
