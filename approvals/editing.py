"""Turns what a supervisor typed, or what an agent revised, into a new payload."""

import copy
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext as _

from approvals.errors import Invalid
from approvals.kinds.base import Payload, Term
from approvals.kinds.line import as_text
from approvals.models import Kind, Proposal
from formats import money
from formats.json_values import exact_number, faults
from tenants.audit.audit_log import events_of

OWN_FIELDS = ("csrfmiddlewaretoken", "version", "_shown_at")
ESCAPE = "payload."


def input_name(term: Term) -> str:
    """A term's own name, unless that would clash with a field that every decision has."""
    return ESCAPE + term.name if term.name in OWN_FIELDS or term.name.startswith(ESCAPE) else term.name


def typed_in(posted: Mapping[str, Any]) -> dict[str, str]:
    return {name.removeprefix(ESCAPE): posted[name] for name in posted if name not in OWN_FIELDS}


def typed_form(term: Term) -> str:
    """A term's value as it stands in its input."""
    if term.value is None:
        return ""
    if term.control == "amount":
        return money.as_typed(as_text(term.value))
    if term.control == "list":
        return "\n".join(term.value)
    return json.dumps(term.value, ensure_ascii=False) if term.control == "json" else as_text(term.value)


def _is_untouched(term: Term, typed: str) -> bool:
    """Browsers change line breaks: a text area sends CRLF, and a one-line input drops them."""
    shown = typed_form(term).replace("\r\n", "\n").replace("\r", "\n")
    return typed == shown or (term.control == "text" and typed == shown.replace("\n", ""))


def own_changes(proposal: Proposal, kind: Kind, seen_version: int, typed: Mapping[str, str]) -> dict[str, str]:
    """What the person changed in the version that they saw. The rest would undo a later edit or revision."""
    events = events_of(proposal)
    edits = events.filter(Q(action="proposal.edited") | Q(action="proposal.answered", data__revised=True))
    later = edits.filter(data__version__gt=seen_version).select_related("text").order_by("id").first()
    if later is None:
        return dict(typed)
    seen = (
        {term.name: term for term in kind.editable_terms(later.text.content["before"])}
        if hasattr(later, "text")
        else {}
    )
    return {
        name: text
        for name, text in typed.items()
        if name in seen and not _is_untouched(seen[name], text.replace("\r\n", "\n"))
    }


def _value_of(term: Term, typed: str, currency: str) -> Any:
    typed = typed.strip()
    if term.control == "list":
        return [line.strip() for line in typed.splitlines() if line.strip()]
    if not typed:
        return None
    if term.control == "amount" and currency:
        try:
            return money.as_plain(typed, currency)
        except ValueError as error:
            raise Invalid([(term.name, str(error))]) from error
    if term.control != "json":
        return typed
    try:
        return json.loads(typed, parse_float=exact_number)
    except (ValueError, ArithmeticError, RecursionError):
        example = typed_form(term)[:60] or "12.5"
        raise Invalid([(term.name, _("Write it the way that %s is written.") % example)]) from None


def edited_payload(kind: Kind, payload: Payload, typed: Mapping[str, str]) -> Payload:
    terms = {term.name: term for term in kind.editable_terms(payload)}
    edited = copy.deepcopy(payload)
    for name, raw in typed.items():
        text = raw.replace("\r\n", "\n")
        if name not in terms:
            if name in payload and as_text(payload[name]) == text:
                continue
            raise Invalid([(name, _("This field cannot be edited. Reject the proposal instead."))])
        if _is_untouched(terms[name], text):
            continue
        *parents, last = terms[name].path
        holder: Any = edited
        for step in parents:
            holder = holder[step]
        holder[last] = _value_of(terms[name], text, kind.shape.keys(payload).currency)
        if holder[last] is None and not parents:
            del holder[last]
    Invalid.raise_any(faults(edited))
    return kind.shape.validate(edited)


def _at(payload: Payload, path: tuple[str | int, ...]) -> Any:
    value: Any = payload
    with suppress(LookupError, TypeError):
        for step in path:
            value = value[step]
        return value
    return None


def revised_payload(kind: Kind, payload: Payload, given: Payload) -> Payload:
    """An agent's new payload, which may differ only where a supervisor's edit could."""
    revised, allowed = kind.validated(given), copy.deepcopy(payload)
    for term in kind.editable_terms(payload):
        *parents, last = term.path
        holder = _at(allowed, tuple(parents))
        holder[last] = _at(revised, term.path)
    fixed = sorted(name for name in allowed.keys() | revised.keys() if allowed.get(name) != revised.get(name))
    Invalid.raise_any((name, "This cannot be revised. Withdraw the proposal, and make another.") for name in fixed)
    return revised


def changed_terms(kind: Kind, before: Payload, after: Payload) -> list[tuple[Term, Any]]:
    """Each term that differs, as it is now, and what it was."""
    terms = kind.shape.terms(after)
    return [(term, _at(before, term.path)) for term in terms if _at(before, term.path) != term.value]
