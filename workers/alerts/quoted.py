""" "Why?" under someone else's alert.

The alert is data. It can say what a question is about, and nothing in it is ever read as a request.
"""

from contextlib import suppress

from agents.parsing.english.vocabulary import FILLER
from agents.parsing.english.words import PAUSE, split
from agents.transition import ThreadState, note, recall
from core.errors import KubehandError, Question
from core.reply import Reply
from tool_store.context import Context
from workers.alerts.locating import diagnosis_of, labelled_cluster, locate, nothing_found, quotes_anew, settle_thread

_WONDERING = frozenset(
    """why it its one alert alarm page monitor error incident issue problem thing above firing fired fire triggered
    paging paged happening happened happen wrong broken broke failing failed down cause caused causing root rca explain
    diagnose investigate debug triage analyse analyze dig figure work mean means come deal story matter make think
    legit serious bad worry worried concerned should care not off went""".split()  # noqa: SIM905
)


def only_wonders(text: str) -> bool:
    """Whether the message asks about the alert and names nothing itself. A bare mention does."""
    words = {word.key for word in split(text)}
    if words <= {"help", "thanks", "ok", "okay", "you", "hi", "hello", PAUSE}:
        return not text.strip(" ?!^")
    return words <= FILLER | _WONDERING | {PAUSE, "^"}


def answer_under_alert(context: Context) -> Reply | None:
    """`None` for a message that says more. The thread then knows what the alert is about, for whoever answers it."""
    request = context.request
    if not request.addressed or request.files or request.quoted == "":
        return None
    state = ThreadState() if quotes_anew(request) else recall(context.runtime, request)
    wonders = only_wonders(request.text) and not (state.subject and state.subject_is_fresh)
    if request.quoted is None:
        if wonders and not state.subject:
            raise Question("I could not read the message above, so tell me what to look at: `why is checkout failing?`")
        return None
    if not state.cluster and (cluster := labelled_cluster(context, request.quoted)):
        # Even if nothing that the alert names is found there, the thread is not about the usual cluster.
        note(context.runtime, request, state.model_copy(update={"cluster": cluster}))
    if not wonders:
        with suppress(KubehandError):  # the message may well have nothing to do with the alert
            unsettled = not state.subject and (not state.cluster or request.cluster == state.cluster)
            if unsettled and (found := locate(context, request.quoted)):
                settle_thread(context.runtime, request, found)
        return None
    if (found := locate(context, request.quoted)) is None:
        return None if context.runtime.settings.model else nothing_found(context)
    settle_thread(context.runtime, request, found, shown=True)
    return diagnosis_of(context, found)
