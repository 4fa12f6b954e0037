"""TRANSITION: the old way to reach a thread. Delete this file when nothing imports it."""

from contextvars import ContextVar
from dataclasses import replace

from agents.thread import Thread
from agents.turn import Turn
from core.access import resolve_access
from core.ref import Ref
from core.request import Request
from core.runtime import Runtime
from core.tool_call import Calls
from core.values import Value
from tool_store.context import Context

current: ContextVar[tuple[str, Thread, list[Ref]] | None] = ContextVar("current", default=None)


class ThreadState(Value):
    cluster: str | None = None
    namespace: str | None = None
    subject: Ref | None = None
    subject_cluster: str | None = None
    subject_is_fresh: bool = True
    fix: Calls = ()


def _thread(runtime: Runtime, request: Request) -> tuple[Thread, list[Ref] | None]:
    now = current.get()
    if now and now[0] == request.conversation.key:
        return now[1], now[2]
    return Thread.load(runtime.store, request.conversation), None


def recall(runtime: Runtime, request: Request) -> ThreadState:
    t, _ = _thread(runtime, request)
    subject = {"subject": t.subject.on(""), "subject_cluster": t.subject.cluster} if t.subject else {}
    return ThreadState(
        cluster=t.cluster, namespace=t.namespace, subject_is_fresh=t.subject_is_fresh, fix=t.fix, **subject
    )


def note(runtime: Runtime, request: Request, state: ThreadState) -> None:
    t, noted = _thread(runtime, request)
    t.cluster, t.namespace, t.subject_is_fresh, t.fix = (
        state.cluster,
        state.namespace,
        state.subject_is_fresh,
        state.fix,
    )
    t.subject = state.subject and state.subject.on(state.subject_cluster or "")
    if noted is None:
        runtime.store.commit(t)
    elif t.subject and request.id:
        noted.append(t.subject)


def note_subject(context: Context, subject: Ref) -> None:
    update = {"subject": subject, "subject_cluster": context.cluster, "subject_is_fresh": True}
    note(context.runtime, context.request, recall(context.runtime, context.request).model_copy(update=update))


def note_turn(runtime: Runtime, request: Request, turn: Turn) -> None:
    t, _ = _thread(runtime, request)
    remember(t, request, replace(turn, subject=t.subject if t.subject_is_fresh else None))
    runtime.store.commit(t)


def remember(thread: Thread, request: Request, turn: Turn) -> None:
    now = current.get()
    if now and now[1] is thread and now[2] and not turn.subject:
        turn = replace(turn, subject=now[2][-1])
    thread.remember(request.sender, turn)
    if not thread.fix and turn.reply and turn.reply.findings:
        fixes = (b.action for b in turn.reply.buttons if b.style == "primary" and isinstance(b.action, tuple))
        thread.fix = next(fixes, ())


def context_for(runtime: Runtime, request: Request) -> Context:
    state = recall(runtime, request)
    cluster = request.cluster or state.cluster or request.default_cluster
    namespace = state.namespace if state.cluster in (None, cluster) else None
    access = resolve_access(runtime, request.sender, request.conversation)
    return Context(runtime, request, access, cluster, request.namespace or namespace)
