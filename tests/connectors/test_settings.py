"""A connector that only this file knows is configured in the admin and by the tenant file."""

from typing import Annotated, Literal

import pytest
from pydantic import Field

from approvals.models import Kind
from connectors import CONNECTORS, all_settings
from connectors.base import Connector
from connectors.network.exchange import exchange
from connectors.settings import Input, Settings
from formats.yaml_types import ExactText, Text, Texts, Whole
from mehet.tenantfile.reading import FileError
from tenants.audit.audit_log import digest
from tenants.models import AppliedFile, AuditEvent, Connection
from tests.admin.pages import errors, last_event, one, rows, save, send, submit, url
from tests.support.targets import Reply

KEY, NEW_KEY = "the-key-of-the-shop", "another-key-of-the-shop"


class ShopSettings(Settings):
    store: Annotated[Text, Input("Store")]
    page_size: Annotated[Whole, Field(le=100), Input("Page size")] = 20
    notifies: Annotated[bool, Input("Notifies")] = True
    region: Annotated[Literal["eu", "us"], Input("Region")] = "eu"
    scopes: Annotated[Texts, Input("Scopes")] = []
    login_url: Annotated[str, Input("Token URL", is_address=True)] = ""
    shop_key: Annotated[ExactText, Input("Shop key", is_secret=True)]


class ShopConnector(Connector):
    label = "Shop"
    settings = ShopSettings

    def carries_key(self, call):
        return False

    async def send(self, transport, call):
        return await self.probe(transport)

    async def probe(self, transport):
        own = ShopSettings.of(self.connection)
        address = f"{self.connection.url}/{own.store}/{own.page_size}"
        return await exchange(transport, "GET", address, {"X-Key": own.shop_key})


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setitem(CONNECTORS, "shop", ShopConnector)


@pytest.fixture
def boss(acme):
    return acme.browser("admin")


@pytest.fixture
def entry(hook):
    return {"name": "shop", "type": "shop", "url": hook.url, "store": "north", "shop_key": KEY}


def apply(company, entry, **changes):
    return company.reconfigure(connections=[company.document["connections"][0], entry | changes])


def shop(company):
    return one(company, Connection, name="shop")


def test_the_admin_configures_it_without_showing_its_secret(acme, boss, hook, entry):
    hook.script.append(Reply(401, f"Unknown: {KEY}".encode()))
    refused = submit(boss, Connection, **entry, page_size="101")
    assert errors(refused) == {"page_size": "Input should be less than or equal to 100."}
    pages = [refused, send(boss, refused, page_size="", notifies="False")]
    pages += [save(boss, shop(acme), press="save_and_test"), boss.get(url(shop(acme)))]
    assert shop(acme).options == {"store": "north", "notifies": False}
    assert (hook.requests[0].path, hook.requests[0].headers["X-Key"]) == ("/north/20", KEY)
    audited = [event.text.content for event in rows(acme, AuditEvent, object_type="connection")]
    assert KEY not in "".join(page.text for page in pages) + str(audited) + str(vars(shop(acme)))
    assert KEY not in repr(ShopSettings.of(shop(acme)))
    assert 'name="store"' not in boss.get(url(one(acme, Connection, name="payouts"))).text


def test_saving_the_form_untouched_changes_nothing_that_the_file_set(acme, boss, entry):
    entry |= {"page_size": 0, "notifies": False, "region": "us", "scopes": "orders"}
    assert apply(acme, entry) == ["created connection shop"]
    events = len(rows(acme, AuditEvent))
    save(boss, shop(acme))
    assert (apply(acme, entry), acme.report.kept, len(rows(acme, AuditEvent))) == ([], [], events)
    assert shop(acme).credentials == {"shop_key": KEY}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"store": None}, "store: This field is required."),
        ({"shop_key": None}, "shop_key: This field is required."),
        ({"shop_key": 123}, "shop_key: Put it in quotes"),
        ({"page_size": 101}, "page_size: Input should be less than or equal to 100."),
        ({"stoer": "south"}, "stoer: There is no such field."),
        ({"login_url": "https://me:password@example.com"}, "login_url: Leave the password out"),
        ({"type": "mcp"}, "store: A connection of this type does not use it."),
    ],
)
def test_the_file_is_refused_by_key(acme, entry, changes, message):
    with pytest.raises(FileError, match=f"connections: shop: {message}"):
        apply(acme, entry, **changes)


@pytest.mark.parametrize("has_baseline", [True, False])
def test_apply_merges_each_setting_with_the_admins_changes(acme, boss, entry, has_baseline):
    apply(acme, entry)
    save(boss, shop(acme), page_size="50")
    assert last_event(acme)[1]["changes"] == {"page_size": [None, 50]}
    if not has_baseline:
        with acme.scope():
            AppliedFile.objects.all().delete()
    apply(acme, entry, store="south")
    assert shop(acme).options == {"store": "south", "page_size": 50}
    with pytest.raises(FileError, match="page_size: The admin has 50, and the file 60"):
        apply(acme, entry, store="south", page_size=60)


def test_a_stale_form_is_refused(acme, boss, entry):
    apply(acme, entry, page_size=50)
    opened = boss.get(url(shop(acme)))
    apply(acme, entry)
    assert "changed since you opened it" in send(boss, opened, store="south").text
    assert shop(acme).options == {"store": "north"}


@pytest.mark.parametrize("address", ["url", "login_url"])
def test_the_secret_follows_to_no_new_address(acme, boss, hook, entry, address):
    apply(acme, entry)
    moved = {address: f"{hook.url}/elsewhere?code=a-key-in-the-address"}
    assert "Enter this again" in errors(submit(boss, shop(acme), **moved))["shop_key"]
    save(boss, shop(acme), **moved, shop_key=KEY)
    assert "a-key-in-the-address" not in str(last_event(acme))
    with pytest.raises(FileError, match=f"{address}: The admin has"):
        apply(acme, entry, shop_key=NEW_KEY)


def test_only_options_that_are_set_join_the_target_digest():
    def target(**options):
        connection = Connection(pk=1, type="shop", url="https://shop.example", options=options)
        return Kind(name="refund", connection=connection, tool="pay").target_digest

    assert target() == digest([1, "shop", "https://shop.example", "pay", None, {}])
    assert len({target(), target(store="north"), target(store="south")}) == 3


def test_two_connectors_cannot_mean_two_things_by_one_name(monkeypatch):
    class PlainToken(Settings):
        token: str = ""

    monkeypatch.setattr(ShopConnector, "settings", PlainToken)
    with pytest.raises(TypeError, match="declare token differently"):
        all_settings()
