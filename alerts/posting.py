"""One POST to a service that tells people something, through the guarded client."""

import asyncio
from collections.abc import Mapping, Sequence

from connectors.failures import error_from_exception, safe_to_store
from connectors.network.client import TrackedTransport
from connectors.network.exchange import exchange
from connectors.outcomes import Outcome
from infra import event_loops

TIMEOUT_SECONDS = 10


def post(url: str, content: bytes, headers: Mapping[str, str], secrets: Sequence[str]) -> Outcome:
    async def send() -> Outcome:
        transport = TrackedTransport(reuse=False, timeout=TIMEOUT_SECONDS)
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                return await exchange(transport, "POST", url, headers, content=content)
        except Exception as error:
            return error_from_exception(error, transport)

    return safe_to_store(event_loops.wait_for(send()), [*secrets])
