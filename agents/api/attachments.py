from http import HTTPStatus

from django.core.exceptions import SuspiciousOperation
from django.http import HttpResponse
from django.http.multipartparser import MultiPartParserError
from ninja import Router

from agents.api.answers import answers, as_json
from agents.api.auth import AgentRequest, in_agents_tenant
from agents.api.schemas import body_documentation
from approvals import attachments
from approvals.errors import Invalid
from approvals.schemas import AttachmentOut

router = Router(tags=["Proposals"])

FORM = {"type": "object", "required": ["file"], "properties": {"file": {"type": "string", "format": "binary"}}}


@router.post(
    "/attachments",
    summary="Upload a file for a proposal",
    response=answers({201: AttachmentOut}, 403, 413, 422),
    openapi_extra=body_documentation("multipart/form-data", FORM),
)
@in_agents_tenant
def upload_attachment(request: AgentRequest) -> HttpResponse:
    """An image, a PDF or plain text, of up to 10 MiB. Name its id in a proposal or an answer within a day."""
    try:
        [file] = request.FILES.getlist("file")
    except (ValueError, MultiPartParserError, SuspiciousOperation):
        raise Invalid([("file", "Send one file with its name, as multipart/form-data, in the field file.")]) from None
    stored = attachments.store(request.auth, file.name or "", file.read())
    return as_json(AttachmentOut(**stored.entry), HTTPStatus.CREATED)
