"""Sends one GraphQL document to a store, and reads Shopify's errors."""

from dataclasses import replace
from typing import Any

from connectors.network.client import TrackedTransport
from connectors.network.exchange import exchange
from connectors.outcomes import Ambiguous, CallError, CallFailed, Done, NotTaken, Refused, never_sent
from connectors.shopify.queries import API_VERSION
from formats.messages import Message

TOKEN_HEADER = "X-Shopify-Access-Token"  # noqa: S105
UNREADABLE = Message("{name}'s answer could not be read.", name="Shopify")


def _seconds_until_affordable(cost: dict[str, Any]) -> float:
    bucket = cost.get("throttleStatus") or {}
    missing: float = cost.get("requestedQueryCost", 0) - bucket.get("currentlyAvailable", 0)
    return missing / float(bucket.get("restoreRate") or 1)


def _withholds_customer(error: dict[str, Any]) -> bool:
    """Some plans and apps may not read a customer's name. The order is then shown without its customer."""
    return (error.get("extensions") or {}).get("code") == "ACCESS_DENIED" and "customer" in (error.get("path") or [])


def _error_in(body: Any, *, is_query: bool) -> CallError | None:
    """Shopify reports these under the status 200."""
    if not isinstance(body, dict) or not (body.get("errors") or body.get("data")):
        return Ambiguous("cut_reply", UNREADABLE)
    if not (errors := body.get("errors")) or (body.get("data") and all(map(_withholds_customer, errors))):
        return None
    message = Message("Shopify said: {said}", said=" ".join(each["message"] for each in errors))
    codes = {(each.get("extensions") or {}).get("code") for each in errors}
    if codes == {"THROTTLED"}:
        return NotTaken(
            "rate_limited", message, _seconds_until_affordable((body.get("extensions") or {}).get("cost") or {})
        )
    # An error about a field of the result comes after the mutation has run.
    is_at_the_root = all(len(each.get("path") or []) <= 1 for each in errors)
    if codes <= {"ACCESS_DENIED", "MAX_COST_EXCEEDED"} and (is_query or is_at_the_root):
        return Refused("refused", message)
    return Ambiguous("unclear_answer", message)


class Api:
    def __init__(self, transport: TrackedTransport, url: str, token: str) -> None:
        self.transport, self.url = transport, f"{url.rstrip('/')}/admin/api/{API_VERSION}/graphql.json"
        self.headers = {TOKEN_HEADER: token} if token else {}

    async def ask(self, query: str, **variables: Any) -> dict[str, Any]:
        """The reply's data. Raises CallFailed."""
        answer = await exchange(
            self.transport, "POST", self.url, self.headers, json={"query": query, "variables": variables}
        )
        if not isinstance(answer, Done):
            # A 404 here is about the store or the version, and must not pass for a missing order.
            error = replace(answer, reply=None, status=None)
        elif reported := _error_in(answer.result, is_query=query.startswith("query")):
            error = reported
        else:
            return dict(answer.result["data"])
        raise CallFailed(error if self.transport.sent else never_sent(error))
