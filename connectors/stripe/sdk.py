"""The official SDK, sending through the guarded client. It is slow to import, so only calls import this."""

from collections.abc import Mapping
from typing import Any

import stripe

from connectors.network.client import TrackedTransport
from connectors.outcomes import Ambiguous, CallError, Indeterminate, NotTaken, Refused, error_from_status
from formats.messages import Message

stripe.enable_telemetry = False


class _Guarded(stripe.HTTPClient):
    name = "mehet"

    def __init__(self, transport: TrackedTransport) -> None:
        super().__init__()
        self.transport = transport

    async def request_async(
        self, method: str, url: str, headers: Mapping[str, str], post_data: Any = None
    ) -> tuple[bytes, int, Mapping[str, str]]:
        async with self.transport.client() as client:
            response = await client.request(method, url, headers=headers, content=post_data)
            return response.content, response.status_code, response.headers


def client(transport: TrackedTransport, url: str, key: str, account: str | None) -> stripe.StripeClient:
    # Retries are Mehet's, which records each one.
    addresses: Any = {"api": url.rstrip("/")}
    return stripe.StripeClient(
        key, stripe_account=account, base_addresses=addresses, max_network_retries=0, http_client=_Guarded(transport)
    )


def error_of(error: stripe.StripeError) -> CallError:
    status, said, headers = error.http_status or 0, error.user_message or "", error.headers or {}
    should_retry = headers.get("Stripe-Should-Retry")
    if status < 300:
        return Ambiguous("cut_reply", Message("{name}'s answer could not be read.", name="Stripe"))
    call_error = error_from_status(status, said=said, retry_after=headers.get("Retry-After", ""))
    # A rate limit can come as a 400, and the SDK then drops its code.
    if isinstance(error, stripe.RateLimitError) or (isinstance(call_error, Refused) and should_retry == "true"):
        return NotTaken("rate_limited", call_error.message, call_error.retry_after, status)
    return call_error


def error_of_action(error: stripe.StripeError) -> CallError:
    status, said = error.http_status or 0, error.user_message or ""
    # Stripe would replay the error for this key, and may yet finish the action.
    if status in (424, 500) or (status > 500 and (error.headers or {}).get("Stripe-Should-Retry") == "false"):
        return Indeterminate("unclear_answer", f"Stripe answered {status}, and may have acted all the same. {said}")
    if isinstance(error, stripe.IdempotencyError):
        return Indeterminate("unclear_answer", f"Stripe has seen this key before. {said}")
    return error_of(error)
