"""Deciding several proposals together, through the pages."""

import html
import re
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tenants.models import AuditEvent
from tests.admin.pages import rows
from tests.pages.reading import caught_up, ids_in, link_in, words_in
from tests.support.documents import complaint_closure, contract_change, member, refund

SMALL = {"name": "Small", "when": "amount <= 25", "batch": True}


@pytest.fixture
def shop(new_company):
    members = [
        member("lead"),
        member("colleague"),
        member("junior", limits={"EUR": "10"}),
        member("auditor", ["auditor"]),
    ]
    return new_company("shop", undo_seconds=60, rules=[SMALL], members=members)


def fields(*proposals):
    return [f"{proposal['id']}:{proposal['version']}" for proposal in proposals]


def post(company, action, proposals, who="lead", **more):
    return company.browser(who).post(f"/t/{company.slug}/{action}-many", {"proposal": fields(*proposals), **more})


def review(company, proposals, who="lead", **more):
    return company.page("batch/", who, data={"proposal": fields(*proposals), **more})


def offered(response):
    return list(dict.fromkeys(re.findall(r'type="hidden" name="proposal" value="([^"]+)"', response.text)))


def states(company, proposals):
    return [company.get(proposal)["state"] for proposal in proposals]


def batch_of(company, proposal):
    return company.get(proposal)["decisions"][-1]["batch"]


def undo_all(company, batch, who="lead"):
    return company.browser(who).post(f"/t/{company.slug}/batches/{batch}/undo")


def test_each_approval_of_a_batch_is_a_decision_of_its_own_and_names_the_batch(shop):
    small, alone = [shop.submit(refund(amount)) for amount in ("9.50", "25")], shop.approve(shop.submit(refund("1")))
    assert post(shop, "approve", small).url == "/t/shop/"
    batch = batch_of(shop, small[0])
    decisions = [decision for proposal in small for decision in shop.get(proposal)["decisions"]]
    assert [(each["by"], each["batch"]) for each in decisions] == [("lead@example.com", batch)] * 2
    assert alone["decisions"][0]["batch"] is None
    events = [event for event in rows(shop, AuditEvent) if event.data.get("batch") == batch]
    assert {(event.action, event.object_id) for event in events} == {("proposal.approved", p["id"]) for p in small}
    assert [shop.work(proposal, skip_wait=True)["state"] for proposal in small] == ["executed"] * 2
    page = shop.browser("auditor").get(link_in(shop.page(f"proposals/{small[0]['id']}/", "auditor"), "in a batch"))
    assert "Lead approved 2 proposals, worth €34.50." in words_in(page)
    assert "Undo all" not in page.text


def large(shop):
    return shop.submit(refund("25.01", order_id="A-1"))


def with_a_warning(shop):
    shop.submit(refund("3", order_id="A-1"))
    return shop.submit(refund("4", order_id="A-1"))


def with_hidden_terms(shop):
    return shop.submit(complaint_closure(complaint_id="A-1", reply="We are sorry."))


def changed(shop):
    proposal = shop.submit(refund("4", order_id="A-1"))
    shop.decide("undo", shop.approve(proposal, "colleague"), "colleague")
    return proposal


def above_the_limit(shop):
    return shop.submit(refund("20", order_id="A-1"))


@pytest.mark.parametrize(
    ("build", "why"),
    [
        (large, "No rule allows approving it in a batch."),
        (with_a_warning, "It has a warning"),
        (with_hidden_terms, "Its line does not show all its terms"),
        (changed, "The proposal has changed since you saw it."),
        (above_the_limit, "This is above your limit of €10.00."),
    ],
)
def test_what_a_batch_may_not_take_is_left_out_and_named(shop, build, why):
    who = "junior" if build is above_the_limit else "lead"
    odd, small = build(shop), shop.submit(refund("5"))
    before = review(shop, [odd, small], who)
    assert offered(before) == fields(small)
    for page in (before, post(shop, "approve", [odd, small], who)):
        assert re.search(rf"Left out: 1 [^.]*(\.\d\d)?[^.]*A-1[^.]*?{re.escape(why)}", words_in(page)), words_in(page)
    assert states(shop, [odd, small]) == ["pending", "approved"]


def test_the_rule_is_evaluated_at_the_decision_and_not_taken_from_the_card(shop):
    proposal = shop.submit(refund("5"))
    shop.reconfigure(rules=[SMALL | {"when": "amount <= 1"}])
    answer = post(shop, "approve", [proposal])
    assert (answer.status_code, "Nothing was decided." in answer.text) == (409, True)
    assert states(shop, [proposal]) == ["pending"]


def test_a_batch_gives_one_approval_where_two_are_needed(shop):
    shop.reconfigure(rules=[SMALL, {"name": "Two", "require": {"approvals": 2}}])
    proposal = shop.submit(refund("5"))
    assert "0 of 2 approvals" in words_in(review(shop, [proposal]))
    post(shop, "approve", [proposal])
    assert states(shop, [proposal]) == ["pending"]
    post(shop, "approve", [proposal], "colleague")
    assert states(shop, [proposal]) == ["approved"]


def test_the_review_shows_every_line_and_the_total_by_currency_and_decides_nothing(shop):
    chosen = [shop.submit(refund(*terms, currency=code)) for *terms, code in [("5", "EUR"), ("7", "EUR"), ("9", "GBP")]]
    chosen.append(shop.submit(contract_change(customer_name="<b>Bold</b>")))
    page = review(shop, chosen)
    assert all(proposal["line"].partition(":")[0] in words_in(page) for proposal in chosen)
    assert "Approve 4 · €12.00 + £9.00" in words_in(page)
    assert "<b>Bold" not in page.text
    assert offered(shop.page("batch/" + link_in(page, "Leave out").rpartition("/")[2])) == fields(*chosen[1:])
    assert shop.page("approve-many", data={"proposal": fields(*chosen)}).status_code == 405
    assert [shop.get(proposal) for proposal in chosen] == chosen


def test_the_queue_offers_what_its_filters_select_and_the_member_may_approve(shop):
    five, _large, _over_limit, two, _other = (
        *(shop.submit(refund(amount)) for amount in ("5", "99", "20", "2")),
        shop.submit(refund("3"), agent="other-bot"),
    )
    assert "Review 2 as a batch" in words_in(shop.page("?agent=bot", "junior"))
    page = shop.page("batch/", "junior", data={"allowed": "", "back": "agent=bot&sort=smallest"})
    assert offered(page) == fields(two, five)
    back = html.unescape(re.search(r'name="back" value="([^"]*)"', page.text)[1])
    assert post(shop, "approve", [two, five], "junior", back=back).url == "/t/shop/?agent=bot&sort=smallest"


def test_without_a_rule_nothing_is_offered_but_several_can_be_rejected(acme):
    chosen = [acme.submit(refund("5", order_id="A-1")), acme.submit(refund("500", order_id="A-1"))]
    assert "as a batch" not in acme.page().text.partition("<dialog")[0]
    assert offered(review(acme, chosen)) == []
    assert offered(review(acme, chosen, verdict="reject")) == fields(*chosen)
    unexplained = post(acme, "reject", chosen, reason=" ")
    assert (unexplained.status_code, offered(unexplained)) == (422, fields(*chosen))
    assert "Pick or type a reason" in unexplained.text
    assert post(acme, "reject", chosen, reason="Out of policy").status_code == 302
    decisions = [acme.get(proposal)["decisions"][0] for proposal in chosen]
    assert {(each["verdict"], each["reason"], each["batch"]) for each in decisions} == {
        ("reject", "Out of policy", batch_of(acme, chosen[0]))
    }
    assert "Lead rejected 2 proposals, worth €505.00." in words_in(acme.page())


def test_one_undo_takes_the_whole_batch_back(shop):
    small, alone = [shop.submit(refund(amount)) for amount in ("1", "2", "3")], shop.approve(shop.submit())
    post(shop, "approve", small)
    queue, batch = shop.page(), batch_of(shop, small[0])
    assert (ids_in(queue), f"/batches/{batch}/undo" in queue.text) == ([alone["id"]], True)
    assert len({shop.row(proposal).run_at for proposal in small}) == 1
    assert undo_all(shop, batch, "colleague").status_code == 404
    assert [undo_all(shop, batch).status_code for _ in range(2)] == [302, 302]
    assert states(shop, [*small, alone]) == ["pending"] * 3 + ["approved"]
    assert "No approval of this batch stands any longer." in caught_up(shop).text


def test_an_undo_names_what_has_been_sent_and_spares_a_later_approval(shop):
    sent, again, waiting = chosen = [shop.submit(refund("5", order_id=f"A-{number}")) for number in range(3)]
    post(shop, "approve", chosen)
    batch = batch_of(shop, sent)
    shop.work(sent, skip_wait=True)
    shop.decide("undo", again, "colleague")
    shop.approve(shop.get(again), "colleague")
    answer = undo_all(shop, batch)
    assert answer.status_code == 409
    assert "Could not be undone: 1 Refund €5.00 for order A-0 It is too late" in words_in(answer)
    assert states(shop, [sent, again, waiting]) == ["executed", "approved", "pending"]


def test_a_batch_does_not_bring_a_scheduled_action_forward(shop):
    day = 'timestamp(payload.effective_date + "T00:00:00Z")'
    shop.reconfigure(
        kinds=[kind | {"not_before": day} if "contract" in kind["name"] else kind for kind in shop.document["kinds"]]
    )
    later = shop.submit(contract_change())
    post(shop, "approve", [later])
    assert shop.row(later).run_at > timezone.now() + timedelta(days=1)
    assert ids_in(shop.page("?show=scheduled")) == [later["id"]]


def test_a_form_that_is_sent_twice_makes_one_batch(shop):
    small = [shop.submit(refund(amount)) for amount in ("1", "2")]
    assert [post(shop, "approve", small).status_code for _ in range(2)] == [302, 302]
    assert [len(shop.get(proposal)["decisions"]) for proposal in small] == [1, 1]
    undo_all(shop, batch_of(shop, small[0]))
    assert post(shop, "approve", small).status_code == 409
    assert states(shop, small) == ["pending"] * 2


@pytest.mark.parametrize("action", ["approve", "reject"])
@pytest.mark.parametrize(
    "more",
    [lambda _id: ["nonsense"], lambda pk: [f"{pk}:2"], lambda _id: [f"{uuid4()}:1" for _ in range(50)]],
    ids=["malformed", "two versions", "too many"],
)
def test_a_bad_selection_decides_nothing(shop, action, more):
    proposal = shop.submit(refund("5"))
    chosen = {"proposal": fields(proposal) + more(proposal["id"]), "reason": "No"}
    assert shop.browser().post(f"/t/shop/{action}-many", chosen).status_code == 422
    assert shop.page("batch/", data=chosen).status_code == 422
    assert shop.get(proposal) == proposal


def test_a_batch_reaches_no_other_tenant_and_no_auditor_makes_one(shop, new_company):
    other = new_company(rules=[SMALL])
    theirs, ours = other.submit(refund("5", order_id="SECRET-1")), shop.submit(refund("5"))
    for page in (review(shop, [theirs]), post(shop, "approve", [theirs])):
        assert ("There is no such proposal." in page.text, "SECRET-1" in page.text) == (True, False)
    assert post(shop, "approve", [ours], "auditor").status_code == 403
    assert (other.get(theirs), shop.get(ours)) == (theirs, ours)
    post(other, "approve", [theirs])
    assert shop.page(f"batches/{batch_of(other, theirs)}/").status_code == 404
    assert undo_all(shop, batch_of(other, theirs)).status_code == 404


def test_the_way_back_stays_in_the_queue(shop):
    assert post(shop, "approve", [shop.submit(refund("5"))], back="//example.com/\r\n").url == "/t/shop/"


def test_the_pages_of_a_batch_take_as_many_statements_however_long_it_is(shop):
    def statements(size):
        chosen = [shop.submit(refund("5")) for _ in range(size)]
        with CaptureQueriesContext(connection) as before:
            review(shop, chosen), shop.page("batch/?allowed"), shop.page("?sort=largest&max=9&q=damaged&warning=no")
        post(shop, "approve", chosen)
        batch = batch_of(shop, chosen[0])
        shop.submit()
        with CaptureQueriesContext(connection) as after:
            shop.page(), shop.page(f"batches/{batch}/")
        return len(after), len(before)

    statements(1)  # It signs in, and fills the caches.
    assert statements(2) == statements(12)
