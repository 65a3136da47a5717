"""A tenant's schema means what JSON Schema says."""

from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection

from approvals.models import Kind
from tests.support.documents import key_of

PROPERTIES = {
    "name": {"type": "string", "pattern": r"^[\p{L} ]+$"},
    "rate": {"type": "number", "multipleOf": 0.01},
    "code": {"type": "string", "pattern": r"^\d+$"},
}


@pytest.fixture
def shop(new_company):
    kind = {"name": "note", "connection": "payouts", "line": "Note {name}", "schema": {"properties": PROPERTIES}}
    return new_company("shop", kinds=[kind], agents=[{"name": "bot", "key": key_of("shop"), "kinds": ["note"]}])


def status(shop, **payload):
    body = {"kind": "note", "payload": payload}
    return shop.api().post("/api/v1/proposals", body, content_type="application/json").status_code


def test_multiples_are_decimal_and_patterns_are_ecmas(shop):
    assert [status(shop, rate=rate) for rate in (19.99, 0.07, 1070468.14, 19.991)] == [201, 201, 201, 422]
    assert [status(shop, name=name) for name in ("Kék Duna", "K2")] == [201, 422]
    assert [status(shop, code=code) for code in ("12", "12\n", "١٢")] == [201, 422, 422]


def test_a_stored_pattern_in_pythons_spelling_is_migrated(shop):
    stored = {"properties": PROPERTIES | {"code": {"pattern": r"\A[{,]\\Z\d{,2}\Z"}}}
    Kind.of_all_tenants().filter(name="note").update(schema=stored)
    editor = type("Editor", (), {"connection": connection})
    import_module("agents.migrations.0005_ecma_patterns")._respell(apps, editor)
    shop.reconfigure(kinds=[], rules=[{"name": "Any", "warn": "Look."}])
    assert [status(shop, code=code) for code in (r",\Z12", r",\Z123")] == [201, 422]
