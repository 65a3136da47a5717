"""The normal form in which the ids of subjects and customers are compared. They are sent on as they were given."""

import re
import unicodedata

from formats.hidden_text import one_line

# Stored keys were made by this code, so a change to it needs a migration.
DASHES = re.compile(
    "[\u058a\u05be\u1400\u1806\u2010-\u2015\u2043\u2212\u2e17\u2e1a\u2e3a\u2e3b\u2e40\u301c\u3030\u30a0]"
)
LONGEST_KEY = 200  # NFKC can make an id many times longer, and an index entry has a limit.


def id_key(given: str) -> str:
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", given).casefold())
    text = one_line(DASHES.sub("-", folded))
    return (text.lstrip("# ") or text)[:LONGEST_KEY]
