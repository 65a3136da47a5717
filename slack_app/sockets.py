"""Socket Mode: each worker process keeps one socket for each app, and Slack hands a click to any one of them.

The SDK's own socket clients would bypass the address guard, so this uses only its envelopes.
"""

import asyncio
import json
import logging
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from alerts.models import SlackApp, SlackStatus
from connectors.network.address_guard import allowed_addresses
from connectors.network.client import tls_context
from infra import event_loops
from infra.db.threads import DatabaseThreads
from slack_app import interactions, web_api

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

logger = logging.getLogger(__name__)

INTERVAL_SECONDS = 2
BACK_OFF_SECONDS = (1, 2, 5, 15, 60)
SECONDS_WHEN_REFUSED = 900
STEADY_SECONDS = 30  # A socket that lasts this long resets the back-off.
HANDOVER_SECONDS = 15  # Slack warns about ten seconds before it closes a socket.

_in_thread = DatabaseThreads(8, "slack-socket")


async def connect(app: SlackApp) -> "ClientConnection":
    from websockets.asyncio.client import connect as open_socket

    token = app.credentials["app_token"]
    url = (await asyncio.to_thread(web_api.call, app, "apps_connections_open", app_token=token))["url"]
    parts = urlsplit(url)
    if not (is_tls := parts.scheme == "wss") and not app.api_url.startswith("http:"):
        raise ConnectionError("The socket's address is not encrypted.")
    port = parts.port or (443 if is_tls else 80)
    *first, last = await allowed_addresses(parts.hostname or "", port)
    at = partial(open_socket, url, port=port, ssl=tls_context() if is_tls else None, proxy=None, close_timeout=1)
    for address in first:
        with suppress(OSError):
            return await at(host=address)
    return await at(host=last)


class Listener:
    def __init__(self, app: SlackApp) -> None:
        self.app = app

    async def run(self) -> None:
        failures, loop = 0, asyncio.get_running_loop()
        async with asyncio.TaskGroup() as self.tasks:
            while True:
                began, pause = loop.time(), 0
                try:
                    socket = await connect(self.app)
                    self.tasks.create_task(self._read(socket, ending := asyncio.Event()))
                    await self._note("")
                    await ending.wait()
                except Exception as error:
                    is_refused = isinstance(error, web_api.SlackError) and not error.is_passing
                    pause = SECONDS_WHEN_REFUSED if is_refused else int(getattr(error, "retry_after", 0))
                    logger.warning("Tenant %s has no socket to Slack: %s", self.app.tenant_id, error)
                    await self._note(str(error)[:300] or type(error).__name__)
                failures = 0 if loop.time() - began > STEADY_SECONDS else min(failures + 1, len(BACK_OFF_SECONDS))
                await asyncio.sleep(max(pause, BACK_OFF_SECONDS[failures - 1] if failures else 0))

    async def _note(self, trouble: str) -> None:
        with suppress(Exception):  # The socket is worth keeping while the database is down.
            await _in_thread(lambda: SlackStatus.objects.update(socket_trouble=trouble), self.app.tenant_id)

    async def _read(self, socket: "ClientConnection", ending: asyncio.Event) -> None:
        """After Slack's warning it reads on, so that no click is lost while the next socket opens."""
        try:
            async with socket, asyncio.timeout(None) as limit:
                async for frame in socket:
                    if (message := json.loads(frame)).get("type") == "disconnect":
                        limit.reschedule(asyncio.get_running_loop().time() + HANDOVER_SECONDS)
                        ending.set()
                    elif "envelope_id" in message:
                        self.tasks.create_task(self._answer(socket, message))
        except Exception as error:
            logger.info("A socket of tenant %s to Slack has ended: %r", self.app.tenant_id, error)
        finally:
            ending.set()

    async def _answer(self, socket: "ClientConnection", message: dict[str, Any]) -> None:
        from slack_sdk.socket_mode.response import SocketModeResponse

        def handle() -> dict[str, Any] | None:
            app = (
                SlackApp.objects.filter(encrypted_credentials=self.app.encrypted_credentials)
                .select_related("tenant")
                .first()
            )
            return interactions.handle(app, message.get("payload")) if app else None

        try:
            payload = await _in_thread(handle, self.app.tenant_id) if message.get("type") == "interactive" else None
            await socket.send(json.dumps(SocketModeResponse(message["envelope_id"], payload).to_dict()))
        except Exception:  # Without an acknowledgement, Slack shows the user that the click failed.
            logger.exception("A click in Slack was not handled")


class Sockets:
    """A step of the sweep, which opens and closes sockets as the apps' settings change."""

    def __init__(self) -> None:
        self.listeners: dict[tuple[int, str, str], Future[None]] = {}

    def follow(self) -> None:
        running = SlackApp.of_all_tenants().filter(status__not_before__isnull=False)
        apps = {(app.pk, app.api_url, app.encrypted_credentials): app for app in running}
        for key in self.listeners.keys() - apps.keys():
            self.listeners.pop(key).cancel()
        for key, app in apps.items():
            if key not in self.listeners and "app_token" in app.credentials:
                self.listeners[key] = event_loops.start(Listener(app).run())

    def close(self) -> None:
        """A worker that is stopping could no longer handle its share of the clicks."""
        while self.listeners:
            self.listeners.popitem()[1].cancel()
