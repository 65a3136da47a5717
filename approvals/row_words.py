"""The words that Mehet itself puts on a proposal's row, in every language, and the proposals that show each.

They are not stored with a proposal, because they change with its state and with the tenant's configuration.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from django.conf import settings
from django.db.models import F, Q
from django.utils import translation
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.kinds.base import Payload, Shape
from approvals.models import Decision, Kind, State
from approvals.tenant_config import TenantConfig
from formats.folding import plain
from formats.messages import PLACEHOLDER
from formats.search_terms import PUNCTUATION

SHORTEST_START = 3  # Letters. Fewer are the start of too many words.
NAMES_ITS_DECIDERS = ~Q(state__in=[State.PENDING, State.EXPIRED, State.WITHDRAWN])


def decided(by: Q) -> Q:
    return NAMES_ITS_DECIDERS & Q(pk__in=Decision.objects.filter(by, voided=False).values("proposal"))


def _split(text: str) -> set[str]:
    bare = re.sub(r"%(\(\w+\))?[sd]", " ", PLACEHOLDER.sub(" ", text))
    return {word.strip(PUNCTUATION) for word in plain(bare).split()} - {""}


def _in_line(shape: Shape, payload: Payload) -> set[str]:
    return _split(" ".join(part.text for part in shape.line(payload).parts if part.role == "words"))


def _of_kind(kind: Kind) -> Iterator[tuple[set[str], Q]]:
    shape, is_of_kind = kind.shape, Q(kind=kind.pk)
    yield _split(f"{shape.label} {kind.line}"), is_of_kind
    yield _split(str(shape.done)), is_of_kind & Q(state=State.EXECUTED)
    sample = shape.sample() | ({"arguments": {"name": ""}} if kind.is_tool_call else {})
    always = usual = _in_line(shape, sample)
    # Leaving each field out shows which words come with it, such as "payment", and which take its place.
    for field in sample:
        with suppress(KeyError):  # The line cannot do without it.
            without = _in_line(shape, {name: value for name, value in sample.items() if name != field})
            always = always & without
            yield usual - without, is_of_kind & Q(payload__has_key=field)
            yield without - usual, is_of_kind & ~Q(payload__has_key=field) & ~Q(customer="")
    yield always, is_of_kind


def _of_states() -> Iterator[tuple[str, Q]]:
    for state in State:
        yield str(state.label), Q(state=state)
    yield _("Failed · it did not happen"), Q(state=State.FAILED)
    yield _("Unknown · it may have happened"), Q(state=State.UNKNOWN)
    yield _("It happened after all"), Q(state=State.EXECUTED, needs_attention=True)
    yield _("Accepted · pending at %s"), Q(state=State.EXECUTED, is_provisional=True)
    yield _("Sent, waiting for %s"), Q(state=State.EXECUTING, accepted_at__isnull=False)
    yield _("Scheduled for %s"), Q(state=State.APPROVED, not_before__isnull=False)
    yield _("Sending…"), Q(state=State.EXECUTING, lease__isnull=False)
    yield _("No luck yet · trying again"), Q(state=State.EXECUTING, lease=None, accepted_at=None)
    yield _("Approved · waits for an earlier proposal"), Q(state=State.APPROVED, run_at=None)
    yield _("Nobody can approve"), Q(state=State.PENDING, is_stuck=True)
    yield _("Too few approvers"), Q(state=State.PENDING, is_stuck=True)
    yield _("Waits for an answer"), Q(state=State.PENDING, is_asked=True)
    yield _("Answered"), Q(state=State.PENDING, is_asked=False) & ~Q(questions=[])
    yield _("Answered, with new terms"), Q(state=State.PENDING, is_asked=False, is_revised=True)
    yield _("Edited from %(amount)s"), Q(proposed_minor__isnull=False) & ~Q(proposed_minor=F("amount_minor"))
    yield _("Settled"), Q(settled_at__isnull=False)
    yield _("by %(who)s"), NAMES_ITS_DECIDERS
    yield " ".join(ngettext("%(count)s note", "%(count)s notes", count) for count in (1, 2)), Q(notes__gt=0)
    yield "erased", Q(erased_at__isnull=False)


@lru_cache(maxsize=256)
def _vocabulary(config: TenantConfig) -> dict[str, list[Q]]:
    vocabulary = defaultdict(list)
    for language, _name in settings.LANGUAGES:
        with translation.override(language):
            found = [each for kind in config.kinds.values() for each in _of_kind(kind)]
            found += [(_split(text), condition) for text, condition in _of_states()]
        for words, condition in found:
            for word in words:
                vocabulary[word].append(condition)
    return dict(vocabulary)


def showing(word: str, config: TenantConfig) -> list[Q]:
    """The conditions under which a row has that word, or one that starts with it. Any one is enough."""
    wanted = plain(word)

    def is_it(shown: str) -> bool:
        return shown == wanted or (len(wanted) >= SHORTEST_START and shown.startswith(wanted))

    conditions = [each for shown, found in _vocabulary(config).items() if is_it(shown) for each in found]
    if people := [pk for pk, member in config.members.items() if any(map(is_it, _split(member.name)))]:
        conditions.append(decided(Q(member__in=people) | Q(on_behalf_of__in=people)))
    if wanted in _for_someone():
        conditions.append(decided(Q(on_behalf_of__isnull=False)))
    return list(dict.fromkeys(conditions))


@lru_cache
def _for_someone() -> set[str]:
    words: set[str] = set()
    for language, _name in settings.LANGUAGES:
        with translation.override(language):
            words |= _split(_("%(deputy)s for %(absent)s"))
    return words
