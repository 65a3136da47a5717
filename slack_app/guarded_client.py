"""The SDK's client, with its requests led through Mehet's own. The SDK is slow to import, so this is loaded late."""

import json
import logging
from typing import Any
from urllib.request import Request

from slack_sdk import WebClient

from alerts.models import SlackApp
from alerts.posting import post
from connectors.outcomes import CallError, CallFailed, Done

_quiet = logging.Logger("slack_sdk")  # The SDK would log each failure a second time, and at DEBUG every card.
_quiet.disabled = True


class GuardedClient(WebClient):
    def __init__(self, app: SlackApp) -> None:
        self.secrets = app.credentials
        # The SDK's own retry could post a card twice.
        super().__init__(self.secrets.get("bot_token"), app.api_url or self.BASE_URL, logger=_quiet, retry_handlers=[])

    def _perform_urllib_http_request_internal(self, url: str, req: Request) -> dict[str, Any]:
        content = req.data if isinstance(req.data, bytes) else b""
        outcome = post(url, content, dict(req.header_items()), [*self.secrets.values()])
        if not isinstance(outcome, Done):
            raise CallFailed(outcome)
        if not isinstance(outcome.result, dict):
            raise CallFailed(CallError("unreadable_reply", "Its answer is not JSON."))
        return {"status": 200, "headers": {}, "body": json.dumps(outcome.result)}
