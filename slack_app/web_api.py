"""Slack's Web API, through its SDK and Mehet's guarded client."""

from typing import Any

from alerts.models import SlackApp
from connectors.outcomes import Blocked, CallFailed, Refused

# Slack refuses the app itself, so nothing can be sent until an admin mends that.
OF_THE_APP = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "missing_scope"}
PASSING = {"ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout"}


class SlackError(Exception):
    def __init__(self, code: str, *, is_passing: bool, is_of_the_app: bool, retry_after: float = 0) -> None:
        super().__init__(code)
        self.code, self.is_passing, self.retry_after = code, is_passing, retry_after
        self.is_of_the_app = is_of_the_app


def call(app: SlackApp, method: str, **arguments: Any) -> dict[str, Any]:
    """Raises SlackError. `method` is the SDK's name for it, such as chat_update."""
    from slack_sdk.errors import SlackApiError

    from slack_app.guarded_client import GuardedClient

    try:
        return dict(getattr(GuardedClient(app), method)(**arguments).data)
    except SlackApiError as error:
        code = str(error.response.get("error"))[:100]
        raise SlackError(code, is_passing=code in PASSING, is_of_the_app=code in OF_THE_APP) from None
    except CallFailed as failure:
        error_of_call = failure.call_error
        code = "ratelimited" if error_of_call.status == 429 else error_of_call.message
        is_lasting = isinstance(error_of_call, Refused | Blocked)  # Slack's API is not at that address.
        raise SlackError(
            code, is_passing=not is_lasting, is_of_the_app=is_lasting, retry_after=error_of_call.retry_after
        ) from None
