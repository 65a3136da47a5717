"""A model server that speaks OpenAI's chat completions and Anthropic's messages, and answers as a test tells it to."""

import json
import os
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CHARACTERS_IN_A_TOKEN = 4


@dataclass
class Calls:
    """A reply that calls a tool. Add two to call both at once."""

    name: str
    arguments: dict
    more: list = field(default_factory=list)

    def __add__(self, other):
        return Calls(self.name, self.arguments, [*self.more, other])


class CutOff(str):
    """Text, or a call's arguments, that end because max_tokens is used up."""


def plan(*tasks):
    """Each task is an id, a worker, and the ids that it comes after."""
    return {
        "tasks": [
            {"id": name, "worker": worker, "task": {"request": f"Do {name}"}, "after": after}
            for name, worker, *after in tasks
        ]
    }


def _text(content):
    return "".join(part.get("text", "") for part in content) if isinstance(content, list) else content or ""


def _parsed(text):
    with suppress(ValueError):
        return json.loads(text)
    return text


@dataclass
class Asked:
    body: dict
    headers: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    def said_by(self, role):
        return [text for m in self.body["messages"] if m["role"] == role and (text := _text(m.get("content")))]

    @property
    def instructions(self):
        return "\n".join([_text(self.body.get("system")), *self.said_by("system")]).strip()

    @property
    def results(self):
        """Of the tool calls so far."""
        blocks = [b for m in self.body["messages"] if isinstance(m.get("content"), list) for b in m["content"]]
        of_anthropic = [_text(block["content"]) for block in blocks if block["type"] == "tool_result"]
        return [_parsed(text) for text in [*self.said_by("tool"), *of_anthropic]]

    @property
    def prompt(self):
        """In the order in which providers cache it."""
        return json.dumps([self.body.get(part) for part in ("model", "tools", "system", "messages")])


def _written(arguments):
    return arguments if isinstance(arguments, CutOff) else json.dumps(arguments)


def _completion(asked, text, calls, total, cached):
    tool_calls = [
        {"id": call_id, "type": "function", "function": {"name": call.name, "arguments": _written(call.arguments)}}
        for call_id, call in calls.items()
    ]
    message = {"role": "assistant", "content": text} | ({"tool_calls": tool_calls} if calls else {})
    is_cut = any(isinstance(each, CutOff) for each in [text, *(call.arguments for call in calls.values())])
    ending = "length" if is_cut else "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": total, "completion_tokens": 20, "total_tokens": total + 20}
    return {
        "id": uuid.uuid4().hex,
        "object": "chat.completion",
        "created": 1,
        "model": asked.model,
        "choices": [{"index": 0, "message": message, "finish_reason": ending}],
        "usage": usage | {"prompt_tokens_details": {"cached_tokens": cached}},
    }


def _message(asked, text, calls, total, cached):
    uses = [{"type": "tool_use", "id": key, "name": call.name, "input": call.arguments} for key, call in calls.items()]
    cached = cached if "cache_control" in json.dumps(asked.body) else 0  # Anthropic caches only on request.
    return {
        "id": uuid.uuid4().hex,
        "type": "message",
        "role": "assistant",
        "model": asked.model,
        "content": uses or [{"type": "text", "text": text}],
        "stop_reason": "tool_use" if calls else "max_tokens" if isinstance(text, CutOff) else "end_turn",
        "usage": {"input_tokens": total - cached, "cache_read_input_tokens": cached, "output_tokens": 20},
    }


class FakeModel:
    """`respond` turns what was asked into text, a dict for JSON text, Calls, or an HTTP status."""

    def __init__(self, respond=None):
        self.respond, self.asked, self.lock = respond, [], threading.Lock()
        fake = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.answer(200, {"object": "list", "data": [{"id": "small"}, {"id": "large"}]})

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                headers = {name.lower(): value for name, value in self.headers.items()}
                self.answer(*fake.reply_to(Asked(body, headers), is_anthropic="/v1/messages" in self.path))

            def answer(self, status, document):
                content = json.dumps(document).encode()
                with suppress(ConnectionError):
                    self.send_response(status)
                    self.send_header("Content-Type", "application/json")
                    self.send_header("Content-Length", str(len(content)))
                    self.end_headers()
                    self.wfile.write(content)

            def log_message(self, *args):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.socket.listen(256)
        self.origin = f"http://127.0.0.1:{self.server.server_port}"
        self.url = f"{self.origin}/v1"

    def plays(self, *replies):
        left = iter(replies)
        self.respond = lambda asked: next(left)

    def reply_to(self, asked, *, is_anthropic):
        with self.lock:
            prefixes = [os.path.commonprefix([asked.prompt, a.prompt]) for a in self.asked[-20:]]  # noqa: RUF071
            shared = max(map(len, prefixes), default=0)
            self.asked.append(asked)
        reply = self.respond(asked)
        if isinstance(reply, int):
            return reply, {"error": {"type": "api_error", "message": f"Refused {asked.headers.get('authorization')}"}}
        calls = {f"call_{uuid.uuid4().hex[:12]}": c for c in [reply, *reply.more]} if isinstance(reply, Calls) else {}
        text = None if calls else reply if isinstance(reply, str) else json.dumps(reply)
        total, cached = len(asked.prompt) // CHARACTERS_IN_A_TOKEN, shared // CHARACTERS_IN_A_TOKEN
        return 200, (_message if is_anthropic else _completion)(asked, text, calls, total, cached)

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.server.shutdown()
        self.server.server_close()
