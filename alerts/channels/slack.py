"""Posts to an incoming webhook. Whatever an agent wrote goes only into plain_text, and escaped."""

import json
from html import escape
from typing import Any

from django.utils.translation import gettext as _

from alerts.summary import Section
from approvals.models import SlackChannel
from connectors.base import Call, Connector
from connectors.network.client import TrackedTransport
from connectors.network.exchange import exchange
from connectors.outcomes import Outcome
from tenants.models import Connection


class _Slack(Connector):
    def __init__(self, channel: SlackChannel) -> None:
        super().__init__(Connection(encrypted_credentials=channel.encrypted_credentials))

    def carries_key(self, call: Call) -> bool:
        return False

    async def send(self, transport: TrackedTransport, call: Call) -> Outcome:
        headers = {"Content-Type": "application/json"}
        return await exchange(transport, "POST", self.connection.credentials["url"], headers, content=call.body)

    async def probe(self, transport: TrackedTransport) -> Outcome:
        return await self.send(transport, Call(body=json.dumps({"text": "Mehet will post its alerts here."})))


def _plain(block_type: str, text: str) -> dict[str, Any]:
    return {"type": block_type, "text": {"type": "plain_text", "text": escape(text, quote=False), "emoji": False}}


def _link(url: str, label: str) -> dict[str, Any]:
    return {"type": "context", "elements": [{"type": "mrkdwn", "text": f"<{url}|{label}>", "verbatim": True}]}


def post(channel: SlackChannel, title: str, sections: list[Section]) -> Outcome:
    blocks = []
    for section in sections:
        blocks.append(_plain("header", section.heading))
        for line, url in section.items:
            blocks += [_plain("section", line), _link(url, _("Open the card"))]
        blocks += [_link(section.rest, _("See them all"))] if section.rest else []
    message = {"text": escape(title, quote=False), "blocks": blocks, "unfurl_links": False, "unfurl_media": False}
    return _Slack(channel).act(Call(body=json.dumps(message)))


def try_out(channel: SlackChannel) -> Outcome:
    return _Slack(channel).test()
