"""Serves a proposal's files to the tenant's members, so that none can run as a page."""

from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from approvals.models import Attachment
from formats.file_types import SHOWN_BY_BROWSERS
from pages.access import member_view
from tenants.models import Member

POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox allow-downloads"


@require_safe
@member_view
def serve(request: HttpRequest, member: Member, attachment_id: UUID) -> HttpResponse:
    wants_thumbnail = "thumbnail" in request.GET
    file = Attachment.objects.filter(pk=attachment_id).defer("content" if wants_thumbnail else "thumbnail").first()
    if file is None:
        raise Http404
    if wants_thumbnail and file.thumbnail:
        return HttpResponse(bytes(file.thumbnail), "image/webp", headers={"Content-Security-Policy": POLICY})
    is_download = file.content_type not in SHOWN_BY_BROWSERS or "download" in request.GET
    headers = {
        "Content-Security-Policy": POLICY,
        "Content-Disposition": content_disposition_header(is_download, file.name),
    }
    return HttpResponse(bytes(file.content), file.content_type, headers=headers)
