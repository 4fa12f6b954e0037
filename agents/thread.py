"""What a thread has settled on: its cluster and namespace, what "it" refers to, and the question that is still open."""

import re
from contextlib import suppress

import orjson

from agents.turn import Turn
from cluster.credentials import cluster_names
from core.access import resolve_access
from core.errors import KubehandError
from core.ref import Ref
from core.reply import Reply
from core.request import Request
from core.runtime import Runtime
from core.values import Value
from tool_store.context import Context

RETENTION = 7 * 24 * 3600
QUESTION_RETENTION = 15 * 60

_ON_A_CLUSTER = re.compile(r"(?is)\s*(?:on|in) (\S{1,253}):\s+(\S.*)")
_ANSWER_WORD = re.compile(r"[\w.@:-]*\w|[?❌🚫👎]")
_PADDING = {"the", "one", "in", "on", "please", "pls", "i", "mean", "meant", "namespace", "cluster", "thanks", "sorry"}
_YES = {"yes", "y", "yeah", "yep", "yup", "sure", "that", "correct", "right", "exactly"}
_ORDINALS = ("first", "second", "third", "fourth", "fifth")


class ThreadState(Value):
    cluster: str | None = None
    namespace: str | None = None
    subject: Ref | None = None
    subject_cluster: str | None = None
    subject_is_fresh: bool = True  # false once the talk has moved on, when a change asks before taking "it" for this
    fix: str = ""  # the message that proposes the best fix of the last answer, if that was a diagnosis
    noted_by: str = ""  # a request's id


def recall(runtime: Runtime, request: Request) -> ThreadState:
    stored = runtime.store.redis.get(runtime.store.key("thread", request.conversation.key))
    return ThreadState.model_validate_json(stored) if stored else ThreadState()


def note(runtime: Runtime, request: Request, state: ThreadState) -> None:
    stored = state.model_copy(update={"noted_by": request.id}).model_dump_json()
    runtime.store.redis.set(runtime.store.key("thread", request.conversation.key), stored, ex=RETENTION)


def note_subject(context: Context, subject: Ref) -> None:
    state = recall(context.runtime, context.request)
    update = {"subject": subject, "subject_cluster": context.cluster, "subject_is_fresh": True}
    note(context.runtime, context.request, state.model_copy(update=update))


def note_turn(runtime: Runtime, request: Request, turn: Turn) -> None:
    """Keeps what the next message may refer to. It is called for every message, whoever understood it."""
    if request.decision:
        return
    reply, before = turn.reply or Reply(), recall(runtime, request)
    choices = {button.label: button.action for button in reply.buttons if isinstance(button.action, str)}
    if reply.status == "question" and choices:
        runtime.store.redis.set(_question_key(runtime, request), orjson.dumps(choices), ex=QUESTION_RETENTION)
    else:
        runtime.store.redis.delete(_question_key(runtime, request))
    fixes = [button.action for button in reply.buttons if reply.findings and button.style == "primary"]
    fix = next((each for each in fixes if isinstance(each, str)), "")
    fresh = before.subject is None or before.noted_by == request.id or (before.subject_is_fresh and bool(reply.plans))
    if (after := before.model_copy(update={"fix": fix, "subject_is_fresh": fresh})) != before:
        note(runtime, request, after)


def context_for(runtime: Runtime, request: Request) -> Context:
    """Raises a `Refusal` for a person or a channel that the config does not know."""
    access, state = resolve_access(runtime, request.sender, request.conversation), recall(runtime, request)
    request = as_meant(runtime, request)
    cluster = request.cluster or state.cluster or request.default_cluster
    namespace = state.namespace if state.cluster in (None, cluster) else None
    return Context(runtime, request, access, cluster, request.namespace or namespace)


def as_meant(runtime: Runtime, request: Request) -> Request:
    """Turn a short answer to the open question into the message of the button that it picks, and take off an opening
    `on CLUSTER:`. Both then work for controls, kubectl syntax, plain words and a model alike."""
    if chosen := _chosen(runtime, request):
        request = request.model_copy(update={"text": chosen, "addressed": True})
    if opening := _ON_A_CLUSTER.fullmatch(request.text):
        with suppress(KubehandError):
            if opening[1] in cluster_names(resolve_access(runtime, request.sender, request.conversation)):
                return request.model_copy(update={"cluster": opening[1], "text": opening[2]})
    return request


def without_cluster(text: str) -> str:
    opening = _ON_A_CLUSTER.fullmatch(text)
    return opening[2] if opening else text


def _question_key(runtime: Runtime, request: Request) -> str:
    return runtime.store.key("question", request.conversation.key, request.sender.key)


def _chosen(runtime: Runtime, request: Request) -> str | None:
    if len(request.text) > 300 or not (stored := runtime.store.redis.get(_question_key(runtime, request))):
        return None
    choices: dict[str, str] = orjson.loads(stored)
    words, messages = _answer_words(request.text), [*choices.values()]
    if not words:
        return None
    if words <= _YES and len(choices) == 1:
        return messages[0]
    if all(map(str.isdecimal, [*choices, *words])) and len(words) == 1:  # any number will do for "how many?"
        return messages[0].removesuffix(next(iter(choices))) + words.pop()
    if by_position := [each for ordinal, each in zip(_ORDINALS, messages, strict=False) if words == {ordinal}]:
        return by_position[0]
    meant = [label for label in choices if words - _YES and words - _YES <= _answer_words(label)]
    meant = [label for label in meant if words == _answer_words(label)] or meant
    return choices[meant[0]] if len(meant) == 1 else None


def _answer_words(text: str) -> set[str]:
    return set(_ANSWER_WORD.findall(text.lower())) - _PADDING
