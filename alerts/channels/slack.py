"""Posts to an incoming webhook. Whatever an agent wrote goes only into plain_text, and escaped."""

from html import escape
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from alerts.channels.webhook import WebhookChannel
from alerts.summary import Section


def _plain(block_type: str, text: str) -> dict[str, Any]:
    return {"type": block_type, "text": {"type": "plain_text", "text": escape(text, quote=False), "emoji": False}}


def _link(url: str, label: str) -> dict[str, Any]:
    return {"type": "context", "elements": [{"type": "mrkdwn", "text": f"<{url}|{label}>", "verbatim": True}]}


class Slack(WebhookChannel):
    label = "Slack"
    address_help = gettext_lazy("For Slack, take it from “Incoming Webhooks”.")

    def message(self, title: str, sections: list[Section]) -> dict[str, Any]:
        blocks = []
        for section in sections:
            blocks.append(_plain("header", section.heading))
            for line, url in section.items:
                blocks += [_plain("section", line), _link(url, _("Open the card"))]
            blocks += [_link(section.rest, _("See them all"))] if section.rest else []
        message = {"text": escape(title, quote=False), "unfurl_links": False, "unfurl_media": False}
        return {**message, "blocks": blocks} if blocks else message
