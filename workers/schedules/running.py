"""Runs a schedule's slots, and takes a digest's samples between them.

A slot's post and the note that it is done are one atomic step under the record's lease, so it is posted once however
many workers are woken for it.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from redis import RedisError

from agents.errands import Digest, Errand
from agents.parsing import old as commands
from agents.parsing.english.pattern import parses
from agents.parsing.english.patterns.saved_tools import run_by_bare_name, run_tool
from agents.parsing.english.words import split
from agents.resolver.lookup import ClusterLookup
from agents.thread import Thread
from core.access import resolve_access
from core.channels import with_current_name
from core.config import Schedule
from core.errors import KubehandError, Refusal
from core.leases import Lease, leased
from core.queues import QueueName
from core.records import NOW, Put, create, load, wake
from core.reply import Reply, code, explain, paragraph, plain, say
from core.request import stable_id
from core.runtime import Runtime
from core.store import Effect
from core.timing import Timing
from core.wording import duration
from tool_store.context import Context
from workers.digests.looking import look
from workers.digests.memory import Memory
from workers.digests.writing import digest_now, write_digest
from workers.index import Index
from workers.schedules.record import ScheduleRecord
from workers.unprompted import announced, channel_of, posting_context, reading_context

SAMPLE_EVERY = 10 * 60
LATE = 5 * 60
FORGOTTEN_AFTER = 30 * 86400  # of being stopped
_ONE_DAY = 86400
_MAX_ATTEMPTS = 2

log = logging.getLogger(__name__)


def adopt_schedules(runtime: Runtime, now: float) -> None:
    """Gives each schedule in the config a record, and wakes one whose entry has changed."""
    config = runtime.config()
    for name, written in config.schedules.items() if config else ():
        if (record := load(runtime.store, ScheduleRecord, name)) is None:
            record = _from_config(name, written, now)
            create(runtime.store, Put(record, NOW), _roster(runtime, record).keeping(record))
        elif record.written != written:
            wake(runtime.store, record.reference, "fast")


def run_schedule(runtime: Runtime, id: str, queue: QueueName, clock: Callable[[], float] = time.time) -> None:
    with leased(runtime.store, ScheduleRecord, id, queue=queue) as lease:
        if lease is None:
            return
        now = clock()
        try:
            record = _as_configured(runtime, lease.record, now)
        except KubehandError as error:  # a slip in the config file must not cost a slot
            log.warning("Schedule %s waits: %s", id, error)
            lease.release(lease.record, due=now + 60)
            return
        if record is None or (record.stopped and now - record.stopped_at > FORGOTTEN_AFTER):
            lease.release(lease.record, _roster(runtime, lease.record).deleting(lease.record))
            return
        record, reply = (record, None) if record.paused_by else _step(runtime, record, now, lease.attempts)
        posted = announced(runtime, record.conversation, reply, id, record.author) if reply else []
        keep(runtime, lease, record, now, *posted)


def keep(runtime: Runtime, lease: Lease[ScheduleRecord], record: ScheduleRecord, now: float, *effects: Effect) -> None:
    lease.release(record, _roster(runtime, record).keeping(record), *effects, due=next_wake(record, now))


def next_wake(record: ScheduleRecord, now: float) -> float:
    if record.paused_by:
        return now + _ONE_DAY
    if record.stopped:
        return now + SAMPLE_EVERY
    sample = max(record.sampled + SAMPLE_EVERY, now) if record.digest else now + _ONE_DAY
    return min(next(record.timing.after(record.done_until), sample), sample)


def context_of(runtime: Runtime, record: ScheduleRecord) -> Context:
    """Rights are looked up afresh. Raises a `Refusal` if the author or the channel is no longer in the config."""
    config = runtime.config()
    if record.author:
        access = resolve_access(runtime, record.author, record.conversation)
        return reading_context(runtime, record.author, record.conversation, access)
    if not (config and record.id in config.schedules):
        raise Refusal(f"{record.id} is no longer in Kubehand's config.")
    return posting_context(runtime, config, f"schedule {record.id}", config.schedules[record.id])


def output(context: Context, record: ScheduleRecord, now: float) -> tuple[Reply, Memory | None]:
    if record.digest:
        memory = record.memory or Memory(since=record.done_until)
        return write_digest(context, record.digest, memory, now, record.timing.zone)
    outcome = read_only(context.at(record.cluster, record.namespace), record.command)
    return (digest_now(context, outcome) if isinstance(outcome, Digest) else outcome), None


def read_only(context: Context, command: str) -> Reply | Digest:
    """Runs a command that must change nothing, apart from any thread, so that "it" means nothing."""
    # Phrasings that take effect at once do so with no plan, so they are stopped before they start.
    immediate = parses(split(command), ClusterLookup(context, Thread()).clusters, ["command"])
    if any(each.pattern not in (run_tool, run_by_bare_name) for each in immediate):
        raise Refusal("That does more than read the cluster, so it cannot be scheduled.")
    alone = context.request.conversation.model_copy(update={"thread": stable_id("schedule", command)})
    request = context.request.model_copy(update={"text": command, "conversation": alone, "quoted": ""})
    turn = commands.understand(replace(context, request=request, read_only=True))
    if isinstance(turn, Errand) and isinstance(turn.order, Digest):
        return turn.order
    if turn is None or turn.reply is None or turn.plan:
        raise Refusal(
            f'Only a digest or a command that reads the cluster can be scheduled, and I do not know "{command}" as '
            "one. Try it by itself first: it has to work with no model."
        )
    return turn.reply


def _step(runtime: Runtime, record: ScheduleRecord, now: float, attempts: int) -> tuple[ScheduleRecord, Reply | None]:
    slot = record.timing.latest(now)
    due = slot > record.done_until
    try:
        context = context_of(runtime, record)
    except Refusal as refusal:
        # The slot stays owed: a Slack group's members are unknown for a moment after everything was down.
        if not due:
            return record.but(sampled=now), None
        stopped = record.but(stopped=str(refusal), stopped_at=record.stopped_at or now, memory=None)
        return stopped, None if record.stopped else _stopped(record)
    record = record.but(stopped="", stopped_at=0)
    if due:
        reply, memory = _safely(context, record, now, attempts)
        return record.but(done_until=now, memory=memory, sampled=now), _signed(reply, record, slot, now)
    if record.digest and now >= record.sampled + SAMPLE_EVERY:
        record = record.but(sampled=now)
        with suppress(KubehandError):  # the digest itself will say what is wrong
            if attempts <= _MAX_ATTEMPTS and record.digest:
                memory = record.memory or Memory(since=record.done_until)
                record = record.but(memory=memory.with_sample(look(context, record.digest), now))
    return record, None


def _safely(context: Context, record: ScheduleRecord, now: float, attempts: int) -> tuple[Reply, Memory | None]:
    """Silence would read as a quiet day, so a failure is posted too."""
    try:
        if attempts > _MAX_ATTEMPTS:
            raise KubehandError("Two workers died on it, so I gave up on this run.")
        return output(context, record, now)
    except KubehandError as error:
        reply = explain(error)
    except RedisError:
        raise
    except Exception:
        log.exception("Schedule %s failed.", record.id)
        reply = say(f"I hit a bug; the worker's log has it under schedule {record.id}.", status="failed")
    failed = {"tone": "warning", "headline": f"Could not run: {record.what}", "buttons": ()}
    return reply.model_copy(update=failed), record.memory


def _signed(reply: Reply, record: ScheduleRecord, slot: float, now: float) -> Reply:
    late = f"due {record.timing.local(slot)}, {duration(now - slot)} late" if now - slot > LATE else ""
    if not (reply.parts or late):
        return reply  # a quiet day is one line
    facts = [plain(reply.footer), f"schedule {record.id}, as {record.runs_as}", late]
    headline = reply.headline or record.what
    return reply.model_copy(update={"headline": headline, "footer": (" · ".join(filter(None, facts)),)})


def _stopped(record: ScheduleRecord) -> Reply:
    why = f"It runs as {record.runs_as}, whom Kubehand's config no longer allows to use me in this channel."
    how = paragraph("To run it as yourself, say ", code(f"resume {record.id}"), ".")
    return Reply(status="refused", tone="stopped", headline=f"Stopped: {record.what}", parts=(paragraph(why), how))


def _as_configured(runtime: Runtime, record: ScheduleRecord, now: float) -> ScheduleRecord | None:
    config = runtime.config()
    if record.author:
        return record.but(conversation=with_current_name(runtime.store, record.conversation))
    written = config.schedules.get(record.id) if config else None
    if written is None or channel_of(written) != record.conversation:
        return None  # one that has moved is adopted again, in its new channel
    if written == record.written:
        return record
    fresh = _from_config(record.id, written, now).but(paused_by=record.paused_by)
    same_view = record.written and (fresh.digest, written.run_as) == (record.digest, record.written.run_as)
    return fresh.but(
        done_until=record.done_until if fresh.timing == record.timing else now,
        memory=record.memory if same_view else None,
    )


def _from_config(name: str, written: Schedule, now: float) -> ScheduleRecord:
    return ScheduleRecord(
        id=name,
        conversation=channel_of(written),
        timing=Timing(crons=(written.cron,), zone=written.timezone),
        digest=None if written.command else Digest(cluster=written.cluster or "", namespace=written.namespace or ""),
        command=written.command or "",
        cluster=written.cluster,
        namespace=written.namespace,
        written=written,
        done_until=now,
    )


def _roster(runtime: Runtime, record: ScheduleRecord) -> Index[ScheduleRecord]:
    return Index(runtime.store, ScheduleRecord, record.conversation)
