"""What a client can do. Each operation is a generator of steps, which `clients` runs with or without blocking."""

import math
import os
import string
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Literal
from urllib.parse import quote
from uuid import UUID, uuid4

import httpx2

from mehet_client.endpoint import Endpoint
from mehet_client.errors import ApiError, Conflict, NotFound
from mehet_client.proposal import Proposal, State
from mehet_client.records import Attachment, Kind, Preview, Question, read
from mehet_client.retries import Deadline, Steps, exchange, logger

LONGEST_POLL = 50  # The server's limit, in seconds.
SHORTEST_POLL = 1
LARGEST_PAGE = 200

ProposalOrId = Proposal | str | UUID


def _id_of(proposal: ProposalOrId) -> str:
    if not isinstance(proposal, ProposalOrId):
        raise TypeError(f"Pass a Proposal or its id, not a {type(proposal).__name__}.")
    try:
        return str(UUID(proposal.id if isinstance(proposal, Proposal) else str(proposal)))
    except ValueError:  # Other text, perhaps from a model, could lead to another route.
        raise NotFound(f"{proposal!r} is not a proposal's id.") from None


def _ids_of(attachments: Iterable[Attachment | str] | None) -> list[str] | None:
    return [each.id if isinstance(each, Attachment) else each for each in attachments or ()] or None


def propose(
    endpoint: Endpoint,
    kind: str,
    payload: Mapping[str, Any],
    *,
    idempotency_key: str | None = None,
    rationale: str | None = None,
    evidence: Sequence[Mapping[str, str]] | None = None,
    attachments: Iterable[Attachment | str] | None = None,
    conversation: Sequence[Mapping[str, Any]] | None = None,
    metadata: Mapping[str, Any] | None = None,
    expires_in: int | None = None,
    after: ProposalOrId | None = None,
    traceparent: str | None = None,
) -> Steps[Proposal]:
    """Submits a proposal, and returns before anyone decides.

    Each call makes one proposal. Give an `idempotency_key` if your own code may run again, as after a crash.
    """
    key = str(uuid4() if idempotency_key is None else idempotency_key)
    headers = {"Idempotency-Key": quote(key.strip(), safe=string.punctuation + " ")}  # A header is ASCII.
    if traceparent:
        headers["traceparent"] = traceparent
    body = {
        "kind": kind,
        "payload": payload,
        "rationale": rationale,
        "evidence": evidence,
        "attachments": _ids_of(attachments),
        "conversation": conversation,
        "metadata": metadata,
        "expires_in": expires_in,
        "after": after.id if isinstance(after, Proposal) else after,
    }
    try:
        return read(Proposal, (yield from endpoint.call("POST", "/proposals", body=body, headers=headers)))
    except ApiError as error:
        error.idempotency_key = key
        if error.may_have_arrived:
            error.add_note(f"The proposal may have been stored. Repeat the call with idempotency_key={key!r}.")
        raise


def preview(endpoint: Endpoint, kind: str, payload: Mapping[str, Any]) -> Steps[Preview]:
    """Validates a payload and gives the line that a supervisor would see. It stores nothing."""
    body = {"kind": kind, "payload": payload}
    return read(Preview, (yield from endpoint.call("POST", "/proposals/preview", body=body)))


def get(endpoint: Endpoint, proposal: ProposalOrId) -> Steps[Proposal]:
    """Reads a proposal as it stands now."""
    return read(Proposal, (yield from endpoint.call("GET", f"/proposals/{_id_of(proposal)}")))


def wait(
    endpoint: Endpoint,
    proposal: ProposalOrId,
    timeout: float | None = None,
    *,
    until: Literal["outcome", "question"] = "outcome",
) -> Steps[Proposal]:
    """Returns the proposal once it is settled or unknown, or as it stands after `timeout` seconds.

    With until="question", an open question ends the wait too. It outlasts restarts of the server.
    """
    path, deadline = f"/proposals/{_id_of(proposal)}", Deadline(math.inf if timeout is None else timeout)

    def long_poll() -> httpx2.Request:
        seconds = min(deadline.left, LONGEST_POLL)
        return endpoint.request("GET", path, params={"wait": f"{seconds:.3f}", "until": until}, held_for=seconds)

    while True:
        earliest_next = Deadline(SHORTEST_POLL)
        latest = read(Proposal, (yield from exchange(long_poll, deadline)))
        if latest.has_outcome or (until == "question" and latest.open_question) or not deadline.left:
            break
        # A server that is shutting down answers at once, and must not be asked in a tight loop.
        yield min(earliest_next.left, deadline.left)
    if latest.state == "unknown":
        logger.warning("Proposal %s may or may not have been carried out. Do not propose it again.", latest.id)
    if latest.changes:
        logger.warning("A supervisor edited %s of proposal %s.", ", ".join(latest.changes), latest.id)
    return latest


def list_proposals(
    endpoint: Endpoint,
    *,
    state: State | None = None,
    subject: str | int | None = None,
    customer: str | int | None = None,
    kind: str | None = None,
    limit: int | None = None,
) -> Steps[list[Proposal]]:
    """Your proposals that match every filter, newest first. It reads page after page, up to `limit` proposals."""
    filters = {"state": state, "subject": subject, "customer": customer, "kind": kind}
    query = {name: value for name, value in filters.items() if value is not None}
    found: list[Proposal] = []
    while limit is None or len(found) < limit:
        query["limit"] = LARGEST_PAGE if limit is None else min(limit - len(found), LARGEST_PAGE)
        page = yield from endpoint.call("GET", "/proposals", params=query)
        found += [read(Proposal, item) for item in page["items"]]
        if not page["next_cursor"]:
            break
        query["cursor"] = page["next_cursor"]
    return found


def withdraw(endpoint: Endpoint, proposal: ProposalOrId) -> Steps[Proposal]:
    """Withdraws a pending proposal, or returns one that is withdrawn already. Raises Conflict for any other."""
    try:
        return read(Proposal, (yield from endpoint.call("POST", f"/proposals/{_id_of(proposal)}/withdraw")))
    except Conflict:
        latest = yield from get(endpoint, proposal)
        if latest.state == "withdrawn":
            return latest
        raise


def answer(
    endpoint: Endpoint,
    proposal: ProposalOrId,
    text: str,
    *,
    question: Question | int | None = None,
    attachments: Iterable[Attachment | str] | None = None,
    payload: Mapping[str, Any] | None = None,
) -> Steps[Proposal]:
    """Answers the last question that `proposal` shows. A whole `payload` revises the terms."""
    if question is None:
        seen = (
            proposal if isinstance(proposal, Proposal) and proposal.questions else (yield from get(endpoint, proposal))
        )
        if not seen.questions:
            raise Conflict("Nobody has asked a question about this proposal.")
        question = seen.questions[-1]
    # The question is always named, so that a retry cannot answer a later one.
    number = question.id if isinstance(question, Question) else question
    body = {"question": number, "text": text, "attachments": _ids_of(attachments), "payload": payload}
    try:
        return read(Proposal, (yield from endpoint.call("POST", f"/proposals/{_id_of(proposal)}/answer", body=body)))
    except Conflict as conflict:
        if conflict.may_have_arrived:
            latest = yield from get(endpoint, proposal)
            if any(each.id == number and (each.answer or "").strip() == text.strip() for each in latest.questions):
                return latest
        raise


def upload(
    endpoint: Endpoint, file: str | os.PathLike[str] | bytes | IO[bytes], name: str | None = None
) -> Steps[Attachment]:
    """Uploads a path, bytes or an open file, to pass in the `attachments` of a proposal or an answer."""
    if isinstance(file, str | os.PathLike):
        content, own_name = Path(file).read_bytes(), file
    else:
        content = bytes(file) if isinstance(file, bytes | bytearray | memoryview) else file.read()
        own_name = str(getattr(file, "name", "file"))
    files = {"file": (name or Path(own_name).name, content)}
    return read(Attachment, (yield from endpoint.call("POST", "/attachments", files=files)))


def kinds(endpoint: Endpoint) -> Steps[list[Kind]]:
    """The kinds that this agent may propose, each with the JSON Schema of its payload."""
    listed = yield from endpoint.call("GET", "/kinds")
    return [read(Kind, item) for item in listed["items"]]
