"""Slack's Web API and Socket Mode on loopback. It holds blocks to Slack's limits."""

import itertools
import json
import queue
import threading
import time
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode

from slack_sdk.signature import SignatureVerifier
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support.live import until
from tests.support.targets import HttpTarget, Reply

BOT, APP, SECRET = "xoxb-for-tests-only", "xapp-for-tests-only", "the-signing-secret"
CHANNEL = "C0123456789"
_numbers = itertools.count(1)


def parts_of(value):
    if isinstance(value, dict):
        yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from parts_of(item)


def words_of(value):
    return "\n".join(part["text"] for part in parts_of(value) if part.get("type") in ("plain_text", "mrkdwn"))


def buttons_of(message):
    return {part["action_id"]: part["value"] for part in parts_of(message) if part.get("type") == "button"}


def _is_valid(sent):
    view = sent.get("view", {})
    texts = [part["text"] for part in parts_of(sent) if part.get("type") in ("plain_text", "mrkdwn")]
    titles = [view[name]["text"] for name in ("title", "submit", "close") if name in view]
    is_short = len(sent.get("blocks", [])) <= 50 and len(view.get("blocks", [])) <= 100
    return is_short and all(0 < len(text) <= 3000 for text in texts) and all(len(text) <= 24 for text in titles)


def _from(user):
    return {"user": {"id": user, "username": user.lower(), "team_id": "T1"}, "team": {"id": "T1", "domain": "shop"}}


def click(message, action, user="ULEAD", value=None):
    pressed = {"action_id": action, "value": value or buttons_of(message)[action]}
    place = {"channel": {"id": message["channel"]}, "message": {"ts": message["ts"]}}
    return {"type": "block_actions", "trigger_id": f"t{next(_numbers)}", "actions": [pressed], **place, **_from(user)}


def submission(view, user="ULEAD", **fields):
    state = {"values": {name: {name: value} for name, value in fields.items()}}
    sent = {"callback_id": view["callback_id"], "private_metadata": view["private_metadata"], "state": state}
    return {"type": "view_submission", "trigger_id": f"t{next(_numbers)}", "view": sent, **_from(user)}


def signed(payload, secret=SECRET, age=0):
    body, moment = urlencode({"payload": json.dumps(payload)}), str(int(time.time()) - age)
    signature = SignatureVerifier(secret).generate_signature(timestamp=moment, body=body)
    return body, {"X-Slack-Request-Timestamp": moment, "X-Slack-Signature": signature}


class FakeSlack(HttpTarget):
    def __init__(self):
        super().__init__()
        self.messages, self.calls, self.sockets, self.acknowledged = [], [], [], queue.Queue()
        self.private, self.views = queue.Queue(), queue.Queue()
        self.socket_server = serve(self._listen, "127.0.0.1", 0)
        self.socket_url = f"ws://127.0.0.1:{self.socket_server.socket.getsockname()[1]}/link"
        threading.Thread(target=self.socket_server.serve_forever, daemon=True).start()

    def settings(self, **secrets):
        return {"bot_token": BOT, "api_url": f"{self.url}/api/", **(secrets or {"signing_secret": SECRET})}

    def answer(self, request):
        method, is_json = request.path.removeprefix("/api/"), "json" in request.headers.get("Content-Type", "")
        sent = request.json if is_json else dict(parse_qsl(request.body.decode()))
        self.calls.append(method)
        token = APP if method == "apps.connections.open" else BOT
        if token not in (request.headers["Authorization"].removeprefix("Bearer "), sent.get("token")):
            return Reply(200, {"ok": False, "error": "invalid_auth"})
        if not _is_valid(sent):
            return Reply(200, {"ok": False, "error": "invalid_blocks"})
        return Reply(200, {"ok": True} | (self._call(method, sent) or {}))

    def _call(self, method, sent):
        match method:
            case "auth.test":
                return {"team": "Shop"}
            case "apps.connections.open":
                return {"url": self.socket_url}
            case "conversations.open":
                return {"channel": {"id": f"D{sent['users']}"}}
            case "chat.postMessage":
                self.messages.append(message := sent | {"ts": f"1.{next(_numbers)}"})
                return {"channel": message["channel"], "ts": message["ts"]}
            case "chat.update":
                [message] = [each for each in self.messages if each["ts"] == sent["ts"]]
                return message.update(sent)
            case "chat.postEphemeral":
                return self.private.put(sent)
            case "views.open":
                return self.views.put(sent["view"])
        return {"ok": False, "error": "unknown_method"}

    def _listen(self, socket):
        socket.send(json.dumps({"type": "hello"}))
        self.sockets.append(socket)
        with suppress(ConnectionClosed):
            for frame in socket:
                self.acknowledged.put(json.loads(frame))

    def deliver(self, payload, socket=-1):
        envelope = {"type": "interactive", "envelope_id": f"e{next(_numbers)}", "payload": payload}
        until(lambda: self.sockets)[socket].send(json.dumps(envelope))
        answer = self.acknowledged.get(timeout=20)
        assert answer["envelope_id"] == envelope["envelope_id"]
        return answer.get("payload")

    def told(self):
        return words_of(self.private.get(timeout=20))

    def opened(self):
        return self.views.get(timeout=20)

    def __exit__(self, *error):
        self.socket_server.shutdown()
        super().__exit__(*error)
