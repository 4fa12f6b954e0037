""" "Watch checkout": looks again every few seconds, speaks only when that is news, and ends by itself."""

import logging
import time
from collections.abc import Callable
from typing import ClassVar

from redis import RedisError

from agents.errands import ManageWatches, Watch
from agents.transition import note_turn
from agents.turn import Turn
from cluster.errors import NotFound
from cluster.health import assess, restarts
from cluster.objects import pod_spec
from cluster.relations import pods_of
from core.access import resolve_access
from core.channels import with_current_name
from core.config import Verification
from core.errors import KubehandError, Refusal
from core.leases import leased
from core.queues import QueueName
from core.records import Put, Record, create
from core.ref import Ref
from core.reply import Bullets, Button, Reply, Tone, bold, mention, paragraph, say
from core.request import Conversation, Sender, on_cluster, stable_id
from core.runtime import Runtime
from core.values import Value
from core.wording import clock, count, duration, series
from tool_store.context import Context
from tool_store.diagnosis.investigation import Diagnosis, investigate
from tool_store.diagnosis.report import report, styled
from workers.digests.looking import affected, unready_pods
from workers.index import Index
from workers.unprompted import announced, reading_context

USUAL, LONGEST = 3600, 24 * 3600
EVERY = 15
MAX_IN_A_CHANNEL = 10
MAX_MISSES = 4  # looks that fail in a row before the thread is told
_MAX_ATTEMPTS = 2

log = logging.getLogger(__name__)


class State(Value):
    summary: str
    ailing: tuple[str, ...] = ()  # the objects that have a problem
    cause: str = ""
    unready: int = 0
    restarts: int = 0
    fine: bool


class WatchRecord(Record):
    kind: ClassVar[str] = "watch"
    retention: ClassVar[int] = 2 * LONGEST

    sender: Sender
    conversation: Conversation
    cluster: str
    target: Ref
    until: float
    last: State
    worst: State  # that the thread has been told of; a crash loop's ups and downs stay within it
    fine_since: float | None = None
    misses: int = 0

    def but(self, **fields: object) -> "WatchRecord":
        return self.model_copy(update=fields)

    def saying(self, tone: Tone, verdict: str, *sentences: str) -> Reply:
        """It mentions whoever asked, who has probably stopped looking at the thread."""
        parts = (paragraph(mention(self.sender), " ", *styled(" ".join(filter(None, sentences)))),)
        return Reply(tone=tone, headline=f"{self.cluster} · {self.target.place} {verdict}", parts=parts)


def start_watching(context: Context, order: Watch) -> Reply:
    request, target, now = context.request, order.target, time.time()
    store, roster = context.runtime.store, Index(context.runtime.store, WatchRecord, request.conversation)
    if (seconds := order.seconds or USUAL) > LONGEST:
        raise KubehandError(f"I watch for at most {LONGEST // 3600} hours; for longer, schedule a digest.")
    state = _state(_diagnosis(context, target))
    record = WatchRecord(
        id=stable_id(request.conversation.key, context.cluster, str(target)),
        sender=request.sender,
        conversation=request.conversation,
        cluster=context.cluster,
        target=target,
        until=now + seconds,
        last=state,
        worst=state,
    )
    if sum(each.id != record.id for each in roster.records()) >= MAX_IN_A_CHANNEL:
        raise Refusal(f"This channel has {MAX_IN_A_CHANNEL} watches already; stop one first (`list watches`).")
    if not create(store, Put(record, now + EVERY), roster.keeping(record)):
        with leased(store, WatchRecord, record.id, wait=20) as lease:
            if lease is None:
                raise KubehandError(f"The last watch on {target.name} is just ending; ask again in a moment.")
            lease.release(record, roster.keeping(record), due=now + EVERY)
    promise = (
        "if it breaks" if state.fine else "when it recovers or worsens" if state.cause else "when it is ready or fails"
    )
    cause = [paragraph(bold("Likely cause:"), " ", *styled(state.cause))] if state.cause else []
    return Reply(
        tone="working",
        headline=context.headline(f"watching {target.place}: {state.summary}"),
        parts=(*cause, paragraph(f"I will say here {promise}, and stop by {clock(record.until)}.")),
        buttons=(_stop_button(record),),
    )


def manage_watches(context: Context, order: ManageWatches) -> Reply:
    here = context.request.conversation
    roster = Index(context.runtime.store, WatchRecord, here)
    records = roster.records()
    if order.verb == "list" and records:
        lines = [
            (f"{each.target} on {each.cluster}: {each.last.summary}, until {clock(each.until)}",) for each in records
        ]
        return Reply(headline="Watching in this channel", parts=(Bullets(lines=tuple(lines)),))
    named = [each for each in records if order.name in ("", each.target.name, each.target.place)]
    named = [each for each in named if context.request.cluster in (None, each.cluster)]
    meant = [each for each in named if each.conversation.key == here.key] or named
    if not meant:
        return say(f"I am not watching {order.name or 'anything'} in this channel.")
    for record in meant:
        with leased(context.runtime.store, WatchRecord, record.id, wait=20) as lease:
            if lease:
                lease.release(lease.record, roster.deleting(record))
    return say(f"I have stopped watching {series(sorted({each.target.place for each in meant}))}.")


def advance_watch(runtime: Runtime, id: str, queue: QueueName, clock: Callable[[], float] = time.time) -> None:
    with leased(runtime.store, WatchRecord, id, queue=queue) as lease:
        if lease is None:
            return
        before, now = (
            lease.record.but(conversation=with_current_name(runtime.store, lease.record.conversation)),
            clock(),
        )
        roster = Index(runtime.store, WatchRecord, before.conversation)
        record, reply = _looked(runtime, before, now, lease.attempts)
        if record and now >= record.until:
            state = "I could not see it at the end." if record.misses else f"Now: {record.last.summary}."
            tone: Tone = "plain" if record.last.fine else "warning"
            reply = record.saying(tone, "is no longer watched", "Time is up.", state, record.last.cause)
            record = None
        effects = announced(runtime, before.conversation, reply, "Watch", before.sender) if reply else []
        if record is None:
            lease.release(before, roster.deleting(before), *effects)
        else:
            due = min(now + min(EVERY, _settle(runtime)), record.until)
            lease.release(record, roster.keeping(record), *effects, due=due)


def _looked(
    runtime: Runtime, record: WatchRecord, now: float, attempts: int
) -> tuple[WatchRecord | None, Reply | None]:
    """The record to go on with, or `None` if the watch is over, and anything to say."""
    if attempts > _MAX_ATTEMPTS:
        return None, record.saying("stopped", "is no longer watched", "Two workers died looking at it.")
    try:
        access = resolve_access(runtime, record.sender, record.conversation)
        context = reading_context(runtime, record.sender, record.conversation, access).at(record.cluster)
        diagnosis = _diagnosis(context, record.target)
        return _judged(context, record.but(misses=0), diagnosis, now)
    except NotFound:
        return None, record.saying("stopped", "is gone", "It has been deleted, so I have stopped watching.")
    except Refusal as refusal:
        return None, record.saying("stopped", "is no longer watched", str(refusal))
    except RedisError:
        raise
    except Exception as error:
        if not isinstance(error, KubehandError):
            log.exception("Watch %s failed.", record.id)
        why = str(error) if isinstance(error, KubehandError) else "I hit a bug."
        blind = record.saying("warning", "is out of sight", why, "I will keep trying.")
        record = record.but(misses=record.misses + 1, fine_since=None)
        return record, blind if record.misses == MAX_MISSES else None


def _judged(
    context: Context, record: WatchRecord, diagnosis: Diagnosis, now: float
) -> tuple[WatchRecord | None, Reply | None]:
    state, worst = _state(diagnosis), record.worst
    steady = state.fine and state.restarts <= record.last.restarts
    since = (record.fine_since or now) if steady else None
    record = record.but(last=state, fine_since=since)
    if since and not worst.fine and now - since >= _settle(context.runtime):
        calm = f"{state.summary[0].upper()}{state.summary[1:]}, and no restart for {duration(now - since)}."
        verdict = "recovered" if worst.cause else "is ready"
        if state.summary.startswith("0/0 "):
            return None, record.saying("plain", "is scaled to zero", "I have stopped watching.")
        return None, record.saying("success", verdict, calm, "I have stopped watching.")
    if not state.cause or (set(state.ailing) <= set(worst.ailing) and state.unready <= worst.unready):
        return record, None
    whole = report(diagnosis).render()
    was = f"Now {state.summary}; it was {worst.summary}." if state.summary != worst.summary else "It has a new problem."
    news = record.saying("problem", "is worse" if worst.cause else "is failing", was)
    update = {"headline": news.headline, "parts": (*news.parts, *whole.parts)}
    reply = whole.model_copy(update={**update, "buttons": (*whole.buttons, _stop_button(record))})
    note_turn(context.runtime, context.request, Turn(reply))
    told = {"ailing": (*{*worst.ailing, *state.ailing},), "unready": max(worst.unready, state.unready)}
    return record.but(worst=state.model_copy(update=told)), reply


def _diagnosis(context: Context, target: Ref) -> Diagnosis:
    reader = context.reader
    resource = reader.discovery.of(target.api_version, target.kind)
    reader.get(resource, target.name, target.namespace)  # or the diagnosis would settle for a namesake
    return investigate(reader, resource.qualified, target.name, target.namespace)


def _state(diagnosis: Diagnosis) -> State:
    problems = diagnosis.problems
    running = [each for each in diagnosis.examined if pod_spec(each) and each["kind"] != "CronJob"]
    running = [each for each in running if diagnosis.subjects or each["kind"] != "Job"]
    healths = [health for each in (*diagnosis.subjects, *running) if (health := assess(each))]
    counted = count(len(problems), "problem") if problems else "no problems found"
    pods = {pod["metadata"]["uid"]: pod for each in running for pod in pods_of(diagnosis.snapshot, each)}
    return State(
        summary=healths[0].summary if diagnosis.subjects and healths else counted,
        ailing=tuple(f"{ref.kind}/{ref.namespace}/{ref.name}" for ref in map(affected, problems)),
        cause=problems[0].text if problems else "",
        unready=sum(map(unready_pods, {each["metadata"]["uid"]: each for each in running}.values())),
        restarts=sum(map(restarts, pods.values())),
        fine=not problems and all(health.state == "ready" for health in healths),
    )


def _settle(runtime: Runtime) -> int:
    try:
        config = runtime.config()
    except KubehandError:
        config = None
    return max(1, (config.verification if config else Verification()).settle)


def _stop_button(record: WatchRecord) -> Button:
    return Button(label="Stop watching", action=on_cluster(record.cluster, f"stop watching {record.target.place}"))
