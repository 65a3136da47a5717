"""Files and the conversation, from the agent's upload to the supervisor's panel."""

import io

import pytest
from PIL import Image

from approvals import attachments
from approvals.models import Attachment
from mehet.privacy.retention import apply_retention
from tests.admin.pages import rows
from tests.approvals.support import ago, history
from tests.support import gateway
from tests.support.commands import command
from tests.support.documents import key_of, member, refund
from tests.support.files import PDF, photo, upload, uploaded

TALK = [
    {"from": "customer", "text": "It came <b>cracked</b>", "at": "2031-02-01T09:00:00+01:00"},
    {"from": "agent", "text": "I will ask for a refund.", "at": None},
]
LINK = {"label": "Photo", "url": "https://files.example.com/1.jpg"}
LETTER = "Kedves ügyfélszolgálat, a kávéőrlő törötten érkezett. Kérem, térítsék vissza az árát.\r\n" * 3


@pytest.mark.parametrize(
    ("content", "name", "stored_name", "content_type"),
    [
        (photo("JPEG"), "Törött.JPEG", "Törött.JPEG", "image/jpeg"),
        (photo("JPEG")[:700], "cut.jpg", "cut.jpg", "image/jpeg"),
        (photo("WEBP"), "photo.png", "photo.png.webp", "image/webp"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(64), "IMG_1.HEIC", "IMG_1.HEIC", "image/heic"),
        (PDF, "C:\\scans\\invoice", "invoice.pdf", "application/pdf"),
        (b"BMW invoice, order 7", "a.txt", "a.txt", "text/plain"),
        (b"Dear team, <script>alert(1)</script>", "page.html", "page.html.txt", "text/plain"),
        *(
            (LETTER.encode(each), "levél\u202e.txt", "levél.txt", "text/plain")
            for each in ("utf-8-sig", "utf-16", "cp1250")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_is_judged_by_its_content_and_kept_as_it_came(acme, content, name, stored_name, content_type):
    stored = upload(acme, content, name).json()
    assert (stored["name"], stored["content_type"], stored["size"]) == (stored_name, content_type, len(content))
    served = acme.page(f"attachments/{stored['id']}")
    assert (served.content, served["Content-Type"], served["X-Content-Type-Options"]) == (
        content,
        content_type,
        "nosniff",
    )
    is_inline = served["Content-Disposition"].startswith("inline")
    assert (is_inline, "sandbox" in served["Content-Security-Policy"]) == (
        content_type in ("image/jpeg", "image/webp"),
        True,
    )


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b'<svg xmlns="http://www.w3.org/2000/svg"/>',
        "\n<!DOCTYPE html><p>Hi".encode("utf-16"),
        b"PK\x03\x04" + bytes(99),
        b"MZ\x90\0\3" * 40,
    ],
    ids=["empty", "svg", "page", "zip", "program"],
)
def test_any_other_file_is_refused(acme, content):
    assert (upload(acme, content).json()["errors"][0]["path"], rows(acme, Attachment)) == ("file", [])


def test_a_request_without_one_file_is_told_how_to_send_it(acme):
    for options in (
        {"data": {"file": "text"}},
        {"data": b"x", "content_type": "multipart/form-data"},
        {"data": {}, "content_type": "application/json"},
    ):
        assert "multipart/form-data" in acme.api().post("/api/v1/attachments", **options).json()["detail"]


def test_a_thumbnail_is_small_and_upright_and_a_huge_image_is_not_decoded(acme):
    exif = Image.Exif()
    exif[0x0112] = 6  # The phone was held upright.
    thumbnail = acme.page(f"attachments/{uploaded(acme, photo('JPEG', (1600, 800), exif=exif))}?thumbnail")
    assert Image.open(io.BytesIO(thumbnail.content)).size == (160, 320)
    Image.new("1", (9000, 9000)).save(huge := io.BytesIO(), "PNG")
    uploaded(acme, huge.getvalue())
    assert rows(acme, Attachment)[-1].thumbnail is None


def test_the_size_and_the_quota_are_limits_and_a_retry_costs_nothing(acme):
    assert upload(acme, PDF.ljust(attachments.LARGEST_FILE + 1)).status_code == 413
    acme.reconfigure(
        agents=[{"name": "bot", "key": key_of("acme"), "kinds": ["refund"], "limits": {"upload_mib_per_day": 1}}]
    )
    first = uploaded(acme, PDF.ljust(600_000))
    assert (uploaded(acme, PDF.ljust(600_000)), upload(acme, PDF.ljust(600_001)).status_code) == (first, 429)
    assert upload(acme, PDF.ljust(600_001), agent="other-bot").status_code == 201


def test_the_panel_shows_the_case_as_the_agents_word(acme):
    files = [uploaded(acme), uploaded(acme, PDF, "<i>.pdf")]
    proposal = acme.submit(refund() | {"attachments": files, "conversation": TALK})
    assert (proposal["conversation"], [each["id"] for each in proposal["attachments"]]) == (TALK, files)
    page = acme.page(f"proposals/{proposal['id']}/").text
    assert [
        text
        for text in ("as bot tells it", "&lt;b&gt;cracked", f"{files[0]}?thumbnail", "&lt;i&gt;.pdf")
        if text not in page
    ] == []


def test_a_file_is_its_uploaders_to_attach_and_its_tenants_to_read(acme, new_company):
    file, rival = uploaded(acme), new_company("rival", members=[member("stranger")])
    for company, agent in ((acme, "other-bot"), (rival, "bot")):
        refused = company.post(refund() | {"attachments": [file]}, agent=agent)
        assert refused.json()["errors"][0]["path"] == "attachments.0"
    stranger = rival.browser("stranger")
    assert [stranger.get(f"/t/{slug}/attachments/{file}").status_code for slug in ("acme", "rival")] == [404, 404]


@pytest.mark.parametrize(
    ("said", "path"),
    [
        ({"from": "user", "text": "Hi"}, "conversation.0.from"),
        ({"from": "agent", "text": "Hi", "at": "2031-02-01T09:00"}, "conversation.0.at"),
    ],
)
def test_a_wrong_message_is_named(acme, said, path):
    assert acme.post(refund() | {"conversation": [said]}).json()["errors"][0]["path"] == path


def test_a_time_that_no_clock_shows_does_not_break_the_panel(acme):
    talk = [
        {"from": "staff", "text": "Hi", "at": at} for at in ("9999-12-31T23:59:59-12:00", "0001-01-01T00:00:00+12:00")
    ]
    assert acme.page(f"proposals/{acme.submit(refund() | {'conversation': talk})['id']}/").status_code == 200


def test_a_repeat_adds_what_is_new_until_the_proposal_is_decided(acme):
    proposal = acme.submit(body := refund() | {"conversation": TALK[:1]})
    more = body | {"conversation": TALK, "evidence": [LINK], "attachments": [uploaded(acme)]}
    for again in (acme.post(more), acme.post(more), acme.post(body)):
        now = again.json()
        assert (again.status_code, now["conversation"], now["evidence"], len(now["attachments"])) == (
            200,
            TALK,
            [LINK],
            1,
        )
    assert history(acme, proposal) == ["submitted", "supplemented"]
    acme.approve(proposal)
    late = acme.post(body | {"attachments": [uploaded(acme, PDF)]})
    assert (late.status_code, "not stored: attachments" in late.json()["detail"], acme.post(more).status_code) == (
        409,
        True,
        200,
    )


def test_under_one_key_other_files_are_another_body(acme):
    body, key = refund() | {"attachments": [uploaded(acme)]}, {"Idempotency-Key": "one"}
    statuses = [
        acme.post(each, headers=key).status_code for each in (body, body, body | {"attachments": [uploaded(acme, PDF)]})
    ]
    assert statuses == [201, 200, 422]


def test_the_case_comes_over_mcp_too(gate):
    case = {"attachments": [uploaded(gate)], "conversation": TALK, "evidence": [LINK]}
    proposal = gateway.call(gate, "propose_refund", refund()["payload"] | case).output
    assert (proposal["conversation"], proposal["evidence"], len(proposal["attachments"])) == (TALK, [LINK], 1)
    refused = gateway.call(gate, "propose_refund", refund()["payload"] | {"conversation": "Hello"})
    assert (refused.code, refused.output.startswith("conversation: ")) == ("bad_arguments", True)


def test_only_an_unused_file_expires(acme):
    used, fresh = uploaded(acme), uploaded(acme, PDF, "fresh")
    uploaded(acme, PDF, "old")
    acme.submit(refund() | {"attachments": [used]})
    with acme.scope():
        Attachment.objects.exclude(pk=fresh).update(uploaded_at=ago(hours=25))
    attachments.delete_unused()
    assert {str(each.pk) for each in rows(acme, Attachment)} == {used, fresh}


def test_erasure_and_retention_take_the_case_but_leave_a_file_that_another_proposal_has(acme):
    own, shared = uploaded(acme), uploaded(acme, PDF, "terms")
    erased = acme.carry_out(refund(customer_id="Anna-7") | {"attachments": [own, shared], "conversation": TALK})
    talk = [{"from": "customer", "text": "My neighbour is Anna-7"}]
    other = acme.carry_out(refund("1", customer_id="C-2") | {"attachments": [shared], "conversation": talk})
    command("erase", "acme", "Anna-7", "--yes")
    now = acme.get(erased)
    assert (now["attachments"], now["conversation"], [str(each.pk) for each in rows(acme, Attachment)]) == (
        [],
        [],
        [shared],
    )
    assert "Anna-7" not in str(acme.get(other))
    acme.reconfigure(tenant=acme.document["tenant"] | {"retention_days": 31})
    acme.set(other, created_at=ago(days=40), settled_at=ago(days=40))
    with acme.scope():
        apply_retention(acme.tenant.pk)
    assert rows(acme, Attachment) == []
