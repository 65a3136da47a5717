"""The socket of an open page. It says only what changed; the page fetches the rest."""

import asyncio
import re
import secrets
import time
from contextlib import suppress
from typing import Any

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.urls import path

from infra import push
from pages.live import broadcast
from tenants.configuration import RECONFIGURED, tenant_group
from tenants.memberships import memberships
from tenants.models import Member
from tenants.signin import requirements

SHORTEST_PAUSE = 0.2
MOST_UNSENT = 200  # A page that falls further behind is cut off, and catches up when it is back.
NO_LONGER_A_MEMBER = 4403


class LiveConsumer(AsyncWebsocketConsumer):
    channel_layer_alias = "none"  # Its hub listens for it.
    sender: asyncio.Task[None] | None = None
    relayed_at = 0.0

    @database_sync_to_async
    def _member(self) -> Member | None:
        scope: Any = self.scope
        member = memberships(scope["user"].pk).filter(tenant__slug=scope["url_route"]["kwargs"]["slug"]).first()
        return member if member and requirements.are_met(scope["session"], member.user_id, member.tenant) else None

    async def connect(self) -> None:
        if (member := await self._member()) is None:
            await self.close()
            return
        self.member, self.tab = member, secrets.token_hex(4)
        self.unsent: asyncio.Queue[tuple[str, str]] = asyncio.Queue()
        await self.accept()
        self.hub, self.sender = (
            broadcast.join(tenant_group(member.tenant_id), self),
            asyncio.create_task(self._send_on()),
        )

    def hear(self, message: dict[str, Any], frame: str) -> None:
        if message.get("member") != self.member.pk and self.unsent.qsize() <= MOST_UNSENT:
            self.unsent.put_nowait(("lost" if self.unsent.qsize() == MOST_UNSENT else message["type"], frame))

    async def _send_on(self) -> None:
        code = None
        with suppress(Exception):
            while (item := await self.unsent.get())[0] != "lost":
                if item[0] == RECONFIGURED and not await self._member():
                    code = NO_LONGER_A_MEMBER
                    break
                await self.send(item[1])
        with suppress(Exception):
            await self.close(code)

    async def disconnect(self, code: int) -> None:
        if self.sender:
            self.sender.cancel()
            self.hub.leave(self)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        """A page names the proposals that it has open, and does so again every few seconds. Nothing is stored."""
        if self.sender and time.monotonic() - self.relayed_at >= SHORTEST_PAUSE:
            self.relayed_at = time.monotonic()
            seen = {"tab": self.tab, "name": self.member.name, "open": re.findall("[0-9a-f-]{36}", text_data or "")}
            await push.push(self.hub.group, {"type": "presence", "member": self.member.pk, "seen": seen})


socket_routes: list[Any] = [path("t/<slug:slug>/live", LiveConsumer.as_asgi())]  # type: ignore[arg-type]
