import pytest
from django.db import IntegrityError, connection, transaction

from tenants import statements
from tenants.models import Tenant

pytestmark = pytest.mark.usefixtures("committing")


def waits_for_the_disk():
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA synchronous" if connection.vendor == "sqlite" else "SHOW synchronous_commit")
        return cursor.fetchone()[0] in (2, "on")


def add(slug):
    statements.insert(Tenant(slug=slug, name=slug))


def stored():
    connection.close()  # What was not committed is lost.
    return list(Tenant.objects.values_list("slug", flat=True))


def test_only_the_unsynced_commit_does_not_wait_for_the_disk():
    with statements.unsynced():
        add("one")
        assert not waits_for_the_disk()
    assert waits_for_the_disk()
    assert stored() == ["one"]


def test_a_failure_takes_back_the_whole_unsynced_transaction():
    def add_twice():
        with statements.unsynced():
            add("one")
            add("one")

    with pytest.raises(IntegrityError):
        add_twice()
    assert waits_for_the_disk()
    add("two")
    assert stored() == ["two"]


def test_an_unsynced_row_is_committed_and_leaves_later_commits_synced():
    tenant = Tenant(slug="one", name="one")
    statements.insert_unsynced(tenant)
    assert waits_for_the_disk()
    assert (stored(), Tenant.objects.get().pk) == (["one"], tenant.pk)


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite's triggers cannot read the setting.")
def test_an_unsynced_row_does_not_wait_for_the_disk():
    with connection.cursor() as cursor:
        cursor.execute("""
            CREATE FUNCTION pg_temp.note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                UPDATE tenants_tenant SET name = current_setting('synchronous_commit'); RETURN NULL;
            END $$;
            CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON tenants_tenant INITIALLY DEFERRED
                FOR EACH ROW EXECUTE FUNCTION pg_temp.note()
        """)
        try:
            statements.insert_unsynced(Tenant(slug="one", name="one"))
        finally:
            cursor.execute("DROP FUNCTION pg_temp.note CASCADE")
    assert Tenant.objects.get().name == "off"


def test_an_unsynced_row_does_not_weaken_a_transaction_around_it():
    with transaction.atomic():
        statements.insert_unsynced(Tenant(slug="one", name="one"))
        assert waits_for_the_disk()
    assert stored() == ["one"]
