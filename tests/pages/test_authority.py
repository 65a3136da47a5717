from datetime import timedelta

import pytest
from django.utils import timezone

from tenants.models import Member, StandIn
from tests.admin.pages import one, rows
from tests.pages.reading import ids_in, link_in, words_in
from tests.support.documents import member, refund

LARGE = {"name": "Large", "when": "amount > 1000", "kind": "refund", "require": {"approvals": 2, "team": "finance"}}


@pytest.fixture
def shop(new_company):
    members = [
        member("lead", limits={"EUR": "2000"}),
        member("junior", limits={"EUR": "50"}),
        member("cfo", teams=["finance"]),
        member("admin", ["admin"]),
    ]
    return new_company(members=members, rules=[LARGE])


def panel(shop, proposal, who="lead"):
    return words_in(shop.page(f"proposals/{proposal['id']}/", who))


def name_stand_in(shop, absent, deputy, first=0, last=1):
    days = {"first_day": first, "last_day": last}
    typed = {name: timezone.localdate() + timedelta(days=count) for name, count in days.items()}
    return shop.browser(absent).post(f"/t/{shop.slug}/away/", typed | {"deputy": one(shop, Member, name=deputy).pk})


def test_the_queue_holds_what_one_can_act_on_and_links_to_everyones(shop):
    small, larger = shop.submit(refund("10.00")), shop.submit(refund("60.00"))
    mine = shop.page(who="junior")
    assert ids_in(mine) == [small["id"]]
    assert ids_in(shop.page(link_in(mine, "Everyone’s"), "junior")) == [small["id"], larger["id"]]
    assert "Can approve Cfo or Lead" in panel(shop, larger, "junior")
    assert "/approve" not in shop.page(f"proposals/{larger['id']}/", "junior").text


def test_the_card_and_the_panel_follow_two_approvals(shop):
    proposal = shop.submit(refund("1500.00"))
    assert "0 of 2 approvals" in words_in(shop.page())
    assert "Large: needs 2 different approvers, at least one from finance" in panel(shop, proposal)
    assert panel(shop, proposal).count("Give approval 1 of 2") == 1

    shop.approve(proposal)
    assert "1 of 2 approvals · needs finance" in words_in(shop.page(who="cfo"))
    words = panel(shop, proposal, "cfo")
    assert "Approved by Lead Still needs finance Can approve Cfo" in words
    assert "Reject… Refund €1,500.00" in words


def test_only_admins_get_a_notice_of_what_nobody_can_approve(shop):
    shop.submit()
    assert "Nothing is stuck" in words_in(shop.page("?show=stuck", "admin"))
    assert "nobody can approve" not in words_in(shop.page(who="admin"))
    stuck = shop.submit(refund("5000.00"))
    link = link_in(shop.page(who="admin"), "1 that nobody can approve")
    assert ids_in(shop.browser("admin").get(link)) == [stuck["id"]]
    assert "Too few approvers" in words_in(shop.page(who="cfo"))
    assert "not enough supervisors" in panel(shop, stuck, "admin")
    assert "that nobody can approve" not in words_in(shop.page())


def test_a_duplicate_links_to_the_earlier_proposal(shop):
    first, second = (shop.submit(refund(amount, order_id="A")) for amount in ("1.00", "2.00"))
    assert first["id"] in link_in(shop.page(f"proposals/{second['id']}/"), "See that proposal")


def test_the_panel_names_what_comes_before_and_after(shop):
    first = shop.submit(refund("1.00"))
    second = shop.submit(refund("2.00") | {"after": first["id"]})
    assert "Comes after: Refund €1.00" in panel(shop, second)
    assert "Comes before: Refund €2.00" in panel(shop, first)


def test_a_stand_in_approves_what_is_waiting_in_both_names(shop):
    proposal = shop.submit()
    assert name_stand_in(shop, "lead", "Junior").status_code == 302
    assert "Junior for Lead" in words_in(shop.page("away/", "junior"))
    assert "For Lead" in panel(shop, proposal, "junior")
    shop.approve(proposal, "junior")
    assert "Junior for Lead approved" in panel(shop, proposal)


def test_only_the_two_people_concerned_can_end_a_stand_in(shop):
    name_stand_in(shop, "lead", "Junior")
    address = f"/t/{shop.slug}/away/{one(shop, StandIn).pk}/end"
    assert shop.browser("cfo").post(address).status_code == 404
    assert shop.browser("lead").get(address).status_code == 405
    assert one(shop, StandIn).is_in_force
    shop.browser("lead").post(address)
    assert not one(shop, StandIn).is_in_force
    assert shop.decide("approve", shop.submit(), "junior").status_code == 403


@pytest.mark.parametrize(
    ("deputy", "first", "last"), [("Lead", 0, 1), ("Admin", 0, 1), ("Cfo", 3, 2), ("Cfo", -3, -2), ("Cfo", 0, 400)]
)
def test_a_stand_in_must_be_another_supervisor_for_days_still_to_come(shop, deputy, first, last):
    assert name_stand_in(shop, "lead", deputy, first, last).status_code == 422
    assert rows(shop, StandIn) == []


def test_only_a_supervisor_can_name_a_stand_in(shop):
    assert name_stand_in(shop, "admin", "Lead").status_code == 403


@pytest.mark.parametrize("change", [{"is_active": False}, {"is_supervisor": False, "is_auditor": True}])
@pytest.mark.parametrize(("gone", "reader"), [("Junior", "lead"), ("Lead", "junior")])
def test_a_stand_in_is_not_shown_as_in_force_once_one_of_the_two_cannot_decide(shop, gone, reader, change):
    name_stand_in(shop, "lead", "Junior")
    assert "notice beside ok" in shop.page("away/", reader).text
    with shop.scope():
        Member.objects.filter(name=gone).update(**change)
    page, listed = shop.page("away/", reader), shop.browser("admin").get("/admin/tenants/standin/").text
    assert ("notice beside ok" in page.text, f"{gone} can no longer decide" in page.text) == (False, True)
    assert ("in force" in listed, "Switched off" in listed) == (False, True)
