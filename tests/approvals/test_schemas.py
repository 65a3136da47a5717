"""A tenant's schema means what JSON Schema says."""

import pytest

from mehet.tenantfile.reading import FileError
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


def test_a_pattern_in_pythons_spelling_works_and_one_that_nobody_can_read_is_refused(shop):
    def use(pattern):
        [kind] = shop.document["kinds"]
        shop.reconfigure(kinds=[kind | {"schema": {"properties": PROPERTIES | {"code": {"pattern": pattern}}}}])

    use(r"\A\d{,2}\Z")
    assert [status(shop, code=code) for code in ("12", "123")] == [201, 422]
    with pytest.raises(FileError, match=r"schema: .*\( is not a regular expression"):
        use("(")
