"""Goes on looking at a server's tools for a while after a read, so that the next read does not wait for a look.

It only saves time, and stores nothing. Whenever it is late or has stopped, a read looks for itself.
"""

import asyncio
import logging
import time
from contextvars import Context
from functools import partial

from agents.gateway import catalog
from agents.threads import Threads
from approvals.policy import current_policy
from tenants.models import Connection
from tenants.outages import DATABASE_LOST

logger = logging.getLogger(__name__)

EVERY_SECONDS = 3  # Before the last look is too old for a read, and before its connection is closed as idle.
FOR_SECONDS = 30  # Longer than a model mostly thinks between two calls.


def _start_look(tenant_id: int, connection_id: int) -> catalog.Listing | None:
    """With the address and token of this moment."""
    policy = current_policy(tenant_id)
    connection = policy.connections.get(connection_id)
    return catalog.Listing(connection, policy.tenant.config_version) if connection else None


class Lookout:
    def __init__(self, in_thread: Threads) -> None:
        self.in_thread = in_thread
        self.read_at: dict[int, float] = {}
        self.watches: dict[int, asyncio.Task[None]] = {}

    def note_read(self, connection: Connection) -> None:
        self.read_at[connection.pk] = time.monotonic()
        if connection.pk not in self.watches and connection.connector.defines_own_tools:
            watch = self._watch(connection.tenant_id, connection.pk)
            self.watches[connection.pk] = asyncio.create_task(watch, context=Context())  # It outlives the request.

    async def aclose(self) -> None:
        watches = list(self.watches.values())
        for watch in watches:
            watch.cancel()
        await asyncio.gather(*watches, return_exceptions=True)
        self.watches.clear()

    async def _watch(self, tenant_id: int, connection_id: int) -> None:
        try:
            while time.monotonic() - self.read_at[connection_id] < FOR_SECONDS:
                last = catalog.last_look(connection_id)
                if (wait := EVERY_SECONDS - last.age) > 0:
                    await asyncio.sleep(wait)
                elif last.has_failed or last.successor or not await self._look_again(tenant_id, last):
                    return
        except DATABASE_LOST:
            pass  # The next read reports it.
        except Exception:
            logger.exception("A look at the tools of connection %d failed", connection_id)
        finally:
            del self.watches[connection_id]

    async def _look_again(self, tenant_id: int, last: catalog.Listing) -> bool:
        """Reads go by the last look meanwhile. Says whether to go on."""
        new = await self.in_thread(partial(_start_look, tenant_id, last.connection.pk), tenant_id)
        if new is None:
            return False
        last.successor = new
        await asyncio.wait([asyncio.wrap_future(new.future)])  # A call may share it, so it is never cancelled.
        await self.in_thread(partial(catalog.renew, last, new), tenant_id)
        return True
