"""The fake's proposals, as the API's JSON, and the changes that they go through."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

from mehet_client.testing.kinds import FakeKind
from mehet_client.testing.refusal import Refusal, refuse_any

URL = "http://mehet.invalid"
SUPERVISOR = "supervisor@example.com"
EXPIRES_IN = 3 * 24 * 3600
NOT_EXECUTED = ("failed", "rejected", "expired", "withdrawn")

Row = dict[str, Any]


def now() -> str:
    return datetime.now(UTC).isoformat()


def has_open_question(row: Row) -> bool:
    return row["state"] == "pending" and bool(row["questions"]) and row["questions"][-1]["answer"] is None


class Store:
    def __init__(self, kinds: Iterable[FakeKind]) -> None:
        self.kinds = {kind.name: kind for kind in kinds}
        self.rows: dict[str, Row] = {}
        self.files: dict[str, Row] = {}
        self.messages: list[tuple[str, bytes]] = []  # The id and the body of each callback.
        self._endings: dict[str, Row] = {}  # What approved proposals become once the one before them is executed.

    def row(self, proposal_id: str) -> Row:
        if proposal_id not in self.rows:
            raise Refusal(404, "You have no proposal with this id.")
        return self.rows[proposal_id]

    def pending(self, proposal_id: str) -> Row:
        if (row := self.row(proposal_id))["state"] != "pending":
            raise Refusal(409, f"The proposal is {row['state']}, not pending.")
        return row

    def kind(self, name: str) -> FakeKind:
        if name not in self.kinds:
            refuse_any({"kind": f"There is no such kind. This agent may propose: {', '.join(self.kinds)}."})
        return self.kinds[name]

    def files_named(self, ids: list[str]) -> list[Row]:
        cause = "You have no attachment with this id."
        refuse_any({f"attachments.{index}": cause for index, each in enumerate(ids) if each not in self.files})
        return [self.files[each] for each in dict.fromkeys(ids)]

    def add(self, body: Row, trace_id: str | None) -> Row:
        """`body` is a submission whose payload has been validated."""
        if (after := body.get("after")) and after not in self.rows:
            refuse_any({"after": "You have no proposal with this id."})
        proposal_id, lifetime = str(uuid4()), timedelta(seconds=min(body.get("expires_in", EXPIRES_IN), EXPIRES_IN))
        row = self.rows[proposal_id] = {
            "id": proposal_id,
            "kind": body["kind"],
            "state": "pending",
            "settled": False,
            "version": 1,
            "sequence": 1,
            "line": self.kinds[body["kind"]].line(body["payload"]),
            "payload": body["payload"],
            "rationale": body.get("rationale", "").strip(),
            "evidence": body.get("evidence", []),
            "attachments": self.files_named(body.get("attachments", [])),
            "conversation": [{"at": None} | said for said in body.get("conversation", [])],
            "questions": [],
            "flags": [],
            "approvals_needed": 1,
            "decisions": [],
            "after": after,
            "metadata": body.get("metadata", {}),
            "trace_id": trace_id,
            "url": f"{URL}/proposals/{proposal_id}",
            "created_at": now(),
            "expires_at": (datetime.now(UTC) + lifetime).isoformat(),
            **dict.fromkeys(["original_payload", "result", "error", "not_before"]),
        }
        self._follow(row)
        return row

    def change(self, row: Row, **values: Any) -> None:
        row.update(values, sequence=row["sequence"] + 1)
        row["settled"] = row["state"] in ("executed", *NOT_EXECUTED)
        if row["settled"]:
            self._notify("proposal.settled", row)
            for follower in self.rows.values():
                if follower["after"] == row["id"]:
                    self._follow(follower)

    def revise(self, row: Row, given: Row, *, by_supervisor: bool) -> None:
        kind, before = self.kinds[row["kind"]], row["payload"]
        payload = kind.validated(given)
        cause = "This cannot be changed. It takes another proposal."
        refuse_any({f"payload.{name}": cause for name in sorted(kind.fixed) if payload.get(name) != before.get(name)})
        if payload != before:
            original = before if by_supervisor else None
            self.change(
                row, payload=payload, original_payload=original, line=kind.line(payload), version=row["version"] + 1
            )

    def decide(self, row: Row, verdict: str, reason: str | None, ending: Row) -> None:
        decision = {"by": SUPERVISOR, "verdict": verdict, "reason": reason, "version": row["version"], "at": now()}
        row["decisions"].append(decision | {"on_behalf_of": None, "voided": False, "batch": None})
        if verdict == "approve" and row["after"] and self.rows[row["after"]]["state"] != "executed":
            self._endings[row["id"]], ending = ending, {"state": "approved"}
        self.change(row, **ending)

    def ask(self, row: Row, text: str) -> None:
        if has_open_question(row):
            raise Refusal(409, "The proposal waits for the answer to another question.")
        question = {"id": len(row["questions"]) + 1, "text": text, "by": SUPERVISOR, "at": now()}
        self.change(row, questions=[*row["questions"], question | {"answer": None, "answered_at": None}])
        self._notify("proposal.question", row)

    def _follow(self, row: Row) -> None:
        earlier = self.rows[row["after"]]["state"] if row["after"] else None
        if earlier in NOT_EXECUTED and row["state"] in ("pending", "approved"):
            self.change(row, state="withdrawn")
        elif earlier == "executed" and row["state"] == "approved" and row["id"] in self._endings:
            self.change(row, **self._endings.pop(row["id"]))

    def _notify(self, event: str, row: Row) -> None:
        self.messages.append((str(uuid4()), json.dumps({"type": event, "timestamp": now(), "data": row}).encode()))
