"""A real OpenID Connect provider on loopback. `make test` installs it."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2
from django.test import Client

from tests.support.live import ROOT

LIBRARY = ROOT / ".venv/oidc/node_modules/oidc-provider/lib/index.js"
CALLBACK = "/accounts/oidc/sso/login/callback/"
LOGIN = "/accounts/oidc/sso/login/"


class OidcProvider:
    def __init__(self, url, http):
        self.url, self.http = url, http
        names = {"URL": url, "CLIENT_ID": "mehet", "CLIENT_SECRET": "secret", "NAME": "Example ID"}
        self.variables = {f"MEHET_OIDC_{name}": value for name, value in names.items()}

    def script(self, **script):
        self.http.post(f"{self.url}/script", json=script).raise_for_status()

    def way_back(self, answer):
        """Follows Mehet's redirect through the provider, as a browser that has no session there."""
        self.http.cookies.clear()
        url = answer.url
        while url.startswith(self.url):
            url = str(self.http.get(url).next_request.url)
        return url

    def sign_in(self, sub="one", *, browser=None, start=LOGIN, id_token=None, down=None, error=None, **claims):
        """The claims are in the userinfo and the ID token. Those of `id_token` are only in the token."""
        self.script(sub=sub, userinfo=claims, id_token=claims | (id_token or {}), down=down, error=error)
        browser = browser or Client()
        browser.answer = browser.post(start)
        if browser.answer.status_code == 302:
            browser.callback = self.way_back(browser.answer)
            browser.answer = browser.get(browser.callback)
        return browser

    def sign_in_verified(self, who, **options):
        return self.sign_in(who, email=f"{who}@example.com", email_verified=True, **options)


@contextmanager
def serving(mehet_url="http://testserver"):
    command = ["node", Path(__file__).with_suffix(".mjs"), LIBRARY, mehet_url + CALLBACK]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process,
        httpx2.Client(trust_env=False) as http,
    ):
        try:
            yield OidcProvider(next(line for line in process.stdout if line.startswith("http")).strip(), http)
        finally:
            process.kill()
