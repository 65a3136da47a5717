import pytest

from approvals.kinds import BUILT_IN
from mehet.tenantfile.reading import FileError
from tests.admin.pages import Inputs
from tests.approvals.support import decided
from tests.support.documents import complaint_closure, key_of, refund, webhook

VOUCHER = {
    "name": "voucher",
    "connection": "mail",
    "schema": {
        "type": "object",
        "required": ["to", "code"],
        "properties": {
            "to": {"type": ["string", "integer"]},
            "code": {"type": "string"},
            "worth": {"type": "number", "maximum": 500},
            "in": {"type": "string"},
            "channel": {"enum": ["mail", "sms"]},
            "copies": {"type": "integer"},
            "tags": {"type": "array", "items": {"type": "string"}},
            "batch": {"type": "string", "readOnly": True},
        },
    },
    "line": "Send voucher {code} worth {worth} to {to}",
    "fields": {"subject": "code", "customer": "to", "amount": "worth", "currency": "in"},
}
ITEM_RETURN = {
    "name": "item_return",
    "extends": "refund",
    "connection": "payouts",
    "schema": {"required": ["item_ids"], "properties": {"item_ids": {"type": "array", "items": {"type": "string"}}}},
    "line": "Refund {amount} for items {item_ids} of order {order_id}",
}


@pytest.fixture
def build(new_company, hook):
    def build(*kinds, **sections):
        connections = [webhook("payouts", f"{hook.url}/payouts"), webhook("mail", f"{hook.url}/mail")]
        kinds = [{"name": "refund", "connection": "payouts"}, *kinds]
        return new_company(connections=connections, kinds=kinds, **sections)

    return build


@pytest.fixture
def shop(build):
    return build(VOUCHER, ITEM_RETURN)


def voucher(**fields):
    return {"kind": "voucher", "payload": {"to": "C-1", "code": "SORRY", "worth": 10.5, "in": "eur"} | fields}


def item_return(**fields):
    return {
        "kind": "item_return",
        "payload": refund("20", order_id="A-1")["payload"] | {"item_ids": ["7", "9"]} | fields,
    }


def needs_review(company, proposal):
    return company.page(f"proposals/{proposal['id']}/").context["card"].needs_review


def test_an_own_kind_is_validated_worded_and_carried_out(shop, hook):
    done = shop.carry_out(voucher(to=1042, channel=None))
    assert (done["state"], done["line"]) == ("executed", "Send voucher SORRY worth €10.50 to 1042")
    assert hook.requests[0].json["data"]["payload"] == {"to": 1042, "code": "SORRY", "worth": "10.50", "in": "EUR"}
    row = shop.row(done)
    assert (row.subject, row.customer, row.amount_minor, row.currency) == ("SORRY", "1042", 1050, "EUR")


@pytest.mark.parametrize(
    ("body", "path"),
    [
        (voucher(code=5), "code"),
        (voucher(code=" "), "code"),
        (voucher(code=None), "code"),
        (voucher(cod="X"), "cod"),
        (voucher(worth=10.555), "worth"),
        (voucher(worth="500.01"), "worth"),
        (voucher(**{"in": None}), "in"),
        (voucher(tags=["a", 1]), "tags.1"),
        ({"kind": "voucher", "payload": {"code": "X"}}, "to"),
        (item_return(item_ids=None), "item_ids"),
        (item_return(items=[]), "items"),
        (item_return(amount="0"), "amount"),
    ],
)
def test_a_bad_payload_is_refused_by_name(shop, body, path):
    response = shop.post(body)
    assert (response.status_code, [error["path"] for error in response.json()["errors"]]) == (422, [f"payload.{path}"])


def test_a_value_is_never_read_as_a_template(shop):
    assert shop.submit(voucher(code="{to}{0.__class__}"))["line"].startswith("Send voucher {to}{0.__class__} worth")


@pytest.mark.parametrize(
    ("body", "review"),
    [
        (voucher(), False),
        (voucher(copies=500), True),
        (item_return(customer_id="C-1"), False),
        (item_return(payment_id="P-1"), True),
        (item_return(item_ids=["123456789"] * 20), True),
    ],
)
def test_a_term_that_the_line_does_not_show_needs_a_review(shop, body, review):
    assert needs_review(shop, shop.submit(body)) == review


def test_an_extension_names_the_customer_even_if_its_template_does_not(shop):
    line = shop.submit(item_return(customer_id="C-1", customer_name="Heron"))["line"]
    assert line == "Refund €20.00 for items 7, 9 of order A-1, for Heron (C-1): Arrived damaged"


def test_without_a_template_an_extension_adds_its_fields_to_the_built_in_line(build):
    company = build(ITEM_RETURN | {"line": ""})
    assert company.submit(item_return())["line"] == "Refund €20.00 for order A-1, item ids 7, 9: Arrived damaged"


def test_a_template_cannot_hide_the_reply(build):
    quick = {"name": "quick", "extends": "complaint_closure", "connection": "payouts", "line": "Close {complaint_id}"}
    company = build(quick)
    assert needs_review(company, company.submit(complaint_closure(reply="Goodbye") | {"kind": "quick"}))


def test_an_extension_shares_rules_totals_and_duplicates(build):
    rule = {"name": "Large", "kind": "refund", "when": "subject_total > 100", "require": {"approvals": 2}}
    company = build(ITEM_RETURN, rules=[rule])
    assert company.submit(refund("90", order_id="A-1"))["approvals_needed"] == 1
    second = company.submit(item_return())
    assert (second["approvals_needed"], [flag["code"] for flag in second["flags"]]) == (2, ["duplicate"])


def test_the_edit_form_follows_the_schema(shop):
    proposal = shop.submit(voucher())
    inputs = shop.page(f"proposals/{proposal['id']}/?form=edit").context["card"].panel.inputs
    assert {each.term.name: (each.term.control, each.term.choices) for each in inputs} == {
        "worth": ("amount", ()),
        "channel": ("text", ("mail", "sms")),
        "copies": ("json", ()),
        "tags": ("list", ()),
    }
    edited = decided(shop, "edit", proposal, worth="8", channel="sms", copies="2", tags="a\r\nb")
    assert edited["payload"] == proposal["payload"] | {
        "worth": "8.00",
        "channel": "sms",
        "copies": 2,
        "tags": ["a", "b"],
    }
    assert shop.row(edited).amount_minor == 800


@pytest.mark.parametrize(
    "typed", [{"code": "X"}, {"to": "X"}, {"in": "USD"}, {"batch": "X"}, {"worth": "501"}, {"copies": "1.5"}]
)
def test_an_edit_keeps_to_the_schema_and_off_the_keys(shop, typed):
    assert shop.decide("edit", shop.submit(voucher()), **typed).status_code == 422


def test_agents_get_each_kinds_whole_schema(shop):
    schemas = {kind["name"]: kind["schema"] for kind in shop.api().get("/api/v1/kinds").json()["items"]}
    assert schemas["voucher"] == VOUCHER["schema"] | {"additionalProperties": False}
    assert schemas["item_return"]["required"] == ["order_id", "currency", "amount", "reason", "item_ids"]
    assert {"item_ids", "payment_id"} <= schemas["item_return"]["properties"].keys()


def test_a_waiting_proposal_outlives_a_change_of_its_schema(shop):
    proposal = shop.submit(voucher())
    schema = {"properties": VOUCHER["schema"]["properties"] | {"note": {"type": "string"}}, "required": ["note"]}
    shop.reconfigure(kinds=[VOUCHER | {"schema": schema, "line": "Send {code}: {note}"}], agents=[])
    assert shop.get(proposal)["line"] == "Send SORRY: —, for customer C-1"
    assert shop.work(shop.approve(shop.get(proposal)))["state"] == "executed"


def test_key_fields_cannot_change_under_existing_proposals(shop):
    shop.submit(voucher())
    with pytest.raises(FileError, match="kinds: voucher: fields: It cannot change"):
        shop.reconfigure(kinds=[VOUCHER | {"fields": {"subject": "to"}}])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"line": "Send {cod}"}, "line: The payload has no field cod"),
        ({"line": "{code.__class__}"}, "line: The payload has no field"),
        ({"line": ""}, "needs a schema and a line"),
        ({"schema": {"properties": {"code": {"type": "text"}}}}, "schema: properties.code.type"),
        ({"schema": {"type": "array"}}, "schema: A payload is an object"),
        ({"schema": VOUCHER["schema"] | {"required": ["when"]}}, "when is required"),
        ({"fields": {"subjekt": "code"}}, "fields: subjekt is not one of"),
        ({"fields": {"amount": "worth"}}, "fields: Give amount and currency together"),
        ({"extends": "voucher"}, "extends: "),
        ({"name": "contract_change"}, "A built-in kind cannot be altered"),
    ],
)
def test_a_faulty_definition_is_refused_by_name(build, change, cause):
    with pytest.raises(FileError, match=cause):
        build(VOUCHER | change)


def test_a_schema_is_never_fetched(build, hook):
    schema = {"properties": {"code": {"$ref": f"{hook.url}/schema.json"}}}
    with pytest.raises(FileError, match="cannot be followed"):
        build(VOUCHER | {"schema": schema, "line": "{code}", "fields": {}})
    assert hook.requests == []


def test_a_payload_that_cel_cannot_hold_breaks_the_rules_that_read_it(build):
    company = build(
        VOUCHER, rules=[{"name": "Few", "kind": "voucher", "when": "payload.copies < 3", "auto_approve": True}]
    )
    proposal = company.submit(voucher(copies=10**400))
    assert (proposal["state"], [flag["code"] for flag in proposal["flags"]]) == ("pending", ["rule_error"])


@pytest.fixture
def releases(new_company):
    """Its kind has no subject, and a field that is named like one of the decision's."""
    schema = {"type": "object", "required": ["version"], "properties": {"version": {"type": "string"}}}
    kind = {"name": "release", "connection": "payouts", "schema": schema, "line": "Release {version}"}
    return new_company("ops", kinds=[kind], agents=[{"name": "bot", "key": key_of("ops"), "kinds": ["release"]}])


def edit_in_the_form(company, proposal, text):
    form = Inputs(company.page(f"proposals/{proposal['id']}/?form=edit")).values
    [name] = [name for name, value in form.items() if value == proposal["payload"]["version"]]
    return decided(company, "edit", proposal, **{name: text})


def test_a_field_named_version_can_be_edited(releases):
    proposal = releases.submit({"kind": "release", "payload": {"version": "1.4.2"}})
    assert edit_in_the_form(releases, proposal, "1.4.3")["payload"] == {"version": "1.4.3"}


def test_either_payload_of_an_edited_proposal_without_a_subject_is_a_repeat(releases):
    proposal = releases.submit({"kind": "release", "payload": {"version": "1.4.2"}})
    edit_in_the_form(releases, proposal, "1.4.3")
    for version in ("1.4.2", "1.4.3"):
        assert releases.post({"kind": "release", "payload": {"version": version}}).json()["id"] == proposal["id"]


def test_money_that_an_extension_adds_is_money(build):
    properties = {"amount": {"type": "string"}, "currency": {"type": "string"}}
    goodwill = {
        "name": "goodwill",
        "extends": "complaint_closure",
        "connection": "payouts",
        "schema": {"properties": properties},
    }
    shop = build(goodwill)

    def post(**money):
        return shop.post(complaint_closure(**money) | {"kind": "goodwill"})

    assert shop.row(post(amount="10.5", currency="eur").json()).amount_minor == 1050
    assert [shop.row(post(**money).json()).amount_minor for money in ({}, {"currency": "EUR"})] == [None, None]
    wrong = [{"amount": amount, "currency": "EUR"} for amount in ("-5", "10.999")] + [{"amount": "5"}]
    assert [post(**money).status_code for money in wrong] == [422] * 3


def test_one_field_cannot_be_both_the_amount_and_the_currency(build):
    with pytest.raises(FileError, match="fields: worth cannot be two things"):
        build(VOUCHER | {"fields": {"amount": "worth", "currency": "worth"}})


def test_a_later_built_in_kind_does_not_take_over_a_tenants_own(shop, monkeypatch):
    monkeypatch.setitem(BUILT_IN, "voucher", BUILT_IN["refund"])
    assert shop.reconfigure() == []
    assert shop.submit({"kind": "voucher", "payload": {"to": "C", "code": "V"}})["line"].startswith("Send voucher V")
