"""Zendesk's OAuth tokens, one ticket, and its audits."""

import re
from collections import deque
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

from tests.support.targets import HttpTarget, Reply

TICKET, CUSTOMER, COPIED, AGENT = 8841, 11, 12, 21


def _stamp(moment):
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


class FakeZendesk(HttpTarget):
    def __init__(self):
        super().__init__()
        self.client = {"client_id": "mehet", "client_secret": "the-secret-of-the-helpdesk-client"}
        self.tokens, self.grants = set(), []
        self.mishaps = deque()  # Each takes the step that carries an update out, and gives the reply.
        self.audits, self.users, self.conversation = [], [], None
        self.is_archived, self.reopens, self.is_light_agent = False, False, False
        self.ticket = {"id": TICKET, "subject": "Torn atlas", "status": "open", "priority": "high", "tags": []}
        self.ticket |= {"requester_id": CUSTOMER, "assignee_id": AGENT, "collaborator_ids": [COPIED]}
        self.comment(CUSTOMER, "My atlas came torn.", ago=timedelta(days=1))

    def comment(self, author, body="Any news?", *, public=True, ago=timedelta(0), custom=None):
        at = _stamp(datetime.now(UTC) - ago)
        event = {"type": "Comment", "author_id": author, "body": body, "public": public}
        audit = {"id": len(self.audits) + 1, "created_at": at, "author_id": author, "events": [event]}
        self.audits.append(audit | {"metadata": {"system": {}, "custom": custom or {}}})
        self.ticket["updated_at"] = at
        if author == CUSTOMER and self.ticket["status"] == "solved":
            self.ticket["status"] = "open"
        return at

    @property
    def puts(self):
        return [request for request in self.requests if request.method == "PUT"]

    @property
    def replies(self):
        """What the customer has been sent."""
        events = [event for audit in self.audits for event in audit["events"]]
        return [event["body"] for event in events if event.get("author_id") == AGENT and event["public"]]

    def answer(self, request):
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query))
        if (request.method, url.path) == ("POST", "/oauth/tokens"):
            return self._grant(dict(parse_qsl(request.body.decode())))
        if (token := request.headers.get("Authorization", "").removeprefix("Bearer ")) not in self.tokens:
            return Reply(401, {"error": "invalid_token", "error_description": f"{token} is expired or revoked."})
        if url.path == "/api/v2/users/me":
            return Reply(200, {"user": {"id": AGENT, "name": "Support Robot"}})
        found = re.fullmatch(rf"/api/v2/tickets/{TICKET}(/audits|/conversation_log)?", url.path)
        if not found:
            return Reply(404, {"error": "RecordNotFound", "description": "Not found"})
        if found[1] == "/conversation_log":
            log = {"events": self.conversation, "meta": {"has_more": False}}
            return Reply(403, {"error": "Forbidden"}) if self.conversation is None else Reply(200, log)
        if found[1] and self.is_archived:
            return Reply(200, {"audits": self.audits, "next_page": None})
        if found[1]:
            start = int(query.get("page[after]", 0))
            end = start + min(int(query.get("page[size]", 100)), 100)
            meta = {"has_more": end < len(self.audits), "after_cursor": str(end)}
            return Reply(200, {"audits": self.audits[start:end], "users": self.users, "meta": meta})
        if request.method == "PUT":
            mishap = self.mishaps.popleft() if self.mishaps else lambda execute: execute()
            return mishap(lambda: self._update(request.json["ticket"]))
        users = {"users": [{"id": CUSTOMER, "name": "Example Books"}]} if query.get("include") == "users" else {}
        return Reply(200, {"ticket": self.ticket} | users)

    def _grant(self, asked):
        if asked.get("grant_type") != "client_credentials" or not self.client.items() <= asked.items():
            return Reply(401, {"error": "invalid_client", "error_description": f"Not {asked.get('client_secret')}."})
        self.grants.append(asked)
        self.tokens.add(token := f"access-{uuid4().hex}")
        life = {"expires_in": int(asked["expires_in"])} if "expires_in" in asked else {}
        return Reply(200, {"access_token": token, "token_type": "bearer", "scope": asked["scope"]} | life)

    def _update(self, update):
        if update.get("safe_update") and update.get("updated_stamp") != self.ticket["updated_at"]:
            return Reply(409, {"error": "UpdateConflict", "description": "Safe Update prevented the update"})
        if self.ticket["status"] == "closed":
            return Reply(422, {"error": "RecordInvalid", "details": {"status": "closed prevents ticket update"}})
        if update.get("status") == "solved" and not self.ticket["assignee_id"]:
            return Reply(422, {"error": "RecordInvalid", "details": {"base": "Assignee: is required when solving"}})
        comment = update["comment"]
        is_public = comment.get("public", True) and not self.is_light_agent
        self.comment(AGENT, comment["body"], public=is_public, custom=update.get("metadata"))
        if not self.reopens:
            self.ticket["status"] = update["status"]
            self.audits[-1]["events"].append({"type": "Change", "field_name": "status", "value": update["status"]})
        return Reply(200, {"ticket": self.ticket, "audit": self.audits[-1]})
