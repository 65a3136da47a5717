"""A write that an agent may make only after approval. The gateway has checked its arguments."""

import json
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.kinds.base import Keys, Payload, Shape, Term
from approvals.kinds.line import UNVERIFIED, Line, Part, Verified, fill
from tenants.audit.audit_log import digest

TOOL_CALL = "tool_call"
ROOM_FOR_ARGUMENTS = 110  # Characters. More are read in the panel.


def written(value: Any) -> str:
    """As JSON, so that "5" differs from 5 and a value cannot pass for the start of another argument."""
    return json.dumps(value, ensure_ascii=False)


class ToolCall(Shape):
    label = gettext_lazy("Tool call")
    done = gettext_lazy("Done")
    subject_field = "tool"
    amount_field = ""

    def validate(self, payload: Payload) -> Payload:
        return payload

    def json_schema(self) -> dict[str, Any]:
        properties = {"connection": {"type": "string"}, "tool": {"type": "string"}, "arguments": {"type": "object"}}
        return {"type": "object", "properties": properties, "required": [*properties]}

    def sample(self) -> Payload:
        return {"connection": "crm", "tool": "delete_customer", "arguments": {}}

    def keys(self, payload: Payload) -> Keys:
        """Only the very same call is a duplicate."""
        return Keys(subject=f"{payload['tool'][:80]} #{digest(payload)[:12]}")

    def line(self, payload: Payload, verified: Verified = UNVERIFIED) -> Line:
        values = {"tool": Part.of(payload["tool"], "key"), "connection": Part.of(payload["connection"])}
        parts, room = fill(_("Call {tool} in {connection}"), values), ROOM_FOR_ARGUMENTS
        left_out, is_exact = 0, True
        for name, value in sorted(payload["arguments"].items()):
            label, text = name if name.isidentifier() else written(name), written(value)
            if len(label) + len(text) > room:
                left_out += 1
                continue
            shown = [Part.of(label), Part(" = ", "words"), Part.of(text)]
            is_exact = is_exact and (shown[0].text, shown[2].text) == (label, text)
            parts += [Part(_(" with ") if room == ROOM_FOR_ARGUMENTS else ", ", "words"), *shown]
            room -= len(label) + len(text)
        if left_out:
            parts.append(Part(_(" (arguments not shown: %d)") % left_out, "words"))
        return Line(parts, shows_all_terms=is_exact and not left_out)

    def terms(self, payload: Payload) -> list[Term]:
        return []
