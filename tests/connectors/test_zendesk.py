import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from connectors import oauth
from connectors.base import Call
from connectors.outcomes import Blocked, Done
from infra import event_loops
from tenants.models import Connection
from tests.admin.pages import one
from tests.approvals.support import ago, decided, messages
from tests.support.documents import complaint_closure
from tests.support.fake_zendesk import AGENT, COPIED, CUSTOMER, TICKET, FakeZendesk
from tests.support.targets import DROP, Reply

REPLY = "A new atlas is on its way."
TOO_MANY = Reply(429, {"error": "TooManyRequests"}, {"Retry-After": "600"})


@pytest.fixture
def zendesk():
    with FakeZendesk() as fake:
        yield fake


@pytest.fixture
def desk(new_company, zendesk):
    connection = {"name": "helpdesk", "type": "zendesk", "url": zendesk.url, **zendesk.client}
    return new_company(connections=[connection], kinds=[{"name": "complaint_closure", "connection": "helpdesk"}])


def checked(company, reply=REPLY, ticket=str(TICKET)):
    """Proposed an hour ago, which leaves room to date a comment between the proposal and the approval."""
    proposal = company.submit(complaint_closure(complaint_id=ticket, **{"reply": reply} if reply else {}))
    company.set(proposal, created_at=ago(hours=1))
    return company.check(proposal)


def attempted(company, **terms):
    return company.work(company.approve(checked(company, **terms)))


def helpdesk(company):
    return one(company, Connection, name="helpdesk").connector


def read(company, **arguments):
    return helpdesk(company).read(Call(tool="get_ticket", arguments={"id": TICKET} | arguments))


def lost_reply(execute):
    execute()
    return DROP


def test_the_status_and_the_reply_go_in_one_safe_update(desk, zendesk):
    stamp, proposal = zendesk.ticket["updated_at"], checked(desk)
    page = desk.page(f"proposals/{proposal['id']}/").text
    assert [text for text in ("No newer reply", "Torn atlas", "Example Books") if text not in page] == []
    done = desk.work(desk.approve(proposal))
    assert (done["state"], done["result"], messages(done)) == ("executed", {"id": TICKET, "audit_id": 2}, [])
    [put] = zendesk.puts
    assert put.json["ticket"] == {
        "status": "solved",
        "comment": {"body": REPLY, "public": True},
        "metadata": {"mehet_key": f"{done['id']}-1"},
        "safe_update": True,
        "updated_stamp": stamp,
    }


def test_without_a_reply_the_resolution_is_a_private_note(desk, zendesk):
    attempted(desk, reply=None)
    assert (zendesk.ticket["status"], zendesk.replies) == ("solved", [])
    assert zendesk.audits[-1]["events"][0]["body"] == "Replacement delivered"


def test_one_token_serves_until_it_is_about_to_expire(desk, zendesk, monkeypatch):
    assert attempted(desk)["state"] == "executed"
    assert [grant["scope"] for grant in zendesk.grants] == ["read tickets:write"]
    later = time.monotonic() + int(zendesk.grants[0]["expires_in"]) - 10
    monkeypatch.setattr(oauth, "time", SimpleNamespace(monotonic=lambda: later))
    assert (type(read(desk)), len(zendesk.grants)) == (Done, 2)


def test_a_token_revoked_just_before_the_write_is_renewed(desk, zendesk):
    def revoked(execute):
        zendesk.tokens.clear()
        return Reply(401, {"error": "invalid_token"})

    zendesk.mishaps.append(revoked)
    assert (attempted(desk)["state"], len(zendesk.grants), zendesk.replies) == ("executed", 2, [REPLY])


def test_a_token_is_renewed_only_once_and_is_in_no_error(desk, zendesk):
    zendesk.tokens = type("Forgetful", (set,), {"add": lambda self, token: None})()
    answer = read(desk)
    assert (answer.status, len(zendesk.grants)) == (401, 2)
    assert "[hidden] is expired" in answer.message


@pytest.mark.parametrize("author", [CUSTOMER, COPIED])
def test_a_message_before_the_approval_is_a_warning_that_a_person_can_accept(desk, zendesk, author):
    at = zendesk.comment(author, ago=timedelta(minutes=10))
    done = attempted(desk)
    assert (done["state"], messages(done)) == ("executed", [f"The customer wrote again at {at}"])


def test_a_colleagues_note_is_no_warning(desk, zendesk):
    zendesk.comment(AGENT, public=False, ago=timedelta(minutes=10))
    assert messages(checked(desk)) == []


@pytest.mark.parametrize("minutes_ago", [0, 5], ids=["after the approval", "just before it"])
@pytest.mark.parametrize("was_warned", [False, True])
def test_a_message_that_the_approver_never_saw_stops_the_closure(desk, zendesk, was_warned, minutes_ago):
    if was_warned:
        zendesk.comment(CUSTOMER, ago=timedelta(minutes=10))
    proposal = desk.approve(checked(desk))
    zendesk.comment(CUSTOMER, ago=timedelta(minutes=minutes_ago))
    assert (desk.work(proposal)["state"], zendesk.puts) == ("pending", [])


def test_a_message_between_our_read_and_our_write_is_not_closed_over(desk, zendesk):
    zendesk.mishaps.append(lambda execute: zendesk.comment(CUSTOMER) and execute())
    done = desk.work(attempted(desk), skip_wait=True)
    assert (done["state"], done["error"]["code"]) == ("failed", "customer_wrote")
    assert (zendesk.ticket["status"], zendesk.replies) == ("open", [])


def test_a_colleagues_change_between_our_read_and_our_write_only_delays_it(desk, zendesk):
    zendesk.mishaps.append(lambda execute: zendesk.comment(AGENT, public=False) and execute())
    assert desk.work(attempted(desk), skip_wait=True)["state"] == "executed"
    assert (len(zendesk.puts), zendesk.replies) == (2, [REPLY])


def test_a_new_approval_covers_a_message_that_came_during_a_rate_limit(desk, zendesk):
    zendesk.mishaps.append(lambda execute: TOO_MANY)
    proposal = desk.approve(checked(desk))
    desk.set(proposal, approved_at=ago(minutes=20))
    desk.work(proposal)
    zendesk.comment(CUSTOMER, ago=timedelta(minutes=10))
    failed = desk.work(proposal, skip_wait=True)
    assert failed["error"]["code"] == "customer_wrote"
    assert desk.work(desk.approve(desk.check(decided(desk, "retry", failed))))["state"] == "executed"


def test_after_a_lost_reply_the_update_is_found_on_any_page_of_the_audits(desk, zendesk):
    for _ in range(110):
        zendesk.comment(AGENT, public=False, ago=timedelta(hours=2))
    zendesk.mishaps.append(lost_reply)
    proposal = attempted(desk)
    zendesk.comment(CUSTOMER, "Thank you!")
    done = desk.work(proposal, skip_wait=True)
    assert (proposal["state"], done["state"], done["result"]["audit_id"]) == ("executing", "executed", 112)
    assert (len(zendesk.puts), zendesk.replies) == (1, [REPLY])


@pytest.mark.parametrize("lands_first", [True, False])
def test_a_delayed_first_write_never_makes_a_second_reply(desk, zendesk, lands_first):
    delayed = []

    def race(execute):
        first = delayed.pop()
        return (first(), execute())[1] if lands_first else (execute(), first())[0]

    zendesk.mishaps.extend([lambda execute: delayed.append(execute) or DROP, race])
    proposal = attempted(desk)
    states = [desk.work(proposal, skip_wait=True)["state"] for _ in range(1 + lands_first)]
    assert (states[-1], len(zendesk.puts), zendesk.replies) == ("executed", 2, [REPLY])


def test_a_200_that_is_not_zendesks_is_not_taken_for_the_update(desk, zendesk):
    zendesk.mishaps.append(lambda execute: Reply(200, b"<h1>Down for maintenance</h1>"))
    proposal = attempted(desk)
    assert proposal["state"] == "executing"
    assert (desk.work(proposal, skip_wait=True)["state"], zendesk.replies) == ("executed", [REPLY])


@pytest.mark.parametrize(("mishap", "state"), [(lost_reply, "executed"), (lambda execute: DROP, "unknown")])
def test_an_unknown_closure_is_looked_up(desk, zendesk, mishap, state):
    zendesk.mishaps.append(mishap)
    proposal = attempted(desk)
    desk.set(proposal, key_first_used_at=ago(hours=25))
    assert desk.work(proposal, skip_wait=True)["state"] == "unknown"
    zendesk.script.append(Reply(403))
    assert [desk.look_up(proposal)["state"] for _ in range(2)] == ["unknown", state]
    assert len(zendesk.puts) == 1


def test_retry_after_is_honoured_for_the_write_and_for_the_read_before_it(desk, zendesk):
    zendesk.mishaps.append(lambda execute: TOO_MANY)
    proposal = attempted(desk)
    assert desk.row(proposal).run_at > timezone.now() + timedelta(minutes=8)
    zendesk.script.append(TOO_MANY)
    desk.work(proposal, skip_wait=True)
    assert desk.row(proposal).run_at > timezone.now() + timedelta(minutes=8)
    assert desk.work(proposal, skip_wait=True)["state"] == "executed"


def test_a_ticket_that_cannot_be_solved_fails_with_zendesks_reason(desk, zendesk):
    zendesk.ticket["assignee_id"] = None
    done = attempted(desk)
    assert (done["state"], "Assignee: is required" in done["error"]["message"]) == ("failed", True)


@pytest.mark.parametrize(("reply", "state"), [(REPLY, "failed"), (None, "executed")])
def test_a_closed_ticket_counts_as_done_unless_a_reply_is_owed(desk, zendesk, reply, state):
    zendesk.ticket["status"] = "closed"
    done = attempted(desk, reply=reply)
    assert (done["state"], messages(done), zendesk.puts) == (state, ["The ticket is closed already"], [])


@pytest.mark.parametrize("ticket", ["8841/../../users/me", "update_many?ids=8841", "٨٨٤١"])
def test_what_is_not_a_tickets_number_never_reaches_zendesk(desk, zendesk, ticket):
    card = checked(desk, ticket=ticket)
    assert ("is not the number" in messages(card)[0], desk.decide("approve", card).status_code) == (True, 422)
    assert zendesk.requests == []


@pytest.mark.parametrize("since", ["yesterday", "2031-02-01", 7])
def test_a_check_with_an_unreadable_time_is_told_so_and_not_kept_waiting(desk, since):
    answer = read(desk, since=since)
    assert (type(answer), answer.code) == (Blocked, "bad_arguments")


def test_testing_the_connection_tries_the_secret_and_not_a_token_kept_from_before(desk, zendesk):
    assert helpdesk(desk).test() == Done("It acts as Support Robot.")
    zendesk.client = zendesk.client | {"client_secret": "another by now"}
    answer = helpdesk(desk).test()
    assert (type(answer), "Not [hidden]." in answer.message) == (Blocked, True)


@pytest.mark.parametrize(
    ("event", "setup", "is_the_customers"),
    [
        ({"type": "Comment", "author_id": -1, "public": False}, {"from_messaging_channel": True}, True),
        ({"type": "Comment", "author_id": -1, "public": False}, {}, False),
        ({"type": "FacebookComment", "author_id": CUSTOMER}, {}, True),
        ({"type": "ChatStartedEvent"}, {}, True),
        ({"type": "Comment", "author_id": COPIED, "public": False}, {}, False),
        ({"type": "Comment", "author_id": COPIED, "public": True}, {"follower_ids": [COPIED]}, False),
        ({"type": "Comment", "author_id": COPIED, "public": True}, {"role": "agent"}, False),
        ({"type": "Comment", "author_id": COPIED, "public": False}, {"role": "end-user"}, True),
        ({"type": "Change", "field_name": "tags"}, {}, False),
    ],
)
def test_the_customers_message_stops_the_closure_and_a_colleagues_does_not(
    desk, zendesk, event, setup, is_the_customers
):
    zendesk.ticket |= setup
    approved = desk.approve(checked(desk))
    zendesk.users = [{"id": COPIED, "role": setup["role"]}] if "role" in setup else []
    zendesk.comment(AGENT)
    zendesk.audits[-1]["events"] = [event]
    assert desk.work(approved)["state"] == ("pending" if is_the_customers else "executed")


def test_a_live_chat_is_read_or_else_warned_of(desk, zendesk):
    zendesk.ticket["from_messaging_channel"] = True
    card = checked(desk)
    assert messages(card) == ["The customer uses chat, and Mehet cannot see whether they wrote again"]
    zendesk.conversation = [{"author": {"type": "bot"}, "created_at": timezone.now().isoformat()}]
    approved = desk.approve(desk.check(decided(desk, "recheck", card)))
    assert messages(approved) == []
    zendesk.conversation.append({"author": {"type": "user"}, "created_at": timezone.now().isoformat()})
    assert (desk.work(approved)["state"], zendesk.puts) == ("pending", [])


@pytest.mark.parametrize("reply", ["Dear {{ticket.requester.notes}}", "{% if ticket %}Hello{% endif %}"])
def test_a_reply_with_placeholders_is_approved_only_once_they_are_edited_out(desk, zendesk, reply):
    card = checked(desk, reply)
    assert desk.decide("approve", card).status_code == 422
    edited = decided(desk, "edit", card, reply="Dear {name}")
    assert (desk.work(edited)["state"], zendesk.replies) == ("executed", ["Dear {name}"])


def test_a_ticket_that_did_not_close_is_unknown_until_it_does(desk, zendesk):
    zendesk.reopens = True
    unknown = desk.look_up(attempted(desk))
    assert (unknown["state"], unknown["error"]["message"]) == (
        "unknown",
        "Zendesk took the update, but the ticket is open.",
    )
    zendesk.ticket["status"] = "solved"
    assert (desk.look_up(unknown)["state"], zendesk.replies) == ("executed", [REPLY])


def test_a_reply_that_stayed_private_is_unknown(desk, zendesk):
    zendesk.is_light_agent = True
    assert desk.look_up(attempted(desk))["error"]["code"] == "reply_private"


def test_a_closure_stands_though_the_customer_reopens_it_after_a_lost_reply(desk, zendesk):
    zendesk.mishaps.append(lost_reply)
    waiting = attempted(desk)
    zendesk.comment(CUSTOMER)
    assert (desk.work(waiting, skip_wait=True)["state"], zendesk.replies) == ("executed", [REPLY])


def test_an_archived_tickets_audits_have_no_pages(desk, zendesk):
    zendesk.is_archived, zendesk.ticket["status"] = True, "closed"
    assert messages(checked(desk)) == ["The ticket is closed already"]


def test_the_panel_shows_the_tickets_latest_messages_and_an_agent_gets_none(desk, zendesk):
    for number in range(6):
        zendesk.comment(AGENT if number % 2 else CUSTOMER, f"<Message {number}>", ago=timedelta(hours=9 - number))
    zendesk.comment(AGENT, "An internal note", public=False)
    page = desk.page(f"proposals/{checked(desk)['id']}/").text
    assert (page.count("Latest messages in helpdesk"), "An internal note" in page) == (1, False)
    assert [f"&lt;Message {number}&gt;" in page for number in range(6)] == [False] + [True] * 5
    relayed = event_loops.wait_for(helpdesk(desk).relay(Call(tool="get_ticket", arguments={"id": TICKET})))
    assert ("Torn atlas" in str(relayed.result), "Message" in str(relayed.result)) == (True, False)
