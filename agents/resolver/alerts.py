"""Messages in the thread of an alert. The alert is data: it says what a question is about, and asks for nothing."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from agents.parsing.alerts import clues_in, cluster_in_reply, only_wonders
from agents.parsing.candidate import Resolution
from agents.parsing.controls import control_in
from agents.resolver.alert_clusters import cluster_of_alert
from agents.resolver.alert_targets import diagnosis_call, locate, nothing_found
from agents.thread import Thread
from cluster.credentials import cluster_names
from core.errors import KubehandError, Question
from core.request import Request, TypedMessage
from tool_store.context import Context
from tool_store.incidents.alert_scope import WHY, AlertTargets, ClusterQuestion


@dataclass(frozen=True, kw_only=True)
class _Undecided(Context):
    """A context that raises the thread's open question where another would take the channel's usual cluster."""

    question: Question

    @cached_property
    def cluster(self) -> str:
        if self.named_cluster is None:
            raise self.question
        return super().cluster


def under_alert(context: Context, thread: Thread, message: TypedMessage) -> tuple[Context, TypedMessage]:
    """Point the thread at what its alert is about. Return where to answer, and what: a cluster's name means "why?"."""
    request, anew, chosen = context.request, _quotes_anew(context.request), thread.cluster
    named = cluster_of_alert(context, clues_in(request.quoted)) if request.quoted else None
    if isinstance(named, ClusterQuestion):
        open_question(thread, named.but(alerts={"": request.quoted}))
    elif anew:
        thread.alert_question = None
    if (question := thread.alert_question) and not (question.answered and context.named_cluster):
        clusters = cluster_names(context.access)
        if cluster := cluster_in_reply(message.text, clusters, alone=True):
            message = TypedMessage(WHY)
        elif message.addressed:
            cluster = cluster_in_reply(message.text, clusters, alone=False)
        if not (cluster := request.cluster or cluster):
            return _undecided(context, question, message), message
        _answer(thread, question, cluster)
        alert, message = question.alerts.get(cluster.lower(), question.alerts[""]), replace(message, addressed=True)
        request = request.but(cluster=cluster, quoted=alert, addressed=True)
    elif isinstance(named, str) and (not chosen or (anew and chosen != named)):
        thread.move_to(named)  # even if nothing is found there, the thread is not about the usual cluster
    context = _in_scope_of(thread, replace(context, request=request))
    unsettled = anew or (not thread.subject and (not chosen or thread.cluster == request.cluster))
    if request.quoted and unsettled and message.addressed and not (message.files or _wonders(request, thread, message)):
        with suppress(KubehandError):  # the message may well have nothing to do with the alert
            if found := locate(context, request.quoted):
                point_at(thread, found, anew)
    return _in_scope_of(thread, context), message


def about_the_alert(context: Context, thread: Thread, message: TypedMessage) -> Resolution | None:
    """Resolve a message that only asks about the alert, or any message while its cluster is unknown."""
    request = context.request
    if isinstance(context, _Undecided):
        return _without_a_cluster(context, thread, message)
    if request.quoted == "" or not _wonders(request, thread, message):
        return None
    if request.quoted is None:
        if thread.subject:
            return None
        raise Question("I could not read the message above, so tell me what to look at: `why is checkout failing?`")
    if found := locate(context, request.quoted):
        point_at(thread, found, anew=_quotes_anew(request))
        return Resolution((diagnosis_call(found),), found.subject, (found.remark,) if found.remark else ())
    if context.runtime.settings.model:
        return None
    raise nothing_found(context, request.quoted)


def open_question(thread: Thread, question: ClusterQuestion) -> None:
    """Put the question to the thread. If the same one was answered before, it stays answered."""
    earlier = thread.alert_question
    answered = bool(earlier and earlier.answered and earlier.reason == question.reason)
    thread.alert_question = question.but(answered=answered)


def point_at(thread: Thread, found: AlertTargets, anew: bool = False) -> bool:
    """Make follow-ups about the alert's targets. Return false, with nothing done, if a person chose another cluster.

    Until an answer has shown the thread what "it" is, a change to "it" asks first.
    """
    if anew and not (thread.subject and thread.subject == found.subject):
        thread.move_to(found.cluster)
    if thread.cluster not in (None, found.cluster):
        return False
    thread.cluster, thread.namespace = found.cluster, thread.namespace or found.namespace or None
    if thread.subject is None:
        thread.subject, thread.subject_is_fresh = found.subject, False
    return True


def _undecided(context: Context, question: ClusterQuestion, message: TypedMessage) -> _Undecided:
    asking = question.asking(WHY if message.files else message.text.strip() or WHY)  # a button cannot send files
    if (control := control_in(message.text)) and control.word in ("freeze", "unfreeze", "changes"):
        raise asking  # with no cluster named, these would be about all of them
    return _Undecided(context.runtime, context.request, context.access, question=asking)


def _without_a_cluster(context: _Undecided, thread: Thread, message: TypedMessage) -> Resolution:
    """Resolve what needs no cluster, such as `help`, or names its own. Talk between people comes to no calls."""
    from agents.resolver.resolving import resolve

    try:
        resolution = resolve(context, Thread(), message)
    except KubehandError:
        raise context.question from None
    if resolution is None and not message.addressed:
        return Resolution(())
    named = cluster_in_reply(message.text, cluster_names(context.access), alone=False)
    if resolution is None or {each.cluster for each in resolution.calls} - {"", named}:
        raise context.question
    if named and thread.alert_question:
        _answer(thread, thread.alert_question, named)
    return resolution


def _answer(thread: Thread, question: ClusterQuestion, cluster: str) -> None:
    thread.alert_question = question.but(answered=True)
    if thread.cluster != cluster:
        thread.move_to(cluster)


def _wonders(request: Request, thread: Thread, message: TypedMessage) -> bool:
    """Return whether the message asks about the alert, and not about what the thread has just been shown."""
    shown = thread.subject and thread.subject_is_fresh and not _quotes_anew(request)
    return message.addressed and not (message.files or shown) and only_wonders(message.text)


def _quotes_anew(request: Request) -> bool:
    """Return whether this is a chat with no threads, where any message can quote another alert, and this one does."""
    return bool(request.quoted) and not request.conversation.thread


def _in_scope_of(thread: Thread, context: Context) -> Context:
    request = context.request
    cluster = request.cluster or thread.cluster or request.default_cluster
    namespace = request.namespace or (thread.namespace if thread.cluster in (None, cluster) else None)
    return replace(context, named_cluster=cluster, named_namespace=namespace)
