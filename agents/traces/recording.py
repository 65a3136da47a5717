"""Writes the spans of what Mehet does itself."""

import json
import secrets
from typing import Any

from django.utils import timezone
from django.utils.functional import cached_property

from agents.models import Agent, Span
from agents.models.run import LONGEST_NAME
from agents.traces import export
from agents.traces.context import Parent
from formats.json_values import clean_text
from infra.db import sql
from tenants.models import Tenant

LONGEST_CONTENT = 32_000  # Characters of an input or an output.


def content(value: Any, tenant: Tenant) -> str:
    """What is kept of an input or an output."""
    if not tenant.store_content or value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    cut = f"… ({len(text) - LONGEST_CONTENT} more characters)" if len(text) > LONGEST_CONTENT else ""
    return clean_text(text[:LONGEST_CONTENT]) + cut


def label(text: object) -> str:
    return clean_text(str(text)[:LONGEST_NAME])


class Recording:
    """A span is stored when it begins, so that a crash leaves it unfinished rather than unheard of."""

    tool = ""

    def __init__(
        self, agent: Agent, parent: Parent, kind: Span.Kind, name: str, given: Any = None, span_id: str = ""
    ) -> None:
        self.agent, self.context = agent, Parent(parent.trace_id, span_id or secrets.token_hex(8), parent.flags)
        self.parent, self.kind, self.name, self.given, self.started_at = parent, kind, name, given, timezone.now()

    @cached_property
    def span(self) -> Span:
        return Span(
            tenant_id=self.agent.tenant_id,
            agent_id=self.agent.pk,
            span_id=self.context.span_id,
            parent_span_id=self.parent.span_id,
            name=label(self.name),
            kind=self.kind,
            tool=label(self.tool),
            started_at=self.started_at,
            input=content(self.given, self.agent.tenant),
        )

    def begin(self, run_id: int) -> None:
        self.span.run_id = run_id
        sql.insert(self.span)

    def finish(self, output: Any = None, *, note: str = "", **values: Any) -> None:
        kept = {"output": content(output, self.agent.tenant), "note": content(note, self.agent.tenant)}
        values = {"ended_at": timezone.now()} | {
            name: value for name, value in (kept | values).items() if value not in (None, "")
        }
        vars(self.span).update(values)
        sql.update(Span, values, "id = %s", self.span.pk)
        export.send([self.span], self.context.trace_id, self.agent)
