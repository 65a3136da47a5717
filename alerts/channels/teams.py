"""Posts to a Workflows webhook of Microsoft Teams. All text is in TextRuns, since a TextBlock reads Markdown."""

from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from alerts.channels.webhook import WebhookChannel
from alerts.summary import Section

LONGEST_LINE = 200  # Teams takes about 28 KB, and a character can take four bytes.


def _run(text: str, **style: Any) -> dict[str, Any]:
    # Teams also fills in {{DATE(…)}}, and reads <at>…</at> as a mention.
    return {"type": "TextRun", "text": text.replace("{{", "{ {").replace("<", "‹"), **style}


def _link(url: str, label: str) -> dict[str, Any]:
    return _run(label, selectAction={"type": "Action.OpenUrl", "url": url})


def _paragraph(*runs: dict[str, Any]) -> dict[str, Any]:
    return {"type": "RichTextBlock", "inlines": [*runs]}


class Teams(WebhookChannel):
    label = "Microsoft Teams"
    address_help = gettext_lazy("For Teams, take it from the workflow “Send webhook alerts to a channel”.")

    def message(self, title: str, sections: list[Section]) -> dict[str, Any]:
        body = [_paragraph(_run(title, weight="Bolder", size="Medium"))]
        for section in sections:
            body += [_paragraph(_run(section.heading, weight="Bolder"))] if sections[1:] else []
            for line, url in section.items:
                shown = line if len(line) <= LONGEST_LINE else line[:LONGEST_LINE] + "…"
                body.append(_paragraph(_run(f"{shown} "), _link(url, _("Open the card"))))
            body += [_paragraph(_link(section.rest, _("See them all")))] if section.rest else []
        card = {"type": "AdaptiveCard", "version": "1.4", "body": body, "msteams": {"width": "Full"}}
        return {
            "type": "message",
            "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}],
        }
