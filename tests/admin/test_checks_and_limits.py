import pytest

from approvals.models import Check, Kind
from tenants.models import Connection, Member, StandIn
from tests.admin.pages import errors, one, rows, save, submit, url
from tests.pages.reading import ids_in


@pytest.fixture
def check(acme, hook):
    """What an admin would type for a sound check."""
    billing = {"name": "billing", "type": "mcp", "url": f"{hook.url}/mcp", "read_tools": ["get_order"]}
    acme.reconfigure(connections=[*acme.document["connections"], billing])
    return {
        "kind": one(acme, Kind, name="refund").pk,
        "connection": one(acme, Connection, name="billing").pk,
        "tool": "get_order",
        "arguments": "id: payload.order_id",
        "holds": "amount <= double(facts.refundable)",
    }


def test_a_check_is_saved_and_its_form_shows_every_line(acme, boss, check):
    save(boss, Check, **check, show="a\nb\nc\nd\ne")
    saved = one(acme, Check)
    assert (saved.arguments, saved.show) == ({"id": "payload.order_id"}, list("abcde"))
    assert 'rows="6"' in str(boss.get(url(saved)).context["adminform"].form["show"])


@pytest.mark.parametrize(
    ("field", "typed"),
    [
        ("tool", "refund_order"),
        ("arguments", "id: payload.no_such_field"),
        ("holds", "amount <="),
        ("holds", "fact.paid"),
        ("holds", "payload.ordr == facts.id"),
        ("customer_name", "name"),
    ],
)
def test_a_mistake_in_a_check_is_reported_beside_its_field(acme, boss, check, field, typed):
    assert list(errors(submit(boss, Check, **check | {field: typed}))) == [field]
    assert rows(acme, Check) == []


def test_a_limit_is_listed_and_keeps_larger_amounts_out_of_that_persons_queue(acme, boss):
    assert "€100.00" in save(boss, one(acme, Member, name="Lead"), limits="eur: 100").text
    proposal = acme.submit()
    assert (ids_in(acme.page()), ids_in(acme.page(who="colleague"))) == ([], [proposal["id"]])


@pytest.mark.parametrize("limits", ["EUR 5", "EURO: 5", "EUR: -5", "EUR: 1,000", "EUR: 5\neur: 6"])
def test_a_limit_that_is_not_plain_is_refused(acme, boss, limits):
    assert list(errors(submit(boss, one(acme, Member, name="Lead"), limits=limits))) == ["limits"]


def test_an_admin_names_a_stand_in_who_starts_at_once(acme, boss):
    lead, colleague = (one(acme, Member, name=name).pk for name in ("Lead", "Colleague"))
    typed = {"absent": lead, "ends_at_0": "2099-01-01", "ends_at_1": "00:00"}
    assert list(errors(submit(boss, StandIn, **typed, deputy=lead))) == ["deputy"]
    save(boss, StandIn, **typed, deputy=colleague)
    assert one(acme, StandIn).is_in_force


@pytest.mark.parametrize(("typed", "seconds", "shown"), [("90min", 5400, "90 min"), ("7200", 7200, "2 h")])
def test_a_deadline_is_typed_and_shown_with_its_unit(acme, boss, typed, seconds, shown):
    save(boss, one(acme, Kind, name="refund"), due_in=typed)
    kind = one(acme, Kind, name="refund")
    assert (kind.due_in, kind.expires_in) == (seconds, 3 * 24 * 3600)
    assert f'value="{shown}"' in boss.get(url(kind)).text
    assert "a unit" in errors(submit(boss, kind, due_in="soon"))["due_in"]
