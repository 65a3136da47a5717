"""Block Kit. What an agent or an outside system wrote goes only through `text`, so it can neither mention nor link."""

from html import escape
from typing import Any

from alerts.summary import defanged
from formats.hidden_text import revealed

Block = dict[str, Any]

LONGEST_TEXT = 3000
LONGEST_LABEL = 75
LONGEST_TITLE = 24
MOST_IN_A_DIALOG = 100


def harmless(words: object) -> str:
    return escape(defanged(revealed(str(words))), quote=False)


def fits(words: object) -> bool:
    return len(harmless(words)) <= LONGEST_TEXT


def text(words: object, longest: int = LONGEST_TEXT) -> Block:
    safe = harmless(words).strip() or "—"
    return {"type": "plain_text", "text": safe if len(safe) <= longest else safe[: longest - 1] + "…", "emoji": False}


def section(words: object) -> Block:
    return {"type": "section", "text": text(words)}


def small(words: object) -> Block:
    return {"type": "context", "elements": [text(words)]}


def link(url: str, label: str) -> Block:
    """Only for Mehet's own addresses and words."""
    return {"type": "mrkdwn", "text": f"<{url}|{escape(label, quote=False)}>", "verbatim": True}


def button(label: str, action: str, value: str, style: str = "") -> Block:
    block = {"type": "button", "text": text(label, LONGEST_LABEL), "action_id": action, "value": value}
    return block | ({"style": style} if style else {})


def dialog(title: str, blocks: list[Block], *, close: str, submit: str = "", **more: str) -> Block:
    view = {"type": "modal", "title": text(title, LONGEST_TITLE), "close": text(close, LONGEST_TITLE), "blocks": blocks}
    return view | more | ({"submit": text(submit, LONGEST_TITLE)} if submit else {})
