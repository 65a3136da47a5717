"""A transport that shows the request that would act, and never sends it."""

import httpx2

from connectors.network.client import TrackedTransport
from connectors.outcomes import Done

# Every other header may be a credential. A signature would let its reader send the request themselves.
PLAIN_HEADERS = {"host", "user-agent", "idempotency-key", "traceparent", "webhook-id", "webhook-timestamp"}
PLAIN_PREFIXES = ("accept", "content-", "mcp-protocol", "mcp-method", "mcp-name", "stripe-", "connection")


class RehearsalTransport(TrackedTransport):
    """The reads that come before an action do go out, because the action's request depends on them."""

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        if not self.acts(request):
            return await super()._send(request)
        headers = [
            f"{name}: {value if name in PLAIN_HEADERS or name.startswith(PLAIN_PREFIXES) else '[hidden]'}"
            for name, value in request.headers.items()
        ]
        body = (await request.aread()).decode()
        self.outcome = self.outcome or Done("\n".join([f"{request.method} {request.url}", *headers, "", body]))
        raise httpx2.ConnectError("this is a rehearsal")
