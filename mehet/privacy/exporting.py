"""What Mehet holds on one customer, as a ZIP file that can be handed to them."""

import json
import re
import tempfile
import zipfile
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import QuerySet
from django.utils import timezone

from agents.models import Run, RunEvent
from approvals.models import Attachment, Proposal, SpotCheck
from approvals.tenant_config import TenantConfig
from connectors.redaction import map_texts
from formats.folding import plain
from formats.ids import id_key
from formats.mentions import Mentions
from mehet.privacy.erasure import SHORT_NUMBER, Found
from tenants.models import AuditText

WORD = re.compile(r"\w+")
ESCAPE = re.compile(r"\\+[nrt]")  # Of JSON, whose letter would join the next word.
COLUMNS = (
    *("id", "state", "created_at", "settled_at", "reference", "payload", "original_payload"),
    *("rationale", "evidence", "conversation", "metadata", "result"),
)


def _of_others(found: Found) -> QuerySet[Proposal]:
    return Proposal.objects.exclude(customer_key__in=["", *found.keys])


def theirs(found: Found) -> list[Proposal]:
    """An erasure takes whatever mentions them. An export takes only what is surely about them and nobody else."""
    own = [proposal for proposal in found.proposals if proposal.customer_key]
    subjects = {(each.family, each.subject_key) for each in own if each.subject}
    shared = _of_others(found).filter(subject_key__in={key for _family, key in subjects})
    subjects -= set(shared.values_list("family", "subject_key"))
    unnamed = [
        each for each in found.proposals if not each.customer_key and (each.family, each.subject_key) in subjects
    ]
    return sorted(own + unnamed, key=lambda proposal: proposal.created_at)


def _files_of(proposal: Proposal, own: set[UUID]) -> Iterator[tuple[str, Attachment]]:
    for file in proposal.files.defer("content", "thumbnail"):
        if own.issuperset(file.proposals.values_list("pk", flat=True)):
            # Its name is the agent's, so it may be a path, or name someone else.
            ending = re.search(r"\.[A-Za-z0-9]{1,5}\Z", file.name)
            yield f"files/{file.pk}{ending[0] if ending else ''}", file


def _proposal(proposal: Proposal, config: TenantConfig, files: list[tuple[str, Attachment]]) -> dict[str, Any]:
    # After a failed check, the record that was found may well be another customer's.
    is_verified = all(result["outcome"] == "passed" for result in proposal.check_results)
    checks = [
        {"facts": dict(map(tuple, result["facts"])), "messages": result.get("messages", [])}
        for result in (proposal.check_results if is_verified else ())
    ]
    notes = AuditText.objects.filter(
        event__object_type="proposal",
        event__object_id=str(proposal.pk),
        event__action__in=["proposal.noted", "proposal.passed", "proposal.resolved"],
    )
    answered = SpotCheck.objects.filter(proposal=proposal, is_wrong__isnull=False)
    return {name: getattr(proposal, name) for name in COLUMNS} | {
        "kind": config.kind_of(proposal).name,
        "error": proposal.error and proposal.error["message"],
        "verified_name": proposal.verified_name if is_verified else "",
        "checks": checks,
        "questions": [{"text": each["text"], "answer": each["answer"]} for each in proposal.questions],
        "decisions": list(proposal.decisions.values("at", "verdict", "reason", "voided")),
        "spot_checks": list(answered.values("answered_at", "is_wrong", "reason")),
        "notes": [
            {"at": at, "text": text["reason"]}
            for at, text in notes.order_by("pk").values_list("event__at", "content")
            if text.get("reason")
        ],
        "files": [{"path": path, "name": file.name} for path, file in files],
    }


def _run(run: Run, own: set[UUID]) -> dict[str, Any]:
    """A tool's answer can list any number of people, so only the conversation of a run that is all theirs is given."""
    proposals = set(Proposal.objects.filter(trace_id=run.trace_id).values_list("pk", flat=True))
    events = RunEvent.objects.filter(run=run.pk, type__in=["message", "output"])
    conversation = list(events.values("at", "type", "data")) if proposals and proposals <= own else []
    return {"id": run.trace_id, "created_at": run.created_at, "conversation": conversation}


def _other_customers(found: Found, own: list[Proposal], text: str) -> Mentions:
    """The ids and names of other customers that the text may hold. Looking for all of them would take too long."""
    words = set(WORD.findall(plain(text)))
    names = {id_key(str(name)) for each in own for name in (each.customer, each.payload.get("customer_name", ""))}
    rows = _of_others(found).values_list("customer", "verified_name", "payload__customer_name").distinct()
    terms = {term for row in rows.iterator() for term in row if isinstance(term, str)}
    return Mentions(
        [
            term
            for term in terms
            if (its_words := WORD.findall(plain(term))) and words.issuperset(its_words)
            if id_key(term) not in names and not SHORT_NUMBER.fullmatch(id_key(term))
        ]
    )


def exported(found: Found, config: TenantConfig) -> Iterator[bytes]:
    proposals = theirs(found)
    own = {proposal.pk for proposal in proposals}
    files = {proposal.pk: list(_files_of(proposal, own)) for proposal in proposals}
    held = {
        "proposals": [_proposal(proposal, config, files[proposal.pk]) for proposal in proposals],
        "runs": [_run(run, own) for run in found.runs],
    }
    text = json.dumps(held, cls=DjangoJSONEncoder, ensure_ascii=False)
    others = _other_customers(found, proposals, ESCAPE.sub(" ", text))
    document = {
        "tenant": config.tenant.name,
        "exported_at": timezone.now().isoformat(timespec="seconds"),
        "customer_ids": found.spellings,
        "other_proposals_that_mention_them": len(found.proposals) - len(proposals) + len(found.others),
        **map_texts(json.loads(text), others.erased),
    }
    with tempfile.TemporaryFile() as output:
        with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("customer.json", json.dumps(document, indent=2, ensure_ascii=False))
            for path, file in dict(pair for pairs in files.values() for pair in pairs).items():
                content = Attachment.objects.values_list("content", flat=True).get(pk=file.pk)
                archive.writestr(path, bytes(content))
        output.seek(0)
        yield from iter(lambda: output.read(1 << 16), b"")
