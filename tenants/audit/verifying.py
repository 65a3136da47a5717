"""Finds the first fault in a chain, whether it comes from the database or from an export."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path

from django.db.models import Exists, OuterRef

from infra.db.batches import in_batches
from tenants.audit import audit_log, keys
from tenants.audit.exporting import Header, Link, header_of, pages_of_links
from tenants.audit.sealing import link_digest
from tenants.models import AuditEvent, Seal, SealingProgress, Tenant

LATE = timedelta(minutes=10)


class Broken(Exception):
    pass


@dataclass
class Verified:
    header: Header
    head: str = ""
    erased_texts: int = 0
    unsealed: int = 0
    first_late: str = ""

    def __str__(self) -> str:
        sentences = [f"{self.header.tenant}: {self.header.links} events are intact."]
        if self.erased_texts:
            sentences.append(f"The text beside {self.erased_texts} of them was erased.")
        if self.unsealed:
            sentences.append(f"{self.unsealed} more wait to be sealed.")
        if self.first_late:
            sentences.append(f"{self.first_late} Either no worker ran, or the chain was cut there and sealed again.")
        return " ".join(sentences)


def _named(link: Link) -> str:
    about = f" ({link.event.get('action')!r} at {link.event.get('at')!r})" if link.event else ""
    return f"Event {link.event_id}{about}, number {link.number} in the chain,"


def _check(link: Link, number: int, previous: str, trusted: list[str]) -> None:
    is_signed = any(keys.is_signed(link.digest, link.signature, key) for key in trusted)
    if link.number > number and is_signed:
        raise Broken(f"Number {number} in the chain is missing, before event {link.event_id}.")
    if link.number != number:
        raise Broken(f"{_named(link)} was inserted.")
    if link.event is None:
        raise Broken(f"{_named(link)} is missing.")
    if (
        link.digest != link_digest(previous, number, link.event, link.is_genuine, link.sealed_at)
        or link.event["id"] != link.event_id
    ):
        raise Broken(f"{_named(link)} was changed.")
    if not is_signed:
        raise Broken(f"{_named(link)} was changed or inserted: its seal is not signed by this key.")
    if not link.is_genuine:
        raise Broken(
            f"{_named(link)} was inserted or changed before it was sealed, or written under another secret key."
        )
    if link.text is not None and audit_log.digest(link.text) != link.event["data"].get("text_digest"):
        raise Broken(f"{_named(link)} was changed: the text beside it is another.")


def verify(header: Header, links: Iterable[Link], public_key: str, earlier: Verified | None = None) -> Verified:
    """Only `earlier` can reveal that the newest events were cut off."""
    if not keys.is_signed(header.message, header.signature, public_key):
        raise Broken("The header was changed, or was signed by another key.")
    result, number = Verified(header), 0
    for number, link in enumerate(links, 1):
        # The last link vouches for all before it, so a retired key that leaks can rewrite nothing.
        _check(link, number, result.head, [public_key, *(header.retired_keys if number < header.links else [])])
        if earlier and number == earlier.header.links and link.digest != earlier.head:
            raise Broken(f"{_named(link)} is not what the earlier export has there. The chain was rewritten.")
        result.head = link.digest
        waited = datetime.fromisoformat(link.sealed_at) - datetime.fromisoformat((link.event or {})["at"])
        if waited > LATE and not result.first_late:
            result.first_late = f"{_named(link)} was sealed only at {link.sealed_at}."
        result.erased_texts += bool(link.event and "text_digest" in link.event["data"] and link.text is None)
    if number != header.links:
        raise Broken(f"It has {number} events, and its header counts {header.links}.")
    if earlier and number < earlier.header.links:
        raise Broken(
            f"The events from number {number + 1} on are missing. The earlier export has {earlier.header.links}."
        )
    return result


def verify_database(tenant: Tenant, earlier: Verified | None = None) -> Verified:
    """Call it with that tenant in scope."""
    progress = SealingProgress.objects.first() or SealingProgress()
    header = header_of(tenant)
    result = verify(header, chain.from_iterable(pages_of_links(header)), header.public_key, earlier)
    for event in in_batches(AuditEvent.objects.exclude(Exists(Seal.objects.filter(event_id=OuterRef("pk"))))):
        is_awaited = event.pk > progress.last_event_id or any(gap[0] <= event.pk <= gap[1] for gap in progress.gaps)
        if event.mac != audit_log.mac_of(event):
            raise Broken(f"Event {event.pk} ({event.action!r}) was inserted. It has no seal.")
        if not is_awaited:
            raise Broken(f"Event {event.pk} ({event.action!r}) was inserted, or its seal was removed.")
        result.unsealed += 1
    return result


def read_export(path: Path) -> tuple[Header, Iterator[Link]]:
    def documents() -> Iterator[Header | Link]:
        with path.open("rb") as file:
            for number, line in enumerate(filter(bytes.strip, file), 1):
                try:
                    yield (Header if number == 1 else Link).model_validate(json.loads(line))
                except (ValueError, RecursionError):
                    raise Broken(f"Line {number} of {path} is not a part of an audit export.") from None

    rest = documents()
    if not isinstance(header := next(rest, None), Header):
        raise Broken(f"{path} is empty.")
    return header, (link for link in rest if isinstance(link, Link))
