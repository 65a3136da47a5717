"""POST /v1/traces: OTLP over HTTP, as protobuf or JSON."""

import base64
import itertools
import json
import threading
import zlib
from contextlib import ExitStack
from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from django_scopes import scope
from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from agents.access import keys, rate_limit
from agents.models import Agent
from agents.traces import ingest
from approvals.errors import TooMany
from infra.db.errors import DATABASE_DOWN

PATH = "/v1/traces"
LARGEST_BODY = (
    64 * 1024 * 1024
)  # Before unpacking, and after. Exporters send up to this, and drop a batch that gets 413.
MOST_SPANS = 10_000
PROTOBUF, JSON = "application/x-protobuf", "application/json"
IDS = ("traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id")
# The size limit is for long texts. A body of tiny parts takes a hundred times its size in memory, so those are counted.
MOST_JSON_OBJECTS = 500_000
MOST_CONTROL_BYTES = 4_000_000  # Every small part of a protobuf message has its length in one.
CONTROL_BYTES = bytes(range(32))
SMALL_BODY = 1024 * 1024
TOO_MANY_PARTS = "The batch has too many spans or attributes. Send smaller batches."

_large_in_memory = threading.BoundedSemaphore(2)


class Refused(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        self.status, self.message = status, message


def _answer(message: Message, content_type: str | None, status: HTTPStatus = HTTPStatus.OK) -> HttpResponse:
    if content_type == PROTOBUF:
        return HttpResponse(message.SerializeToString(), content_type=PROTOBUF, status=status)
    return HttpResponse(json_format.MessageToJson(message), content_type=JSON, status=status)


def too_large(content_type: str | None) -> HttpResponse:
    message = "The body is larger than 64 MiB. Send smaller batches."
    return _answer(Status(message=message), content_type, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)


def _unpacked(request: HttpRequest) -> bytes:
    """At most one byte more than the limit."""
    body, encoding = request.read(LARGEST_BODY + 1), request.headers.get("Content-Encoding", "identity").lower()
    if encoding == "identity" or len(body) > LARGEST_BODY:
        return body
    if encoding not in ("gzip", "deflate"):
        raise Refused(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Content-Encoding must be gzip or deflate, or absent.")
    unpacker = zlib.decompressobj(wbits=32 + zlib.MAX_WBITS)
    body = unpacker.decompress(body, LARGEST_BODY + 1)
    if len(body) <= LARGEST_BODY and (not unpacker.eof or unpacker.unused_data):
        raise zlib.error("it is not one whole compressed stream")
    return body


def _with_base64_ids(fields: dict[str, Any]) -> dict[str, Any]:
    """OTLP writes ids in hex, which protobuf's JSON reader would silently take for base64."""
    ids = {name: fields[name] for name in IDS if isinstance(fields.get(name), str)}
    return fields | {name: base64.b64encode(bytes.fromhex(text)).decode() for name, text in ids.items()}


def _parsed(body: bytes, content_type: str | None) -> ExportTraceServiceRequest:
    if content_type == PROTOBUF:
        if len(body) - len(body.translate(None, CONTROL_BYTES)) > MOST_CONTROL_BYTES:
            raise Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, TOO_MANY_PARTS)
        return ExportTraceServiceRequest.FromString(body)
    objects = itertools.count(1)

    def read_object(fields: dict[str, Any]) -> dict[str, Any]:
        if next(objects) > MOST_JSON_OBJECTS:
            raise Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, TOO_MANY_PARTS)
        return _with_base64_ids(fields)

    document = json.loads(body, object_hook=read_object)
    if not isinstance(document, dict):
        raise ValueError("it must be an object")
    return json_format.ParseDict(document, ExportTraceServiceRequest(), ignore_unknown_fields=True)


def _receive(request: HttpRequest) -> HttpResponse:
    agent = keys.authenticate(keys.secret_in(request.headers.get("Authorization", "")))
    if agent is None:
        raise Refused(HTTPStatus.UNAUTHORIZED, keys.HOW_TO_SIGN_IN)
    rate_limit.admit(agent)
    if request.content_type not in (PROTOBUF, JSON):
        raise Refused(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"Content-Type must be {PROTOBUF} or {JSON}.")
    with ExitStack() as room:
        return _store(request, agent, room)


def _take_room(room: ExitStack) -> None:
    if not _large_in_memory.acquire(timeout=1):
        raise Refused(HTTPStatus.SERVICE_UNAVAILABLE, "Other large batches are being read. Send this one again.")
    room.callback(_large_in_memory.release)


def _store(request: HttpRequest, agent: Agent, room: ExitStack) -> HttpResponse:
    try:
        if len(body := _unpacked(request)) > LARGEST_BODY:
            return too_large(request.content_type)
        if len(body) > SMALL_BODY:
            _take_room(room)
        batch = _parsed(body, request.content_type)
    except (ValueError, RecursionError, zlib.error, DecodeError, json_format.ParseError) as error:
        raise Refused(HTTPStatus.BAD_REQUEST, f"The body cannot be read as OTLP: {str(error)[:300]!a}") from error
    groups = [scoped.spans for resource in batch.resource_spans for scoped in resource.scope_spans]
    if sum(map(len, groups)) > MOST_SPANS:
        raise Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A request may hold {MOST_SPANS} spans at most.")
    with scope(tenant=agent.tenant_id):
        rejected = ingest.store(agent, [span for group in groups for span in group])
    response = ExportTraceServiceResponse()
    if rejected:
        response.partial_success.rejected_spans = rejected.total()
        response.partial_success.error_message = " ".join(rejected)
    return _answer(response, request.content_type)


@csrf_exempt
@require_POST
def receive(request: HttpRequest) -> HttpResponse:
    try:
        return _receive(request)
    except Refused as refusal:
        response = _answer(Status(message=refusal.message), request.content_type, refusal.status)
        if refusal.status == HTTPStatus.UNAUTHORIZED:
            response["WWW-Authenticate"] = "Bearer"
        return response
    except TooMany as error:
        response = _answer(Status(message=str(error)), request.content_type, error.status)
        response["Retry-After"] = error.retry_after
        return response
    except DATABASE_DOWN:  # Exporters try again after a 503, and never after a 500.
        status = Status(message="The database is out of reach.")
        return _answer(status, request.content_type, HTTPStatus.SERVICE_UNAVAILABLE)
