"""Asks which cluster is meant, in the thread of an alert whose labels do not point to one of the channel's clusters.

Until someone says, nothing in that thread may fall back on the channel's usual cluster.

alert-cluster:CONVERSATION    the thread's `ClusterQuestion`
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from agents.parsing import old as commands
from agents.parsing.controls import control_in
from agents.parsing.english.pattern import parses
from agents.parsing.english.patterns import incidents, memory, orientation
from agents.parsing.english.words import split
from agents.thread import RETENTION
from agents.transition import ThreadState, note, recall
from cluster.credentials import cluster_names
from core.errors import KubehandError, Question
from core.request import Conversation, on_cluster
from core.store import Store
from core.values import Value
from core.wording import series, shorten
from tool_store.context import Context
from workers.alerts.clues import clues_in
from workers.alerts.locating import MAX_CHOICES, quotes_anew

WHY = "why?"

_NOT_PRODUCTION = {
    "dev",
    "development",
    "test",
    "testing",
    "qa",
    "uat",
    "stage",
    "staging",
    "stg",
    "sandbox",
    "preprod",
}
_NEED_NO_CLUSTER = (
    *(incidents.summarise, incidents.stop_watching, incidents.list_watches),
    *(orientation.show_help, orientation.whoami, orientation.thanks),
    *(memory.remember, memory.forget, memory.forget_all, memory.recite),
)
_ONLY_A_NAME = (
    r"(?:(?:use|on|it['’]s|it is|that['’]s|i mean) )?(?:the )?(?:cluster )?{}(?: cluster)?(?:,? please)?[.!]?"
)
_WITHIN_A_MESSAGE = r"(?<!not )(?<!n['’]t )(?:\b(?:on|use|switch to)(?: the| cluster)? |--context[= ]){}(?![\w-]|\.\w)"


class ClusterQuestion(Value):
    reason: str  # a sentence
    choices: tuple[str, ...]
    alerts: dict[str, str]  # their text, by the cluster label in lower case; under "" for all of them
    answered: bool = False

    def asking(self, message: str) -> Question:
        """Return the question, with buttons that send `message` again about each cluster."""
        choices = {name: on_cluster(name, message) for name in self.choices[:MAX_CHOICES]}
        several = f"Which cluster do you mean: {series(self.choices, 'or')}?"
        only = f"I can only reach {series(self.choices)} from here. Is that the cluster you mean?"
        return Question(f"{self.reason} {several if len(self.choices) > 1 else only}", choices)


def question_about(context: Context, text: str, by_cluster: Mapping[str, str] = {}) -> ClusterQuestion | None:
    """Return what has to be asked about an alert, or `None` if it names no cluster, or just one of the channel's."""
    ours, clues = {name.lower(): name for name in cluster_names(context.access)}, clues_in(text)
    config = context.runtime.config()
    elsewhere = {name.lower() for name in (config.clusters if config else ())} - {*ours}
    labels = clues.clusters or [
        each
        for each in clues.labelled.get("environment", ())
        if each in elsewhere or (each in _NOT_PRODUCTION and not any(each in name for name in ours))
    ]
    if not labels or (len(labels) == 1 and labels[0] in ours):
        return None
    shown = series([shorten(each, 80) for each in labels], most=MAX_CHOICES)
    if len(labels) > 1:
        reason = f"These alerts are about several clusters: {shown}."
    elif labels[0] in elsewhere:
        reason = f"The alert is about {shown}, which is not one of this channel's clusters."
    elif context.read_only and context.named_cluster:
        return None  # the config's route says which cluster such a label stands for
    else:
        reason = f"The alert calls its {'cluster' if clues.clusters else 'environment'} {shown}, a name I do not know."
    choices = [ours[each] for each in labels if each in ours] or [*ours.values()]
    return ClusterQuestion(reason=reason, choices=tuple(choices), alerts={**by_cluster, "": text})


def open_question(store: Store, thread: Conversation, question: ClusterQuestion) -> ClusterQuestion:
    """Store the question for the thread and return it. If the same one was answered before, it stays answered."""
    earlier = _stored(store, thread)
    if earlier and earlier.reason == question.reason:
        question = question.model_copy(update={"answered": earlier.answered})
    store.redis.set(_key(store, thread), question.model_dump_json(), ex=RETENTION)
    return question


def with_cluster_settled(context: Context) -> Context | None:
    """Return the context to answer in, or `None` for talk between people. Raises the `Question` while it is open."""
    request, store = context.request, context.runtime.store
    if request.quoted and (question := question_about(context, request.quoted)):
        question = open_question(store, request.conversation, question)
    elif quotes_anew(request):
        store.redis.delete(_key(store, request.conversation))
        return context
    else:
        question = _stored(store, request.conversation)
    if question is None or (question.answered and context.named_cluster):
        return context
    if name := _named(context, _ONLY_A_NAME, whole=True):
        return _answered(context, question, name, WHY)
    if request.cluster:
        return _answered(context, question, request.cluster, request.text)
    best = parses(split(request.text), cluster_names(context.access), ["read", "command"])[:1]
    if best and best[0].pattern in _NEED_NO_CLUSTER and not request.files:
        return replace(context, request=request.model_copy(update={"quoted": ""}))
    if not request.addressed and not _is_a_command(context):
        return None
    if name := _named(context, _WITHIN_A_MESSAGE, whole=False):
        return _answered(context, question, name, request.text)
    raise question.asking(WHY if request.files else request.text.strip() or WHY)  # a button cannot send files again


def _answered(context: Context, question: ClusterQuestion, cluster: str, text: str) -> Context:
    runtime, request = context.runtime, context.request
    answered = question.model_copy(update={"answered": True}).model_dump_json()
    runtime.store.redis.set(_key(runtime.store, request.conversation), answered, ex=RETENTION)
    if recall(runtime, request).cluster != cluster:
        note(runtime, request, ThreadState(cluster=cluster))
    alert = question.alerts.get(cluster.lower(), question.alerts[""])
    update = {"text": text, "cluster": cluster, "quoted": alert, "addressed": True}
    namespace = context.named_namespace if context.named_cluster == cluster else request.namespace
    return replace(context, request=request.model_copy(update=update), named_cluster=cluster, named_namespace=namespace)


def _named(context: Context, pattern: str, whole: bool) -> str | None:
    """Return the one cluster of the channel that the message names in that way."""
    find, text = re.fullmatch if whole else re.search, context.request.text.strip()
    found = [name for name in cluster_names(context.access) if find(pattern.format(re.escape(name)), text, re.I)]
    return found[0] if len(found) == 1 else None


def _is_a_command(context: Context) -> bool:
    if control_in(context.request.text):
        return True
    try:
        return commands.understand(replace(context, read_only=True)) is not None
    except KubehandError:
        return True


def _stored(store: Store, thread: Conversation) -> ClusterQuestion | None:
    stored = store.redis.get(_key(store, thread))
    return ClusterQuestion.model_validate_json(stored) if stored else None


def _key(store: Store, thread: Conversation) -> str:
    return store.key("alert-cluster", thread.key)
