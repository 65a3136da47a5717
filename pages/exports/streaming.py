from collections.abc import Iterator
from typing import Any

from django.http import HttpRequest, StreamingHttpResponse
from django.utils import translation
from django.utils.http import content_disposition_header

from tenants.audit import audit_log
from tenants.memberships import inside
from tenants.models import Member, Tenant

CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "jsonl": "application/jsonl",
    "zip": "application/zip",
}


def download(
    request: HttpRequest,
    tenant: Tenant,
    member: Member | None,
    pieces: Iterator[str] | Iterator[bytes],
    name: str,
    *,
    what: str,
    filters: dict[str, Any] | None = None,
) -> StreamingHttpResponse:
    """Audits the export before its first byte leaves.

    Each piece may be made in another thread, long after the view, so each gets the view's surroundings anew.
    """
    language, ending = translation.get_language(), name.rpartition(".")[2]

    def next_piece() -> str | bytes | None:
        with inside(tenant), translation.override(language):
            return next(pieces, None)

    headers = {"Content-Disposition": content_disposition_header(True, f"{tenant.slug}-{name}")}
    if request.method == "HEAD":
        return StreamingHttpResponse((), content_type=CONTENT_TYPES[ending], headers=headers)
    audit_log.record_export(tenant, what, ending, by=request.user.get_username(), actor=member, filters=filters)
    return StreamingHttpResponse(iter(next_piece, None), content_type=CONTENT_TYPES[ending], headers=headers)
