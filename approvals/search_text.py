"""What the history is searched by."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Q
from django_scopes import get_scope

from approvals.changes import Changes
from approvals.matching import matching
from approvals.models import Proposal
from approvals.tenant_config import current_config
from formats.folding import folded, unsplit
from formats.hidden_text import one_line
from formats.ids import id_key
from formats.search_terms import phrases_in

REFERENCE_FIELDS = ("reference", "id")
LONGEST_TEXT = 60_000


def with_id(text: str) -> Q:
    """The proposals whose subject or customer it is, in any spelling."""
    return Q(subject_key=key) | Q(customer_key=key) if (key := id_key(text)) else Q(pk=None)


def containing(typed: str) -> Q:
    """The proposals whose rows or text have all that a person typed into a search box. Call it in a tenant's scope."""
    if not (phrases := phrases_in(typed)):
        return Q()
    return matching(phrases, current_config(get_scope()["tenant"]))


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif value not in (None, ""):
        yield str(value)


def with_words(search_text: str, *values: Any) -> str:
    """It only grows, so that a proposal is still found by what it said before an edit."""
    new = dict.fromkeys(f" {unsplit(folded(leaf))} " for leaf in _leaves(list(values)))
    return search_text + "".join(words for words in new if words not in search_text)[:LONGEST_TEXT]


def reference_in(result: Any) -> str:
    fields = result if isinstance(result, dict) else {}
    return one_line(
        str(next((fields[name] for name in REFERENCE_FIELDS if isinstance(fields.get(name), str | int)), ""))
    )[:100]


def columns_after(proposal: Proposal, values: Changes, remark: str = "") -> Changes:
    columns: Changes = {"reference": reference_in(values["result"])} if "result" in values else {}
    found = values.get("verified_name"), values.get("subject"), values.get("customer")
    text = with_words(proposal.search_text, values.get("payload"), *found, columns, remark)
    return columns | {"search_text": text} if text != proposal.search_text else columns
