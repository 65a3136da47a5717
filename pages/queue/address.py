"""The way back to the queue, with the sort and the filters that the person had chosen."""

from urllib.parse import parse_qsl, urlencode, urlsplit

from django.http import HttpRequest

from tenants.models import Member


def queue_address(member: Member, query: str) -> str:
    """Only the query comes from the request, so the address cannot lead anywhere else."""
    kept = urlencode(parse_qsl(query))
    return f"/t/{member.tenant.slug}/" + (f"?{kept}" if kept else "")


def query_came_from(request: HttpRequest, member: Member) -> str:
    """The queue's query, if the request was sent from the queue."""
    try:
        referrer = urlsplit(request.headers.get("Referer", ""))
    except ValueError:
        return ""
    return referrer.query if referrer.path == queue_address(member, "") else ""


def queue_came_from(request: HttpRequest, member: Member) -> str:
    return queue_address(member, query_came_from(request, member))
