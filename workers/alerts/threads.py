"""Folds Alertmanager's notifications into threads: one for each group, with the diagnosis in it.

alert-group:GROUP    the id of the thread that a group's notifications go to
alert-ended:GROUP    the latest notice that a group is resolved, which can overtake the one that it fired
alert-rate:ROUTE     hash: the groups that began to fire in this window, and the `storm` thread for those past the limit
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from typing import cast

from redis import RedisError

from agents.transition import note, note_turn, recall
from agents.turn import Turn
from core.alerts import Alert, Notice, NoticeRecord
from core.errors import KubehandError, Question
from core.leases import Lease, leased
from core.outbox import Message, thread_under
from core.queues import QueueName
from core.records import Put, create, load
from core.reply import Reply, explain, paragraph, say
from core.request import Conversation, Request, Sender, stable_id
from core.runtime import Runtime
from core.store import Commands, Effect, Store
from core.wording import count, duration
from tool_store.context import Context
from workers.alerts.clues import clues_in
from workers.alerts.locating import diagnosis_of, labelled_cluster, locate, nothing_found, settle_thread
from workers.alerts.record import AlertThread, top_message
from workers.alerts.which_cluster import WHY, ClusterQuestion, open_question, question_about
from workers.unprompted import announced, channel_of, posting_context

REOPENS_WITHIN = 30 * 60  # an alert that fires again so soon is the same incident
EXAMINE_EVERY = 60  # at most, however fast a group grows
STORM_THREADS, STORM_WINDOW = 5, 5 * 60  # further groups in the window share one thread
MAX_GROUPS = 500  # in that thread
MAX_IN_A_STORM = 3  # alerts kept of each of them
MAX_EXAMINED = 50  # alerts of a thread whose labels are searched for
_MAX_WAITING = 10
_MAX_ATTEMPTS = 2
_GIVE_UP_ON_THREAD = 2 * 3600  # the outbox retries for about one

Clock = Callable[[], float]

log = logging.getLogger(__name__)

# KEYS: group, rate. ARGV: a new thread's id, the thread that is over, the limit, the window, how long to remember.
_ASSIGN = """
local thread = redis.call('GET', KEYS[1])
if not thread or thread == ARGV[2] then
  thread = ARGV[1]
  if redis.call('HINCRBY', KEYS[2], 'groups', 1) > tonumber(ARGV[3]) then
    redis.call('HSETNX', KEYS[2], 'storm', thread)
    thread = redis.call('HGET', KEYS[2], 'storm')
  end
  redis.call('EXPIRE', KEYS[2], ARGV[4], 'NX')
end
redis.call('SET', KEYS[1], thread, 'EX', ARGV[5])
return thread
"""


def take_notice(runtime: Runtime, id: str, queue: QueueName, clock: Clock = time.time) -> None:
    """Taking the same notice twice changes nothing, so it need not end in the same step as its thread's change."""
    store = runtime.store
    with leased(store, NoticeRecord, id, queue=queue) as lease:
        if lease is None:
            return
        incoming = lease.record
        try:
            config = runtime.config()
        except KubehandError as error:
            log.warning("An alert waits: %s", error)
            lease.release(incoming, due=time.time() + 10)
            return
        route = config.alerts.get(incoming.route) if config else None
        if route and (thread := _thread_for(store, incoming, clock())):
            create(store, Put(AlertThread(id=thread, route=incoming.route, channel=channel_of(route), opened=clock())))
            with leased(store, AlertThread, thread, wait=2) as holder:
                if holder is None:
                    lease.release(incoming, due=time.time() + 1)
                    return
                record = _folded(holder.record, incoming.group, incoming.notice)
                if ended := cast(bytes | None, store.redis.get(store.key("alert-ended", incoming.group))):
                    record = _folded(record, incoming.group, Notice.model_validate_json(ended))
                _advance(runtime, holder, record, clock())
        lease.release(incoming, Commands(("DEL", store.key("record", incoming.reference))))


def advance_alert(runtime: Runtime, id: str, queue: QueueName, clock: Clock = time.time) -> None:
    with leased(runtime.store, AlertThread, id, queue=queue) as lease:
        if lease:
            _advance(runtime, lease, lease.record, clock())


def _thread_for(store: Store, incoming: NoticeRecord, now: float) -> str | None:
    if not incoming.notice.firing:  # before looking for the thread, so that one opened just now will find it
        ended = store.key("alert-ended", incoming.group)
        store.redis.set(ended, incoming.notice.model_dump_json(), ex=REOPENS_WITHIN)
    key = store.key("alert-group", incoming.group)
    current = cast(bytes, store.redis.get(key) or b"").decode()
    record = load(store, AlertThread, current) if current else None
    resolved = record and record.resolution_of(incoming.group)
    over = resolved and now - resolved > REOPENS_WITHIN
    if not incoming.notice.firing and (over or not current):
        return None  # nobody here was told that it fired
    keys = (key, store.key("alert-rate", incoming.route))
    limits = map(str, (STORM_THREADS, STORM_WINDOW, AlertThread.retention))
    arguments = (stable_id(incoming.id), current if over else "", *limits)
    return cast(bytes, store.redis.eval(_ASSIGN, 2, *keys, *arguments)).decode()


def _folded(record: AlertThread, group: str, notice: Notice) -> AlertThread:
    earlier = record.notices.get(group)
    if earlier.received >= notice.received if earlier else len(record.notices) >= MAX_GROUPS:
        return record
    if record.notices.keys() - {group}:
        notice = notice.model_copy(update={"alerts": notice.alerts[:MAX_IN_A_STORM]})
    after = record.but(notices=record.notices | {group: notice})
    if not after.firing:
        if record.resolved or not record.notices:
            return after.but(resolved=record.resolved or notice.received)
        lasted = paragraph(f"It fired for {duration(notice.received - record.began)}.")
        news = Reply(tone="success", headline=f"Resolved: {record.names}", parts=(lasted,))
        return after.but(resolved=notice.received, unexamined=False, waiting=(*record.waiting, news))
    if record.resolved:
        quiet = paragraph(f"It had been resolved for {duration(notice.received - record.resolved)}.")
        news = Reply(tone="problem", headline=f"Firing again: {after.names}", parts=(quiet,))
        return after.but(resolved=None, unexamined=True, waiting=(*record.waiting, news))
    return after.but(unexamined=True)


def _advance(runtime: Runtime, lease: Lease[AlertThread], record: AlertThread, now: float) -> None:
    if record.unexamined and now >= record.examined + EXAMINE_EVERY:
        record = _examined(runtime, record, lease.attempts).but(unexamined=False, examined=now)
    top, effects = top_message(record), list[Effect]()
    # A repeat that changes nothing is still sent, once in a while, so that the outbox remembers the message.
    if record.notices and (top != top_message(lease.record) or record.examined != lease.record.examined):
        effects.append(Message(conversation=record.channel, reply=top, slot=record.slot))
    if record.thread is None and (thread := thread_under(runtime.store, record.channel, record.slot)):
        record = record.but(thread=thread)
        effects += announced(runtime, thread, top, "Alert")[1:]
    due = record.examined + EXAMINE_EVERY if record.unexamined else None
    if record.thread:
        _settle_cluster(runtime, record, record.thread)
        effects += [effect for reply in record.waiting for effect in _in_thread(runtime, record, reply)]
        record = record.but(waiting=())
    elif record.waiting and now - record.opened < _GIVE_UP_ON_THREAD:
        due = now + min(max(0.2, (now - record.opened) / 4), 30)
    lease.release(record.but(waiting=record.waiting[-_MAX_WAITING:]), *effects, due=due)


def _settle_cluster(runtime: Runtime, record: AlertThread, thread: Conversation) -> None:
    """Keeps the thread's follow-ups off the channel's usual cluster, whether or not the diagnosis found anything."""
    request = _request_in(record, thread)
    if record.question:
        open_question(runtime.store, thread, record.question)
    elif record.cluster and not (state := recall(runtime, request)).cluster:
        note(runtime, request, state.model_copy(update={"cluster": record.cluster}))


def _request_in(record: AlertThread, thread: Conversation) -> Request:
    sender = Sender(platform=thread.platform, id="alertmanager", outsider="bot")
    return Request(id=record.id, sender=sender, conversation=thread)


def _in_thread(runtime: Runtime, record: AlertThread, reply: Reply) -> list[Effect]:
    assert record.thread
    request = _request_in(record, record.thread)
    if record.found and reply.footer:  # it is the diagnosis, which "logs" and "fix it" go on from
        settle_thread(runtime, request, record.found, shown=True)
        note_turn(runtime, request, Turn(reply))
    return announced(runtime, record.thread, reply, "Alert")


def _examined(runtime: Runtime, record: AlertThread, attempts: int) -> AlertThread:
    """The thread hears of it only if the likeliest cause is one that it has not had yet."""
    found = record.found
    try:
        context, text = _context_of(runtime, record, attempts), _as_text(record.alerts)
        if asked := question_about(context, text, _by_cluster(record.alerts)):
            return _asking(record, asked)
        record = record.but(question=None, cluster=labelled_cluster(context, text) or context.named_cluster)
        found = locate(context, text)
        record = record.but(cluster=found.cluster) if found else record
        reply = diagnosis_of(context, found) if found else nothing_found(context)
    except RedisError:
        raise
    except Question as question:
        reply = explain(question)
    except KubehandError as error:
        reply = say(f"I could not look into this. {error}", status="failed")
    except Exception:
        log.exception("The diagnosis of alert %s failed.", record.id)
        reply = say(f"I hit a bug in looking into this; the worker's log has it under {record.id}.", status="failed")
    first = next((each for each in reply.findings if each.severity == "problem"), None)
    news = f"{first.kind}/{first.namespace}/{first.name}" if first else "nothing"
    record = record.but(found=found, cause=first.cause if first else record.cause)
    if news in record.told or (record.told and not first):
        return record
    return record.but(told=(*record.told, news)[-50:], waiting=(*record.waiting, reply))


def _asking(record: AlertThread, question: ClusterQuestion) -> AlertThread:
    is_new = not record.question or record.question.reason != question.reason
    waiting = (*record.waiting, *([explain(question.asking(WHY))] if is_new else []))
    return record.but(question=question, found=None, cause="", waiting=waiting)


def _context_of(runtime: Runtime, record: AlertThread, attempts: int) -> Context:
    config = runtime.config()
    if attempts > _MAX_ATTEMPTS:
        raise KubehandError(f"{count(_MAX_ATTEMPTS, 'worker')} died on it.")
    route = config.alerts.get(record.route) if config else None
    if not (config and route and channel_of(route) == record.channel):
        raise KubehandError(f"Kubehand's config no longer sends the alerts of {record.route} to this channel.")
    return posting_context(runtime, config, f"alerts {record.route}", route)


def _as_text(alerts: list[Alert]) -> str:
    """Return the labels and summaries of the first alerts, and of one from each other cluster."""
    alerts = [*alerts[:MAX_EXAMINED], *{_cluster_label(alert): alert for alert in alerts}.values()]
    labels = dict.fromkeys(f"{name}={value}" for alert in alerts for name, value in alert.labels.items() if value)
    return "\n".join([*labels, *dict.fromkeys(alert.summary for alert in alerts)])


def _by_cluster(alerts: list[Alert]) -> dict[str, str]:
    groups = defaultdict(list)
    for alert in alerts:
        groups[_cluster_label(alert)].append(alert)
    return {label: _as_text(group) for label, group in groups.items()}


def _cluster_label(alert: Alert) -> str:
    labels = (f"{name}={value}" for name, value in alert.labels.items() if "cluster" in name.lower())
    return ",".join(clues_in("\n".join(labels)).clusters)
