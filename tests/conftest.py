import gc
import itertools

import pytest
import redis
from django.conf import settings
from django.core.cache import cache
from django.db import connection

from agents.access import rate_limit
from connectors import oauth
from mehet.cli import COLLECT_AFTER
from tenants.audit.triggers import SQLITE_TRIGGERS, TABLE
from tests.support import gateway, migrated, targets
from tests.support.company import Company
from tests.support.documents import tenant_file, unique
from tests.support.fake_mcp import FakeMcp
from tests.support.live import SharedMehet
from tests.support.mailbox import Mailbox
from tests.support.targets import HttpTarget

REDIS = settings.REDIS_URL and redis.Redis.from_url(settings.REDIS_URL)


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings):
    test = connection.settings_dict["TEST"]
    if connection.vendor == "sqlite":
        migrated.copy_sqlite_to(test["NAME"])
    else:
        test["TEMPLATE"] = migrated.postgresql_template()


@pytest.fixture(scope="session")
def django_db_keepdb():
    return connection.vendor == "sqlite"  # Django would delete the copy. It is in a scratch folder.


def pytest_collection_finish():
    gc.set_threshold(COLLECT_AFTER)
    gc.freeze()  # The imported modules are large, and every full collection would walk them again.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "live" in item.fixturenames:
            item.add_marker("live")


def pytest_runtest_setup(item):
    targets.reuses_ports = not item.get_closest_marker("live")


@pytest.fixture(autouse=True)
def _nothing_carried_over():
    cache.clear()
    oauth._tokens.clear()  # Ports come round again, and an earlier fake's token must not be tried on the next.
    rate_limit._used.clear()
    if REDIS and (buckets := REDIS.keys("mehet:rate:*")):
        REDIS.delete(*buckets)


@pytest.fixture
def hook():
    with HttpTarget() as target:
        yield target


@pytest.fixture
def new_company(db, hook):
    if connection.vendor == "postgresql" and connection.in_atomic_block:
        with connection.cursor() as cursor:  # The test's own transaction may idle for long on a busy machine.
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")

    numbers = itertools.count(1)

    def build(slug=None, **sections):
        return Company(tenant_file(slug or f"company-{next(numbers)}", f"{hook.url}/payouts", **sections))

    return build


@pytest.fixture
def acme(new_company):
    return new_company("acme")


@pytest.fixture
def committing(transactional_db):
    """For tests with threads or commit hooks. The audit log's triggers would refuse the flush that follows."""
    yield
    with connection.cursor() as cursor:
        for name in SQLITE_TRIGGERS if connection.vendor == "sqlite" else [f"audit_append_only ON {TABLE}"]:
            cursor.execute(f"DROP TRIGGER {name}")


@pytest.fixture(scope="session")
def live(tmp_path_factory):
    with (
        Mailbox().serving() as mailbox,
        SharedMehet(tmp_path_factory.mktemp("live"), EMAIL_URL=f"smtp://127.0.0.1:{mailbox.port}") as mehet,
    ):
        mehet.mailbox = mailbox
        yield mehet


@pytest.fixture
def mailbox(settings):
    with Mailbox().serving() as box:
        settings.EMAIL_BACKEND, settings.SENDS_MAIL = "django.core.mail.backends.smtp.EmailBackend", True
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", box.port
        yield box


@pytest.fixture
def new_live_tenant(live, hook):
    def build(**sections):
        return live.apply(tenant_file(unique("tenant"), f"{hook.url}/payouts", **sections))

    return build


@pytest.fixture(scope="session")
def _crm_server():
    with FakeMcp().serving() as server:
        yield server


@pytest.fixture
def crm(_crm_server):
    _crm_server.reset()
    yield _crm_server
    _crm_server.released.set()


@pytest.fixture
def new_gate(new_company, crm, hook, monkeypatch):
    """A tenant whose agents reach `crm`. Its tools are looked at afresh for each call."""
    monkeypatch.setattr("agents.gateway.access.MAX_AGE_FOR_A_READ", 0)
    monkeypatch.setattr("agents.gateway.access.MAX_AGE", 0)
    monkeypatch.setattr("agents.gateway.access.LISTING_WAIT", 30)

    def build(slug=None, **of_bot):
        slug = slug or unique("gate")
        return new_company(slug, **gateway.sections(slug, crm.url, f"{hook.url}/payouts", **of_bot))

    return build


@pytest.fixture
def gate(new_gate):
    return new_gate("gate")
