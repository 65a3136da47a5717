import asyncio
from unittest.mock import Mock

import pytest
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator
from django.conf import settings

from mehet.asgi import application
from pages.live import broadcast
from tests.support.documents import member

pytestmark = pytest.mark.usefixtures("committing")


@async_to_sync
async def is_accepted(slug, browser=None, origin="http://localhost"):
    headers = [(b"origin", origin.encode())] if origin else []
    headers.append((b"host", b"localhost"))
    if browser:
        session = browser.cookies[settings.SESSION_COOKIE_NAME]
        headers.append((b"cookie", f"{session.key}={session.value}".encode()))
    socket = ApplicationCommunicator(application, {"type": "websocket", "path": f"/t/{slug}/live", "headers": headers})
    await socket.send_input({"type": "websocket.connect"})
    answer = await socket.receive_output(20)
    await socket.send_input({"type": "websocket.disconnect", "code": 1000})
    await socket.wait(20)
    return answer["type"] == "websocket.accept"


def test_the_socket_takes_members_and_refuses_outsiders(acme, new_company):
    other = new_company(members=[member("stranger")])
    assert is_accepted("acme", acme.browser("auditor"))
    assert not is_accepted("acme")
    assert not is_accepted("acme", other.browser("stranger"))
    assert not is_accepted("nowhere", acme.browser())


def test_the_socket_refuses_a_member_whose_page_is_of_another_origin(acme):
    assert is_accepted("acme", acme.browser())
    for origin in ("https://elsewhere.example", "http://localhost:3000", "https://localhost", "null", None):
        assert not is_accepted("acme", acme.browser(), origin)


@async_to_sync
async def hubs_left_running():
    hubs = []
    for turns in range(40):
        hubs.append(broadcast.join(f"tenant.{turns}", page := Mock()))
        for _ in range(turns):
            await asyncio.sleep(0)
        hubs[-1].leave(page)
    _done, running = await asyncio.wait([each.task for each in hubs], timeout=20)
    return len(running)


def test_a_hub_ends_however_soon_its_last_page_leaves():
    assert hubs_left_running() == 0
