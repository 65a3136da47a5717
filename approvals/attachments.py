"""Stores the files that agents upload, ties them to proposals, and deletes those that nothing needs."""

import hashlib
import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Sum
from django.utils import timezone

from approvals.errors import Invalid, NotAllowed, TooLarge, TooMany
from approvals.models import Attachment, Proposal
from formats import file_types
from formats.hidden_text import one_line
from formats.json_values import clean_text
from tenants.models import Principal

MIB = 1024 * 1024
LARGEST_FILE = 10 * MIB
LONGEST_NAME = 150
DAY = timedelta(days=1)  # The span of the quota, and the life of a file that no proposal names.
ROW_BYTES = 1024  # What a file counts beyond its size, so that tiny ones use up the quota too.
BATCH = 200

_LIGHT = ("content", "thumbnail")


def _tidy_name(name: str, content_type: str) -> str:
    plain = one_line(clean_text(re.split(r"[/\\]", name)[-1]))[-LONGEST_NAME:].strip(". ") or "file"
    return file_types.with_true_extension(plain, content_type)


def store(uploader: Principal, name: str, content: bytes) -> Attachment:
    """The same file again is the same attachment, so an upload is safe to retry."""
    if uploader.is_suspended:
        raise NotAllowed("An admin has suspended this agent.")
    if len(content) > LARGEST_FILE:
        raise TooLarge("The file is larger than 10 MiB.")
    if (judged := file_types.judged(content)) is None:
        cause = "Must be an image, a PDF or plain text. HTML and SVG are not taken." if content else "It is empty."
        raise Invalid([("file", cause)])
    now, name, digest = timezone.now(), _tidy_name(name, judged.content_type), hashlib.sha256(content).hexdigest()
    recent = Attachment.objects.filter(uploader=uploader.pk, uploaded_at__gt=now - DAY).defer(*_LIGHT)
    with transaction.atomic():
        Principal.objects.select_for_update(no_key=True).get(pk=uploader.pk)  # So that parallel uploads add up.
        if earlier := recent.filter(digest=digest, name=name).first():
            recent.filter(pk=earlier.pk).update(uploaded_at=now)  # Its sender expects a day in which to use it.
            return earlier
        used = recent.aggregate(size=Sum("size", default=0), count=Count("pk"))
        if used["size"] + used["count"] * ROW_BYTES + len(content) > uploader.upload_mib_per_day * MIB:
            raise TooMany(f"You may upload {uploader.upload_mib_per_day} MiB in 24 hours.", retry_after=3600)
        file = {"name": name, "size": len(content), "digest": digest, "content": content}
        return Attachment.objects.create(tenant_id=uploader.tenant_id, uploader_id=uploader.pk, **file, **vars(judged))


def entries_of(uploader_id: int, ids: Sequence[UUID]) -> list[dict[str, Any]]:
    """Locks the files, so that none expires before the caller has attached it."""
    if not ids:
        return []
    own = Attachment.objects.filter(uploader=uploader_id, pk__in=ids).defer(*_LIGHT)
    found = {file.pk: file for file in own.order_by("pk").select_for_update()}
    cause = "You have no attachment with this id. One that is not used within a day expires."
    Invalid.raise_any((f"attachments.{index}", cause) for index, each in enumerate(ids) if each not in found)
    return [found[each].entry for each in dict.fromkeys(ids)]


def attach(proposal: Proposal, entries: list[dict[str, Any]]) -> None:
    if ids := [entry["id"] for entry in entries]:
        Attachment.objects.filter(pk__in=ids, is_used=False).update(is_used=True)
        proposal.files.add(*ids)


def detach_all(proposal: Proposal) -> None:
    """Deletes its files, but for those that another proposal has too."""
    files = Attachment.objects.filter(pk__in=[entry["id"] for entry in proposal.attachments]).only("pk")
    if list(files.order_by("pk").select_for_update()):
        proposal.files.clear()
        files.filter(proposals=None).delete()


def delete_unused() -> None:
    expired = Attachment.of_all_tenants().filter(is_used=False, uploaded_at__lt=timezone.now() - DAY)
    with transaction.atomic():
        ids = list(expired.select_for_update(skip_locked=True).values_list("pk", flat=True)[:BATCH])
        expired.filter(pk__in=ids).only("pk").delete()
