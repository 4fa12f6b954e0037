"""Setting, listing, pausing, resuming, deleting and running a channel's schedules from chat."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice

from agents.errands import Digest, ManageSchedules
from core.errors import KubehandError, Question, Refusal
from core.leases import Lease, leased
from core.records import Put, create, load
from core.redaction import MARKER
from core.reply import Bullets, Button, Line, Paragraph, Part, Reply, bold, joined, paragraph, say
from core.request import stable_id
from core.wording import count, series, shorten
from tool_store.context import Context
from workers.digests.looking import look
from workers.digests.memory import Memory
from workers.digests.writing import digest_now
from workers.index import Index
from workers.schedules.asking import Asked, Moved
from workers.schedules.record import ScheduleRecord
from workers.schedules.running import adopt_schedules, context_of, keep, next_wake, output, read_only

MAX_IN_A_CHANNEL = 20

_EXAMPLE = 'Set one with, for example, "every weekday at 9am Berlin time, post a digest here".'
_LEASE_WAIT = 20
_SYNONYMS = {"daily": "every day", "weekday": "through friday", "hourly": "every hour"}


def set_schedule(context: Context, asked: Asked) -> Reply:
    """The command is tried at once, so that a mistake shows now rather than at nine tomorrow."""
    store, roster, now = context.runtime.store, _roster(context), time.time()
    if MARKER.search(asked.command):
        raise Refusal("That command has a secret value in it, so I will not keep it.")
    record = _drafted(context, asked, now)
    others = roster.records()
    if twin := next((each for each in others if (each.what, each.timing) == (record.what, record.timing)), None):
        return _described(twin, "Already scheduled", now)
    if len(others) >= MAX_IN_A_CHANNEL:
        raise Refusal(f"A channel has at most {MAX_IN_A_CHANNEL} schedules; delete one first (`list schedules`).")
    for attempt in range(100):
        record = record.but(id=f"s-{stable_id(context.request.id, str(attempt))[:4]}")
        if create(store, Put(record, next_wake(record, now)), roster.keeping(record)):
            unnamed = 'Times are in UTC; for another zone, delete this and add, say, "Berlin time".'
            return _described(record, "Scheduled", now, "" if asked.zone_named else unnamed)
    raise KubehandError("There are too many schedules to add another; delete some first.")


def move_schedule(context: Context, moved: Moved) -> Reply:
    """What is not said stays as it was. As with resuming, whoever moves it takes it over."""
    if not (records := _roster(context).records()):
        return say(f"Nothing is scheduled in this channel. {_EXAMPLE}")
    try:
        [record] = _meant(records, ManageSchedules(verb="run", words=moved.words))
    except Question:
        ids = series([each.id for each in records], "or")
        raise Question(f"Which one: {ids}? Say it again with that name; `list schedules` shows them.") from None
    if not record.author:
        raise Refusal(f"{record.id} is set in Kubehand's config, so its times have to be changed there.")
    with _holding(context, record) as lease:
        now = time.time()
        record = _taken_over(context, lease.record).but(timing=moved.to.over(lease.record.timing), done_until=now)
        keep(context.runtime, lease, record, now)
    return _described(record, "Moved", now)


def digest_here(context: Context, digest: Digest) -> Reply:
    """If the channel has it on a schedule, it gets the benefit of that schedule's samples."""
    sampling = [each for each in _roster(context).records() if each.digest == digest and each.memory]
    sampling = [each for each in sampling if not (each.paused_by or each.stopped)]
    return output(context, sampling[0], time.time())[0] if sampling else digest_now(context, digest)


def manage(context: Context, order: ManageSchedules) -> Reply:
    adopt_schedules(context.runtime, now := time.time())
    config = context.runtime.config()
    written = config.schedules if config else {}
    records = [each for each in _roster(context).records() if each.author or each.id in written]
    if order.verb == "run" and order.words == ("digest",) and not any(each.digest for each in records):
        return digest_now(context, Digest(namespace=context.namespace or ""))
    if not records:
        return say(f"Nothing is scheduled in this channel. {_EXAMPLE}")
    if order.verb == "list":
        return _listed(records, now)
    act = {"pause": _pause, "resume": _resume, "delete": _delete, "run": _run}[order.verb]
    return joined([act(context, record) for record in _meant(records, order)])


def _drafted(context: Context, asked: Asked, now: float) -> ScheduleRecord:
    outcome = read_only(context, asked.command)
    where = context.request.conversation
    record = ScheduleRecord(
        id="",
        conversation=where.model_copy(update={"thread": ""}) if where.capabilities.shared_channels else where,
        timing=asked.timing,
        author=context.request.sender,
        done_until=now,
    )
    if isinstance(outcome, Digest):
        return record.but(
            digest=outcome, memory=Memory(since=now).with_sample(look(context, outcome), now), sampled=now
        )
    if outcome.status != "answered":
        raise KubehandError(f"I scheduled nothing, because the command does not work as it is: {outcome.as_text()}")
    cluster = None
    with suppress(Question):  # then the command names its own
        cluster = context.cluster
    return record.but(command=asked.command, cluster=cluster, namespace=context.named_namespace)


def _meant(records: list[ScheduleRecord], order: ManageSchedules) -> list[ScheduleRecord]:
    found = [each for each in records if each.id in order.words]
    found = found or [each for each in records if all(_answers_to(each, word) for word in order.words)]
    if len(found) == 1 or (found and order.every):
        return found
    choices = {f"{each.id}: {shorten(each.what, 50)}": f"{order.verb} schedule {each.id}" for each in found or records}
    lead = "" if found else "None of this channel's schedules fits that. "
    raise Question(f"{lead}Which one should I {order.verb}: {series([*choices], 'or')}?", choices)


def _answers_to(record: ScheduleRecord, word: str) -> bool:
    if word in ("the", "my", "our", "this", "that", "now", "please", "all", "again"):
        return True
    runs = [record.timing.local(run)[-5:] for run in islice(record.timing.after(time.time()), 8)]
    hours = {int(run[:2]) for run in runs}
    times = {f"{hour % 12 or 12}{'am' if hour < 12 else 'pm'}" for hour in hours} | {run.lstrip("0") for run in runs}
    times = times if len(hours) <= 3 and len(set(runs)) <= 3 else set()
    times |= {"morning" if 4 <= hour < 12 else "evening" if hour >= 16 else "" for hour in hours if times}
    times |= {"daily"} if len(record.timing.crons) == 1 and record.timing.crons[0].endswith("1-5") else set()
    times |= {"weekly"} if record.timing.crons[0].split()[4].isdecimal() else set()
    return word in times or _SYNONYMS.get(word, word) in f"{record.id} {record.what} {record.timing}".lower()


def _pause(context: Context, record: ScheduleRecord) -> Reply:
    sender = context.request.sender
    with _holding(context, record) as lease:
        keep(context.runtime, lease, lease.record.but(paused_by=sender.name or sender.id), time.time())
    return Reply(headline=f"Paused {record.id}: {record.what}", buttons=(_button("Resume", record),))


def _resume(context: Context, record: ScheduleRecord) -> Reply:
    """Whoever resumes a schedule made in chat takes it over, so nobody can set another person's rights going."""
    with _holding(context, record) as lease:
        record, now = lease.record, time.time()
        if not (record.paused_by or record.stopped):
            keep(context.runtime, lease, record, now)  # a lease that is only dropped counts as a worker that died
            return _described(record, "Already running", now)
        record = _taken_over(context, record).but(paused_by="", stopped="", stopped_at=0, done_until=now)
        keep(context.runtime, lease, record, now)
    return _described(record, "Resumed", now)


def _taken_over(context: Context, record: ScheduleRecord) -> ScheduleRecord:
    sender = context.request.sender
    return record.but(author=sender, memory=None) if record.author and record.author.key != sender.key else record


def _delete(context: Context, record: ScheduleRecord) -> Reply:
    if not record.author:
        raise Refusal(f"{record.id} is set in Kubehand's config, so it has to be removed there. I can pause it.")
    with _holding(context, record) as lease:
        lease.release(record, _roster(context).deleting(record))
    return Reply(headline=f"Deleted {record.id}: {record.what}", parts=(paragraph(f"It ran {record.timing}."),))


def _run(context: Context, record: ScheduleRecord) -> Reply:
    """It takes nothing away from the next run, and never lends the author's rights to whoever asks."""
    acting = context if record.author else context_of(context.runtime, record)
    return output(acting, record, time.time())[0]


@contextmanager
def _holding(context: Context, record: ScheduleRecord) -> Iterator[Lease[ScheduleRecord]]:
    with leased(context.runtime.store, ScheduleRecord, record.id, wait=_LEASE_WAIT) as lease:
        if lease is None:
            there = load(context.runtime.store, ScheduleRecord, record.id)
            raise KubehandError(f"{record.id} is running; try again in a moment." if there else f"{record.id} is gone.")
        yield lease


def _described(record: ScheduleRecord, verdict: str, now: float, remark: str = "") -> Reply:
    timing = str(record.timing)
    runs = [(record.timing.local(run),) for run in islice(record.timing.after(now), 3)]
    state = _state(record)
    parts: list[Part] = [paragraph(f"{timing[0].upper()}{timing[1:]}. {state or 'Next runs:'}")]
    parts += [] if state else [Bullets(lines=tuple(runs))]
    return Reply(
        tone="success",
        headline=f"{verdict}: {record.what}",
        parts=(*parts, *([paragraph(remark)] if remark else [])),
        buttons=_buttons(record),
        footer=(f"Posts here · reads as {record.runs_as} · {record.id}",),
    )


def _listed(records: list[ScheduleRecord], now: float) -> Reply:
    def lines(record: ScheduleRecord) -> Iterator[Line]:
        coming = [f"Next: {record.timing.local(run)}." for run in islice(record.timing.after(now), 1)]
        yield (bold(f"{record.id}: {record.what}"),)
        yield (f"Runs {record.timing}, as {record.runs_as}{'' if record.author else ' (from the config)'}.",)
        yield (_state(record) or "".join(coming),)

    buttons = [
        button.model_copy(update={"label": f"{button.label} {record.id}", "under": index})
        for index, record in enumerate(records[:8])
        for button in _buttons(record)
    ]
    parts = tuple(Paragraph(lines=tuple(lines(record))) for record in records)
    return Reply(headline=f"{count(len(records), 'schedule')} in this channel", parts=parts, buttons=tuple(buttons))


def _state(record: ScheduleRecord) -> str:
    if record.paused_by:
        return f"Paused by {record.paused_by}."
    return f"Stopped: {record.runs_as} may no longer use me here." if record.stopped else ""


def _buttons(record: ScheduleRecord) -> tuple[Button, ...]:
    labels = ["Run now", "Resume" if _state(record) else "Pause", *(["Delete"] if record.author else [])]
    return tuple(_button(label, record) for label in labels)


def _button(label: str, record: ScheduleRecord) -> Button:
    return Button(label=label, action=f"{label.split()[0].lower()} schedule {record.id}")


def _roster(context: Context) -> Index[ScheduleRecord]:
    return Index(context.runtime.store, ScheduleRecord, context.request.conversation)
