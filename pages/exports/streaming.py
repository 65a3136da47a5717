from collections.abc import Iterator

from django.http import StreamingHttpResponse
from django.utils import translation
from django.utils.http import content_disposition_header

from tenants.memberships import inside
from tenants.models import Tenant

JSON_LINES = "application/jsonl"


def download(
    tenant: Tenant, pieces: Iterator[str] | Iterator[bytes], name: str, content_type: str
) -> StreamingHttpResponse:
    """Each piece may be made in another thread, long after the view, so each gets the view's surroundings anew."""
    language = translation.get_language()

    def next_piece() -> str | bytes | None:
        with inside(tenant), translation.override(language):
            return next(pieces, None)

    headers = {"Content-Disposition": content_disposition_header(True, f"{tenant.slug}-{name}")}
    return StreamingHttpResponse(iter(next_piece, None), content_type=content_type, headers=headers)
