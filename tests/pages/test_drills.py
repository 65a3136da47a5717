import re
from datetime import timedelta
from random import Random

import pytest
from django.apps import apps
from django.db import IntegrityError, transaction
from django.utils import timezone

from approvals.drills import flaws, running
from approvals.drills.inventing import invent
from approvals.models import Drill, Proposal
from approvals.tenant_config import current_config
from formats.messages import Message
from mehet.privacy import erasure
from mehet.privacy.retention import apply_retention
from pages.queue.drill_card import facade_of
from tests.admin.pages import rows
from tests.pages.reading import HTMX, caught_up, ids_in, words_in
from tests.support.documents import complaint_closure, contract_change, refund

ON = {"slug": "shop", "undo_seconds": 0, "drills": {"one_in": 10_000}}
CUSTOMER = {"customer_id": "C-7741", "customer_name": "Zsófia Example"}


class LoadedDice(Random):
    """Every decision brings a drill."""

    def randrange(self, start, *rest):
        return super().randrange(start, *rest) if rest else 0


@pytest.fixture
def shop(new_company, monkeypatch):
    monkeypatch.setattr(running, "DICE", LoadedDice(1))
    return new_company("shop", tenant=ON)


def drill_for(company, who="lead"):
    """Approves a refund, lets another arrive, and opens the queue. It gives the drill as the API gives a proposal."""
    number = 100 + len(rows(company, Proposal))  # The same customer again would get a warning, and be no model.
    company.approve(company.submit(refund(customer_id=f"C-{number}", customer_name="Real Person")), who)
    company.submit(refund(customer_id=f"D-{number}", customer_name="Other Person"))
    company.page(who=who)
    drill = rows(company, Drill, member__handle=f"{who}@example.com", result="")[0]
    return {"id": str(drill.pk), "version": 1}


def results(company):
    return [each.result for each in rows(company, Drill) if each.placed_at]


def everything_but_drills():
    models = [each for each in apps.get_models() if each is not Drill and each._meta.app_label != "sessions"]
    return {model: list(model._base_manager.order_by("pk").values_list()) for model in models}


def invented(company, times):
    with company.scope():
        config = current_config(company.tenant.pk)
        lead = next(each for each in config.members.values() if each.name == "Lead")
        return [invent(lead, config, Random(seed)) for seed in range(times)]


def test_a_drill_cannot_reach_a_target(shop, hook, django_capture_on_commit_callbacks):
    drill = drill_for(shop)
    before = everything_but_drills()
    with django_capture_on_commit_callbacks() as tasks_and_pushes:
        shop.browser().post("/t/shop/approve-many", {"proposal": f"{drill['id']}:1"})
        assert results(shop) == [""]
        for action in ("approve", "edit", "undo", "retry", "resolve"):
            assert shop.decide(action, drill, outcome="executed").status_code == 302
    assert (results(shop), tasks_and_pushes, everything_but_drills()) == (["missed"], [], before)
    with pytest.raises(Proposal.DoesNotExist):
        shop.work_unseen(drill)
    with shop.scope(), pytest.raises(IntegrityError), transaction.atomic():
        facade_of(Drill.objects.get(), current_config(shop.tenant.pk)).save()
    assert hook.deliveries(drill) == []


def test_it_is_in_no_count_list_export_or_batch_and_only_its_member_has_it(shop):
    drill = drill_for(shop)
    queue = shop.page()
    assert (len(ids_in(queue)), queue.context["total"], queue.context["counts"]["queue"]) == (2, 1, 1)
    assert "Worth €129.90" in words_in(queue)
    assert "Drills are on" in words_in(shop.page(who="colleague"))
    elsewhere = [shop.page("history/"), shop.page("?show=all", "colleague"), shop.api().get("/api/v1/proposals")]
    exported = shop.page("history.csv").getvalue().decode()
    assert [drill["id"] in text for text in [exported, *(each.text for each in elsewhere)]] == [False] * 4
    assert shop.page(f"proposals/{drill['id']}/", "colleague").status_code == 404
    assert shop.decide("approve", drill, "colleague").status_code == 404
    review = shop.page(f"batch/?verdict=reject&proposal={drill['id']}:1").context["review"]
    assert (review.cards, [each.why for each in review.left_out]) == ([], ["This one has to be decided by itself."])


def test_its_row_and_its_panel_have_the_markup_of_a_real_one(shop):
    drill = drill_for(shop)

    def markup(pk, path):
        text = shop.page(f"proposals/{pk}/{path}", headers=HTMX).text
        assert "rill" not in text
        tags = re.findall(r"<[^>]+>", text.replace(pk, "id"))
        return [re.sub(r'(value|aria-label|datetime)="[^"]*"', "", tag) for tag in tags]

    [real] = set(ids_in(shop.page())) - {drill["id"]}
    for path in ("", "?form=reject", "?form=edit"):
        assert markup(drill["id"], path) == markup(real, path)


def test_it_enters_an_open_page_only_beside_a_real_row_and_only_while_the_page_is_in_use(shop):
    first = shop.submit()
    shop.approve(shop.submit())
    shown = [first["id"]]
    assert ids_in(caught_up(shop, shown=shown)) == []
    second = shop.submit()
    assert ids_in(caught_up(shop, shown=shown, headers={"Mehet-Unattended": "true"})) == [second["id"]]
    drill = str(rows(shop, Drill)[0].pk)
    assert ids_in(caught_up(shop, shown=shown)) == [drill, second["id"]]
    assert drill in map(str, caught_up(shop, shown=[*shown, drill, second["id"]]).context["staying"])


def test_it_keeps_to_the_filters_and_goes_when_it_is_old_or_drills_are_off(shop):
    drill = drill_for(shop)["id"]
    shop.submit(refund("5000", currency="JPY"))
    shop.submit(complaint_closure())
    hiding = ["currency=JPY", "min=1000", "kind=complaint_closure", "q=Other"]
    showing = ["show=all", "sort=largest", "currency=EUR&max=500&agent=bot&warning=no"]
    assert [query for query in hiding + showing if drill in ids_in(shop.page(f"?{query}"))] == showing
    shop.reconfigure(tenant={"slug": "shop", "retention_days": 31})
    assert drill not in ids_in(shop.page())
    shop.reconfigure(tenant=ON | {"retention_days": 31})
    with shop.scope():
        Drill.objects.update(placed_at=timezone.now() - timedelta(days=32))
        assert drill not in ids_in(shop.page())
        apply_retention(shop.tenant.pk)
    assert rows(shop, Drill) == []


@pytest.mark.parametrize(
    ("action", "fields", "result", "words"),
    [
        ("approve", {}, "missed", "it got past you"),
        ("reject", {"reason": "Too much"}, "caught", "you caught it"),
        ("edit", {"amount": "9"}, "caught", "you caught it"),
        ("edit", {"reason": "Reworded"}, "missed", "it got past you"),
        ("note", {"reason": "Hm"}, "set_aside", "It counts neither way"),
    ],
)
def test_whoever_decides_it_learns_at_once_what_gave_it_away(shop, monkeypatch, action, fields, result, words):
    monkeypatch.setitem(flaws.FLAWS, "refund", flaws.FLAWS["refund"][:1])
    drill = drill_for(shop)
    said = words_in(shop.browser().get(shop.decide(action, drill, **fields).url))
    assert (results(shop), words in said, "the refund is ten times that" in said) == ([result], True, True)
    assert drill["id"] not in ids_in(shop.page())


def test_a_bad_form_is_refused_as_for_a_real_card_and_reveals_nothing(shop):
    drill = drill_for(shop)
    answers = [shop.decide(action, drill, headers=HTMX, amount="lots") for action in ("reject", "edit", "undo")]
    assert [(each.status_code, "rill" in each.text) for each in answers] == [(422, False), (422, False), (409, False)]
    assert results(shop) == [""]


def test_every_flaw_occurs_and_nothing_of_a_real_customer_does(shop):
    for build in (refund, contract_change, complaint_closure):
        body = build(**CUSTOMER) | {"rationale": "Zsófia rang"}
        shop.approve(shop.submit(body))
    real = [value for each in rows(shop, Proposal) for value in (each.subject, each.customer)]
    drills = invented(shop, 60)
    assert len({each.flaw["lesson"].code for each in drills}) == sum(map(len, flaws.FLAWS.values()))
    for drill in drills:
        assert "Zsófia" not in str(vars(drill))
        assert re.fullmatch(r"C-7\d{3}", drill.payload["customer_id"])
        assert not set(map(str, drill.payload.values())) & set(real)


def test_checked_facts_are_made_up_too_and_only_what_customers_share_is_kept(shop, monkeypatch):
    monkeypatch.setitem(flaws.FLAWS, "refund", flaws.FLAWS["refund"][-1:])
    monkeypatch.setattr("approvals.drills.inventing._is_checked_as_now", lambda proposal, config: True)
    for number in range(3):
        paid = shop.approve(shop.submit(refund("50", customer_id=f"C-{number}00")))
        facts = [["status", "shipped"], ["street", f"{number} Real Road"], ["paid", "€100.00"]]
        text = Message("{left} refundable to {name}", left="€50.00", name=f"Real Name{number}")
        result = {"check": "1", "connection": "billing", "outcome": "passed", "text": text, "facts": facts}
        shop.set(paid, check_results=[result | {"messages": [{"text": "Real"}]}], verified_name=f"Real Name{number}")
    [drill] = invented(shop, 1)
    [result], amount = drill.check_results, float(drill.payload["amount"])
    assert result["text"] == f"€{amount:.2f} refundable to {drill.verified_name}"
    assert result["facts"] == [["status", "shipped"], ["paid", f"€{2 * amount:.2f}"]]
    assert "Real" not in str(vars(drill))


def test_a_rate_is_shown_under_a_name_only_if_the_member_was_told_so(shop):
    def rates(who):
        return [(row.name, row.percent) for row in shop.page("insights/", who).context["drills"]["rows"]]

    shop.decide("approve", drill_for(shop))
    assert (rates("lead"), rates("admin")) == ([("The team", 0), ("You", 0)], [])
    shop.decide("reject", drill_for(shop, "colleague"), "colleague", reason="No")
    assert (rates("lead"), rates("admin")) == ([("You", 0)], [("The team", 50)])
    shop.reconfigure(tenant=ON | {"drills": {"one_in": 50, "show_names": True}})
    assert "Every member can see your results" in shop.page().text
    shop.decide("reject", drill_for(shop), reason="No")
    assert rates("admin") == [("The team", 67), ("Lead", 100)]


def test_an_erasure_takes_a_drill_that_reuses_the_customers_text(shop):
    drill_for(shop)
    Drill.of_all_tenants().update(rationale="Write to zsofia@example.com")
    with shop.scope():
        erasure.erase(shop.tenant, erasure.find("C-1", ["zsofia@example.com"]), by="admin")
    assert rows(shop, Drill) == []
