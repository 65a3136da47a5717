import gettext
import re
from pathlib import Path

import allauth
import pytest
from babel.messages.pofile import read_po
from django.test import Client
from django.utils import translation

from approvals.models import Rule
from formats import money
from formats.messages import Message, translated
from mehet.account_words import WORDS
from tests.admin.pages import Inputs, one, send, submit
from tests.approvals.support import answered
from tests.pages.reading import words_in
from tests.support.authenticator import code_of
from tests.support.documents import PASSWORD, complaint_closure, contract_change, refund
from tests.support.passkey import Passkey
from tests.tenants.test_signin import send_mail

FOLDER = Path(__file__).parents[1] / "locale/hu/LC_MESSAGES"
HUNGARIAN = {"Accept-Language": "hu"}


@pytest.fixture(autouse=True)
def _back_to_english():
    yield
    translation.deactivate()


def test_every_message_is_translated_with_its_placeholders_and_compiled():
    def placeholders(text):
        return sorted(re.findall(r"%\(\w+\)[sd]|%[sd]|\{\w+\}|#", text))

    with (FOLDER / "django.po").open("rb") as source, (FOLDER / "django.mo").open("rb") as compiled:
        messages, catalog = [message for message in read_po(source) if message.id], gettext.GNUTranslations(compiled)
    for message in messages:
        english, hungarian = (
            (message.id[-1], message.string[-1]) if message.pluralizable else (message.id, message.string)
        )
        assert (bool(hungarian), message.fuzzy, placeholders(hungarian)) == (True, False, placeholders(english)), (
            english
        )
        assert (catalog.ngettext(*message.id, 2) if message.pluralizable else catalog.gettext(english)) == hungarian


def test_lines_have_hungarian_word_order_money_and_dates(acme):
    bodies = [
        refund("12990.50", currency="HUF", order_id="A-1", customer_id="C-1"),
        contract_change(contract_id="K-1"),
        complaint_closure(complaint_id=8),
    ]
    assert [acme.submit(body, headers=HUNGARIAN)["line"].replace("\xa0", " ") for body in bodies] == [
        "12 990,50 Ft visszatérítése C-1 ügyfél részére, A-1 számú rendelés: Arrived damaged",
        "K-1 számú szerződés módosítása 2031. febr. 1. hatállyal: monthly fee 90.00 → 75.00: Matches a competing offer",
        "8 számú panasz lezárása: Replacement delivered",
    ]


def test_stored_warnings_and_errors_are_translated_and_programs_still_get_english(acme, hook):
    acme.browser().post("/t/acme/preferences/", {"language": "hu"})
    answered(acme, hook, 500, refund(order_id="A-1"))
    second = acme.submit(refund("5", order_id="A-1"))
    assert "Ugyanerre van már másik javaslat: A-1" in acme.page(f"proposals/{second['id']}/").text
    assert "A célrendszer válasza: 500" in acme.page("attention/").text
    assert acme.approve(second)["flags"] == second["flags"]
    refundable = Message("Only {refundable} is refundable", refundable="HUF\xa012,990")
    with translation.override("hu"):
        assert translated(refundable, "HUF").replace("\xa0", " ") == "Csak 12 990 Ft téríthető vissza"


@pytest.mark.parametrize("language", ["en", "hu"])
@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        *(
            (typed, "12990.50")
            for typed in ("12 990,50", "12,990.50", "12.990,50", "12\u202f990,50 Ft", "HUF 12'990.50", "12990,50")
        ),
        *((typed, "12990") for typed in ("12 990", "12990,- Ft", "１２９９０")),
        ("1,299,000", "1299000"),
        ("0,5", "0.5"),
    ],
)
def test_an_amount_is_taken_as_typed(language, typed, plain):
    with translation.override(language):
        assert money.as_plain(typed, "HUF") == plain


@pytest.mark.parametrize("typed", ["12,99,0", "12 99", "1,2.5", "1.299.50", "€12", "1e3", "12k"])
def test_what_is_no_amount_is_refused(typed):
    with pytest.raises(ValueError, match="Must be an amount in HUF"):
        money.as_plain(typed, "HUF")


def test_an_ambiguous_amount_is_asked_about_and_kept_in_the_form(acme):
    proposal = acme.submit(refund("20000", currency="HUF"))
    for typed, question in [
        ("12,990", "Write 12990 or 12,99."),
        ("12.000", "Write 12000 or 12."),
        ("1000,000", "Write 1000000 or 1000."),
    ]:
        answer = acme.decide("edit", proposal, amount=typed)
        assert (answer.status_code, question in answer.text, f'value="{typed}"' in answer.text) == (422, True, True)
    assert acme.get(proposal) == proposal
    asked = submit(acme.browser("admin"), Rule, name="Large", amount_above="1 000,50", currency="eur")
    send(acme.browser("admin"), asked, _confirmed=Inputs(asked).buttons["_confirmed"])
    assert one(acme, Rule).amount_above == "1000.50"


def test_the_account_pages_and_their_mail_never_address_anyone_informally(acme, mailbox):
    visitor, lead, texts = Client(headers=HUNGARIAN), Client(headers=HUNGARIAN), []

    def see(browser, path, **fields):
        send = browser.post if fields else browser.get
        response = send(f"/accounts/{path}", fields, follow=True)
        assert 'lang="hu"' in response.text, path
        texts.append(words_in(response))
        return response

    for _ in range(7):
        see(visitor, "login/", login="admin@example.com", password="wrong")
    for path in ("password/reset/", "password/reset/key/done/", "password/reset/key/1-x/", "inactive/", "signup/"):
        see(visitor, path)
    see(visitor, "password/reset/", email="colleague@example.com")
    send_mail()
    texts.append(" ".join(mailbox.of("colleague")[0].get_content().split()))
    see(lead, "login/", login="lead@example.com", password=PASSWORD)
    see(lead, "password/change/", oldpassword="wrong", password1="a", password2="b")
    see(lead, "reauthenticate/", password=PASSWORD)
    Passkey().add(lead)
    secret = see(lead, "2fa/totp/activate/").context["form"].secret
    see(lead, "2fa/totp/activate/", code=code_of(secret))
    passkey_pages = ("webauthn/add/", "webauthn/reauthenticate/")
    for path in ("", "totp/deactivate/", "recovery-codes/generate/", "reauthenticate/", *passkey_pages):
        see(lead, f"2fa/{path}")
    for path in ("reauthenticate/", "password/reset/", "logout/"):
        see(lead, path)
    informal = r"\b(kérlek|te|add meg|próbáld|használd|használj|biztos vagy|fogsz|kaptad|\w+(?:tél|szol|zel\?)|"
    informal += r"(?:jelszavad|fiókod|címed|kódjaid|magad|használod)\w*)\b"
    assert re.findall(informal, " ".join(texts), re.IGNORECASE) == []


def test_every_word_taken_over_from_allauth_is_still_one_of_its_own():
    with (Path(allauth.__file__).parent / "locale/hu/LC_MESSAGES/django.po").open("rb") as source:
        theirs = read_po(source)
    assert [word for word in WORDS if isinstance(word, str) and word not in theirs] == []
