"""A chain as JSON Lines: a signed header, then one link on each line."""

import json
from collections.abc import Iterator
from typing import Any, Literal

from django.utils import timezone
from pydantic import BaseModel, ConfigDict

from connectors.redaction import HIDDEN, map_texts, without_keys
from tenants.audit import audit_log, keys
from tenants.audit.sealing import event_document
from tenants.models import AuditEvent, Principal, Seal, Tenant

PAGE = 1000


class Header(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    format: Literal["mehet-audit/1"] = "mehet-audit/1"
    tenant: str
    exported_at: str
    links: int
    public_key: str
    retired_keys: list[str]
    actors: dict[str, str]
    signature: str = ""

    @property
    def message(self) -> str:
        return "header " + audit_log.digest(self.model_dump(exclude={"signature"}))


class Link(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    number: int
    event_id: int
    event: dict[str, Any] | None  # None if it is missing from the database.
    text: Any
    is_genuine: bool
    sealed_at: str
    digest: str
    signature: str


def header_of(tenant: Tenant) -> Header:
    header = Header(
        tenant=tenant.slug,
        exported_at=timezone.now().isoformat(timespec="seconds"),
        links=Seal.objects.order_by("number").values_list("number", flat=True).last() or 0,
        public_key=keys.public_key(),
        retired_keys=keys.retired_keys(endorsed_by=keys.public_key()),
        actors={str(pk): handle for pk, handle in Principal.objects.values_list("pk", "handle")},
    )
    return header.model_copy(update={"signature": keys.sign(header.message)})


def pages_of_links(header: Header) -> Iterator[list[Link]]:
    seals, reached = Seal.objects.filter(number__lte=header.links).order_by("number"), 0
    while page := list(seals.filter(number__gt=reached)[:PAGE]):
        events = AuditEvent.objects.select_related("text").in_bulk([seal.event_id for seal in page])
        yield [_link(seal, events.get(seal.event_id)) for seal in page]
        reached = page[-1].number


def _link(seal: Seal, event: AuditEvent | None) -> Link:
    return Link(
        **{
            name: getattr(seal, name)
            for name in ("number", "event_id", "is_genuine", "sealed_at", "digest", "signature")
        },
        event=event_document(event) if event else None,
        text=event.text.content if event and hasattr(event, "text") else None,
    )


def _has_key_in_address(link: Link) -> bool:
    """Events of format 1 hold a connection's whole address. A text cannot be altered, so it is left out."""
    changes = link.text.get("changes", {}) if isinstance(link.text, dict) else {}
    addresses = [value for name in audit_log.address_fields() for value in changes.get(name, ())]
    return bool(map_texts(addresses, lambda text: text if HIDDEN in text else without_keys(text)) != addresses)


def exported(tenant: Tenant) -> Iterator[str]:
    header = header_of(tenant)
    yield json.dumps(header.model_dump()) + "\n"
    for page in pages_of_links(header):
        documents = (link.model_dump() | ({"text": None} if _has_key_in_address(link) else {}) for link in page)
        yield "".join(json.dumps(document) + "\n" for document in documents)
