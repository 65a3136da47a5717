from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.kinds.base import BuiltIn, Payload, Term, label_of
from approvals.kinds.fields import Id, Message, Name, OptionalId, Reason, Strict
from approvals.kinds.line import UNVERIFIED, Line, Part, Verified, customer_parts, fill
from formats.hidden_text import one_line

ROOM_FOR_RESOLUTION = 70  # Characters. The resolution is a term, so a longer one is read in the panel.


class ComplaintClosurePayload(Strict):
    """Close an escalated complaint. The reply, if any, is sent to the customer."""

    complaint_id: Id
    resolution: Reason
    customer_id: OptionalId = None
    customer_name: Name | None = None
    reply: Message | None = None


class ComplaintClosure(BuiltIn):
    name = "complaint_closure"
    label = gettext_lazy("Complaint closure")
    done = gettext_lazy("Closed")
    model = ComplaintClosurePayload
    subject_field = "complaint_id"
    example = {
        "complaint_id": "8841",
        "resolution": "Replacement delivered",
        "customer_id": "C-1042",
        "customer_name": "Example Books",
        "reply": "Your replacement was delivered today. We are sorry for the trouble.",
    }

    def line(self, payload: Payload, verified: Verified = UNVERIFIED) -> Line:
        customer = customer_parts(payload, verified.name)
        parts = fill(
            _("Close complaint {complaint} of {customer}") if customer else _("Close complaint {complaint}"),
            {"complaint": Part.of(payload["complaint_id"], "key"), "customer": customer},
        )
        if "reply" in payload:
            parts.append(Part(_(", with a reply"), "words"))
        resolution = Part.of(payload["resolution"])
        if len(resolution.text) > ROOM_FOR_RESOLUTION:
            return Line(parts, one_line(payload["resolution"]), shows_all_terms=False)
        return Line([*parts, Part(": ", "words"), resolution], shows_all_terms="reply" not in payload)

    def terms(self, payload: Payload) -> list[Term]:
        return [Term((name,), label_of(name), payload.get(name), "long") for name in ("resolution", "reply")]

    def action(self, payload: Payload) -> str:
        return _("Close and send the reply") if "reply" in payload else _("Close the complaint")
