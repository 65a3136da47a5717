from playwright.sync_api import expect

from tests.browser.test_team import fits, violations
from tests.support.documents import PASSWORD, member, tenant_file, unique

PHONE = {
    "protocol": "ctap2",
    "transport": "internal",
    "hasResidentKey": True,
    "hasUserVerification": True,
    "isUserVerified": True,
}


def test_a_hurried_supervisor_adds_a_passkey_on_a_phone_and_signs_in_with_it(visit, live, payouts):
    slug, who = unique("keys"), unique("phone")
    file = tenant_file(slug, payouts.url, members=[member(who)])
    live.apply(file | {"tenant": file["tenant"] | {"require_totp": True}})
    history = f"http://localhost:{live.port}/t/{slug}/history/"  # Browsers allow no passkey for an IP address.
    page = visit(history, who=None, width=390)
    devtools = page.context.new_cdp_session(page)
    devtools.send("WebAuthn.enable")
    device = devtools.send("WebAuthn.addVirtualAuthenticator", {"options": PHONE})

    def give_password():
        page.get_by_label("E-mail address").fill(f"{who}@example.com")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in", exact=True).dblclick()

    def open_a_second_tab():
        """Its request replaces the session's challenge."""
        assert page.request.get(page.url).ok

    def start_again():
        expect(page).to_have_url(history)
        page.goto("about:blank")  # An open list would go to the sign-in page by itself.
        page.context.clear_cookies()
        page.goto(history)

    give_password()
    page.get_by_role("link", name="Use a passkey instead").click()
    expect(page.get_by_role("button", name="Add a passkey")).to_be_visible()
    assert (violations(page), fits(page)) == ([], True)
    open_a_second_tab()
    page.get_by_role("button", name="Add a passkey").dblclick()
    page.get_by_role("link", name="Go on").click()
    start_again()

    devtools.send("WebAuthn.setUserVerified", device | {"isUserVerified": False})
    page.get_by_role("button", name="Sign in with a passkey").click()
    expect(page.get_by_role("alert")).to_contain_text("That was cancelled")
    devtools.send("WebAuthn.setUserVerified", device | {"isUserVerified": True})
    page.get_by_role("button", name="Sign in with a passkey").dblclick()
    start_again()

    give_password()
    expect(page.get_by_role("button", name="Use a passkey")).to_be_visible()
    open_a_second_tab()
    page.get_by_role("button", name="Use a passkey").click()
    expect(page).to_have_url(history)
