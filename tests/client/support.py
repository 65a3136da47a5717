"""One interface over the sync and the async client, so that each test runs with both."""

from contextlib import contextmanager
from functools import partial

import httpx2
from anyio.from_thread import start_blocking_portal

from mehet_client import AsyncMehet, Mehet
from tests.support.documents import refund


def payload(**fields):
    return refund(**fields)["payload"]


class Awaited:
    def __init__(self, client, portal):
        self.client, self.portal = client, portal

    def __getattr__(self, name):
        return lambda *args, **kwargs: self.portal.call(partial(getattr(self.client, name), *args, **kwargs))


@contextmanager
def blocking(client):
    if isinstance(client, Mehet):
        with client:
            yield client
    else:
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
            yield Awaited(client, portal)


def through(handler, flavour=Mehet, url="http://127.0.0.1", key="the-key", **options):
    """A client whose requests go to a function."""
    http = httpx2.AsyncClient if flavour is AsyncMehet else httpx2.Client
    return flavour(url, key, http=http(transport=httpx2.MockTransport(handler), trust_env=False), **options)
