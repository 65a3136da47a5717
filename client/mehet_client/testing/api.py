"""The fake's side of the REST API."""

import email
import email.policy
import hashlib
import json
import mimetypes
import re
from collections.abc import Callable, Iterator
from typing import get_args
from uuid import UUID

import httpx2

from mehet_client.endpoint import API
from mehet_client.proposal import State
from mehet_client.testing.kinds import id_key
from mehet_client.testing.refusal import Refusal, refuse_any
from mehet_client.testing.store import EXPIRES_IN, Row, Store, has_open_question, now

LARGEST_FILE = 10 * 1024 * 1024
STATES = get_args(State)


def _faults_in_case(body: Row) -> Iterator[tuple[str, str]]:
    for name, required, optional in [("evidence", ["label", "url"], []), ("conversation", ["from", "text"], ["at"])]:
        for index, entry in enumerate(body.get(name, [])):
            yield from ((f"{name}.{index}.{key}", "This field is required.") for key in required if key not in entry)
            unknown = [key for key in entry if key not in required + optional]
            yield from ((f"{name}.{index}.{key}", "There is no such field.") for key in unknown)
    for index, said in enumerate(body.get("conversation", [])):
        if said.get("from") not in ("customer", "agent", "staff"):
            yield f"conversation.{index}.from", "Must be customer, agent or staff."


class Api:
    def __init__(self, store: Store, on_turn: Callable[[str], None]) -> None:
        """`on_turn` gets a proposal's id whenever it is the supervisor's turn."""
        self._store, self._on_turn = store, on_turn
        self._by_key: dict[str, tuple[Row, Row]] = {}

    def respond(self, request: httpx2.Request) -> httpx2.Response:
        try:
            return httpx2.Response(200, json=self._routed(request))
        except Refusal as refusal:
            return refusal.response()

    def _routed(self, request: httpx2.Request) -> Row:
        match [request.method, *request.url.path.removeprefix(f"{API}/").split("/")]:
            case ["POST", "proposals"]:
                return self._submit(self._validated(request), request.headers)
            case ["POST", "proposals", "preview"]:
                body = self._validated(request)
                return body | {"line": self._store.kinds[body["kind"]].line(body["payload"])}
            case ["GET", "proposals"]:
                return self._page(dict(request.url.params))
            case ["GET", "proposals", proposal_id]:
                return self._store.row(proposal_id)
            case ["POST", "proposals", proposal_id, "withdraw"]:
                self._store.change(row := self._store.pending(proposal_id), state="withdrawn")
                return row
            case ["POST", "proposals", proposal_id, "answer"]:
                return self._answer(self._store.pending(proposal_id), json.loads(request.content))
            case ["POST", "attachments"]:
                return self._upload(request)
            case ["GET", "kinds"]:
                kinds = self._store.kinds.values()
                return {"items": [{"name": k.name, "schema": k.schema, "expires_in": EXPIRES_IN} for k in kinds]}
        raise Refusal(404, "There is no such route.")

    def _validated(self, request: httpx2.Request) -> Row:
        body: Row = json.loads(request.content)
        refuse_any({} if isinstance(body.get("payload"), dict) else {"payload": "Must be an object."})
        refuse_any(dict(_faults_in_case(body)))
        return body | {"payload": self._store.kind(body["kind"]).validated(body["payload"])}

    def _submit(self, body: Row, headers: httpx2.Headers) -> Row:
        if not 0 < len(key := headers["Idempotency-Key"]) <= 255:
            refuse_any({"Idempotency-Key": "Must have between 1 and 255 printable characters."})
        if key in self._by_key:
            earlier, row = self._by_key[key]
            if earlier != body:
                refuse_any({"Idempotency-Key": f"It was used for another body, which became proposal {row['id']}."})
            return row
        trace = re.fullmatch("00-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}", headers.get("traceparent", ""))
        row = self._store.add(body, trace[1] if trace else None)
        self._by_key[key] = body, row
        return self._handed_over(row)

    def _answer(self, row: Row, body: Row) -> Row:
        refuse_any({} if body["text"].strip() else {"text": "Must not be empty."})
        if not has_open_question(row) or body["question"] != len(row["questions"]):
            raise Refusal(409, "That question is not open.")
        files = [
            file for file in self._store.files_named(body.get("attachments", [])) if file not in row["attachments"]
        ]
        if "payload" in body:
            self._store.revise(row, body["payload"], by_supervisor=False)
        row["questions"][-1] |= {"answer": body["text"].strip(), "answered_at": now()}
        self._store.change(row, attachments=row["attachments"] + files)
        return self._handed_over(row)

    def _handed_over(self, row: Row) -> Row:
        """The agent gets the proposal as it was before the supervisor acted, as it does from a real server."""
        before: Row = json.loads(json.dumps(row))
        if row["state"] == "pending":
            self._on_turn(row["id"])
        return before

    def _page(self, query: dict[str, str]) -> Row:
        refuse_any({name: "Must not be empty." for name in ("subject", "customer") if not id_key(query.get(name, "-"))})
        refuse_any(
            {} if query.get("state", "pending") in STATES else {"state": f"Must be one of: {', '.join(STATES)}."}
        )
        if "kind" in query:
            self._store.kind(query["kind"])
        newest_first = list(reversed(self._store.rows))
        start = newest_first.index(query["cursor"]) + 1 if "cursor" in query else 0
        found = [row for each in newest_first[start:] if self._matches(row := self._store.rows[each], query)]
        items = found[: int(query["limit"])]
        return {"items": items, "next_cursor": items[-1]["id"] if len(items) < len(found) else None}

    def _matches(self, row: Row, query: dict[str, str]) -> bool:
        payload, subject = row["payload"], self._store.kinds[row["kind"]].subject
        values = {"subject": payload[subject], "customer": payload.get("customer_id", "")}
        values |= {"state": row["state"], "kind": row["kind"]}
        return all(id_key(value) == id_key(query[name]) for name, value in values.items() if name in query)

    def _upload(self, request: httpx2.Request) -> Row:
        head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
        [part] = email.message_from_bytes(head + request.content, policy=email.policy.HTTP).iter_parts()
        name, content = part.get_filename("file"), part.get_payload(decode=True)
        if not isinstance(content, bytes) or not content.strip():
            raise Refusal(422, "file: It is empty.", {"file": "It is empty."})
        if len(content) > LARGEST_FILE:
            raise Refusal(413, "The file is larger than 10 MiB.")
        content_type = mimetypes.guess_type(name)[0] or "text/plain"
        if not re.fullmatch("image/(?!svg).+|application/pdf|text/(?!html).+", content_type):
            refuse_any({"file": "Must be an image, a PDF or plain text. HTML and SVG are not taken."})
        file_id = str(UUID(bytes=hashlib.sha256(name.encode() + b"/" + content).digest()[:16]))
        self._store.files[file_id] = {"id": file_id, "name": name, "content_type": content_type, "size": len(content)}
        return self._store.files[file_id]
