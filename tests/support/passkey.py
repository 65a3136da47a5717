"""A passkey in software, which answers Mehet's pages as a browser and its authenticator would."""

import hashlib
import json
import secrets

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from fido2.cose import ES256
from fido2.utils import websafe_encode
from fido2.webauthn import AttestationObject, AttestedCredentialData, AuthenticatorData, CollectedClientData

ADD = "/accounts/2fa/webauthn/add/"
SIGN_IN = "/accounts/2fa/webauthn/login/"
RP_ID_HASH = hashlib.sha256(b"testserver").digest()
FLAG = AuthenticatorData.FLAG


class Passkey:
    def __init__(self):
        self.key, self.id = ec.generate_private_key(ec.SECP256R1()), secrets.token_bytes(16)

    def _options(self, browser, page):
        [options] = browser.get(page, headers={"Accept": "application/json"}).json().values()
        return options["publicKey"]

    def _send(self, browser, page, **response):
        encoded = {name: value if isinstance(value, str) else websafe_encode(value) for name, value in response.items()}
        name = websafe_encode(self.id)
        self.sent = {"credential": json.dumps({"type": "public-key", "id": name, "rawId": name, "response": encoded})}
        return browser.post(page, self.sent)

    def add(self, browser, page=ADD):
        options = self._options(browser, page)
        self.user = options["user"]["id"]
        public = AttestedCredentialData.create(bytes(16), self.id, ES256.from_cryptography_key(self.key.public_key()))
        data = AuthenticatorData.create(RP_ID_HASH, FLAG.UP | FLAG.UV | FLAG.AT, 0, public)
        client = CollectedClientData.create("webauthn.create", options["challenge"], "https://testserver")
        attestation = AttestationObject.create("none", data, {})
        return self._send(browser, page, clientDataJSON=client, attestationObject=attestation)

    def use(self, browser, page=SIGN_IN, *, is_unlocked=True, origin="https://testserver"):
        data = AuthenticatorData.create(RP_ID_HASH, FLAG.UP | FLAG.UV if is_unlocked else FLAG.UP, 0)
        client = CollectedClientData.create("webauthn.get", self._options(browser, page)["challenge"], origin)
        signature = self.key.sign(data + client.hash, ec.ECDSA(hashes.SHA256()))
        return self._send(
            browser, page, clientDataJSON=client, authenticatorData=data, signature=signature, userHandle=self.user
        )
