"""Wakes this process's requests that wait for a proposal's outcome or question, or for a hosted run's next event."""

import asyncio
import logging
import threading
from collections.abc import Iterable
from functools import partial
from typing import Any
from uuid import UUID
from weakref import WeakValueDictionary

from channels.layers import get_channel_layer
from django.db.models import Q

from approvals.models import OUTCOMES, Proposal, State
from infra import push
from infra.db.threads import DatabaseThreads

logger = logging.getLogger(__name__)

GROUP = "awaited"
LONGEST_WAIT = 50  # Seconds. Proxies commonly give up after 60.
RECHECK_SECONDS = 5  # Pushes may be lost.
REJOIN_SECONDS = 3600  # Channel layers forget a group's members after a day.

_watched: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
_lock = threading.Lock()
_closing = threading.Event()


def watch(awaited: UUID | int) -> asyncio.Event:
    """Takes the id of a proposal or of a run. Call it before reading that, so that no change falls between."""
    with _lock:
        return _watched.setdefault(str(awaited), asyncio.Event())


def announce(awaited: UUID | int) -> None:
    push.publish_change(GROUP, awaited)


def follow_proposal(proposal: Proposal, **kwargs: Any) -> None:
    if proposal.has_outcome or proposal.has_open_question:
        announce(proposal.pk)


def _wake(ids: Iterable[str]) -> None:
    with _lock:
        events = [_watched.pop(each, None) for each in ids]
    for event in filter(None, events):
        event.set()


def _watched_ids() -> list[str]:
    with _lock:
        return list(_watched)


def is_closing() -> bool:
    return _closing.is_set()


def release_all() -> None:
    _closing.set()
    _wake(_watched_ids())


def _overlooked(ids: list[str]) -> list[str]:
    """Runs have no cheap test, so theirs are all woken."""
    runs = {each for each in ids if each.isdecimal()}
    ended = Proposal.of_all_tenants().filter(
        Q(state__in=OUTCOMES) | Q(state=State.PENDING, is_asked=True), pk__in=set(ids) - runs
    )
    return [*runs, *map(str, ended.values_list("pk", flat=True))]


async def poll_for_lost_pushes() -> None:
    """One query serves all the waiting requests of a process."""
    in_thread = DatabaseThreads(1, "waiting")
    while True:
        await asyncio.sleep(RECHECK_SECONDS)
        try:
            if ids := _watched_ids():
                _wake(await in_thread(partial(_overlooked, ids)))
        except Exception as error:
            logger.warning("What agents wait for could not be looked up: %r", error)


async def listen() -> None:
    """One listener serves all the waiting requests of a process."""
    layer: Any = get_channel_layer()
    while True:
        try:
            channel = await layer.new_channel()
            async with asyncio.timeout(REJOIN_SECONDS):
                await layer.group_add(GROUP, channel)
                while True:
                    _wake((await layer.receive(channel))["ids"])
        except TimeoutError:
            continue
        except Exception as error:
            logger.warning("Waiting agents get no pushes, and are answered within %s s: %r", RECHECK_SECONDS, error)
            await asyncio.sleep(RECHECK_SECONDS)
