"""An API that takes only the tokens of its own token endpoint."""

import base64
from collections import deque
from urllib.parse import parse_qsl, unquote_plus
from uuid import uuid4

from tests.support.targets import HttpTarget, Reply


class FakeOAuth(HttpTarget):
    def __init__(self):
        super().__init__()
        self.secret = f"s3cret+/{uuid4().hex}"  # A new one each time, or Mehet would try an earlier test's token.
        self.settings = {"token_url": f"{self.url}/token", "client_id": "mehet", "client_secret": self.secret}
        self.valid, self.grants, self.taken = set(), [], []
        self.token_script, self.life = deque(), 3600

    def answer(self, request):
        if request.path == "/token":
            return self.token_script.popleft() if self.token_script else self._grant(request)
        if (token := request.headers.get("Authorization", "").removeprefix("Bearer ")) not in self.valid:
            return Reply(401, {"error": f"{token} is not valid"})
        self.taken.append(request)
        return Reply(200, {"id": "re-1", "echo": token})

    def _grant(self, request):
        form = dict(parse_qsl(request.body.decode()))
        basic = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        given = form.get("client_secret") or unquote_plus(basic.partition(":")[2])
        if given != self.secret:
            return Reply(401, {"error": "invalid_client", "error_description": f"Not {given}"})
        self.grants.append(form | {"in_header": bool(basic)})
        self.valid.add(token := f"token-{uuid4().hex}")
        return Reply(200, {"access_token": token, "token_type": "Bearer", "expires_in": self.life})
