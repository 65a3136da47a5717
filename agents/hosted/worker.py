"""Claims a run, plays its turn, and stores how that ended."""

import asyncio
import itertools
import logging
from concurrent import futures
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from django.db.models import F
from django.utils import timezone

from agents.hosted import states
from agents.hosted.journal import LEASE, Failure, Journal, Lost, Waiting, stopping
from agents.hosted.proposals import with_open_question
from agents.models import HostedRun, RunEvent, RunState
from formats.json_values import clean_text, made_storable
from infra import event_loops, logs
from infra.db.connections import release_database
from infra.db.errors import DATABASE_DOWN
from tenants import restore_detection

if TYPE_CHECKING:
    from agents.hosted.turn import Reply

logger = logging.getLogger(__name__)

PHRASE_SECONDS = 4
MOST_PHRASES = 30  # In one stretch of work.
HELD_FOR = timedelta(seconds=10)


def work_on(run_id: int) -> None:
    due = HostedRun.objects.filter(pk=run_id, due_at__lte=timezone.now(), is_on_hold=False)
    if (
        stopping.is_set()
        or restore_detection.is_restored()
        or (run := due.select_related("run", "speaker").first()) is None
    ):
        return None
    if not due.filter(epoch=run.epoch).update(epoch=F("epoch") + 1, due_at=timezone.now() + LEASE):
        return None
    run.epoch += 1
    journal = Journal(run)
    logs.about(trace_id=journal.trace_id)
    with suppress(Lost):
        try:
            _answer(journal, _play(journal))
        except Waiting:
            (_put_off if journal.is_held else _wait)(journal)
        except Failure as failure:
            _fail(journal, failure)
        except (Lost, *DATABASE_DOWN):
            raise
        except Exception:
            if stopping.is_set():  # No thread can be started any more, which is no fault of the run.
                return _put_off(journal)
            logger.exception("A hosted run failed")
            _fail(journal, Failure("internal_error", "Mehet failed. Its log says why."))
    return None


def _play(journal: Journal) -> "Reply":
    """The turn runs on a loop of its own, apart from approved actions. This thread keeps the lease, and talks."""
    from agents.hosted.turn import play  # Pydantic AI is large, and only processes that host a run need it.

    message = journal.run.events.get(number=journal.run.turn).data["input"]
    playing = asyncio.run_coroutine_threadsafe(play(journal, message), event_loops.loop("runs"))
    try:
        for said in itertools.count(1):
            release_database()
            if futures.wait([playing], PHRASE_SECONDS).done:
                break
            with journal.holding() as run:
                if said < MOST_PHRASES:
                    states.say(run, run.phrases["holding"][said % len(run.phrases["holding"])])
        return playing.result()
    finally:
        playing.cancel()


def _answer(journal: Journal, reply: "Reply") -> None:
    with journal.holding() as run:
        run.output, run.speaker_id, run.history = made_storable(reply.output), reply.speaker_id, reply.history
        run.epoch += 1
        run.journal.all().delete()
        states.emit(run, RunEvent.Type.OUTPUT, {"output": run.output})
        if queued := run.events.filter(type=RunEvent.Type.MESSAGE, number__gt=run.turn).first():
            states.begin_turn(run, queued.number)
        else:
            states.enter(run, RunState.DONE)


def _wait(journal: Journal) -> None:
    with journal.holding() as run:
        run.epoch += 1
        has_settled = run.journal.filter(pk__in=journal.awaited).exclude(value="").exists()
        if has_settled or with_open_question(run).exists():  # That happened while the turn was played.
            states.make_due(run)
        else:
            last = run.events.exclude(type=RunEvent.Type.STATE).last()
            if not last or last.data.get("text") != run.phrases["waiting"]:  # The caller knows, after a question.
                states.say(run, run.phrases["waiting"])
            states.enter(run, RunState.WAITING)


def _put_off(journal: Journal) -> None:
    with journal.holding() as run:
        run.due_at = timezone.now() + (timedelta() if stopping.is_set() else HELD_FOR)


def _fail(journal: Journal, failure: Failure) -> None:
    with journal.holding() as run:
        run.error = {"code": failure.code, "message": clean_text(str(failure))[:1000]}
        states.abort(run, RunState.FAILED, failure.code)
