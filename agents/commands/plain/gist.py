"""Messages that fit no phrasing, but whose point is plain: a pasted denial, or a complaint about something by name."""

from collections.abc import Sequence

from agents.commands.plain.grammar import spans, with_asides
from agents.commands.plain.kinds import WORKLOADS
from agents.commands.plain.places import Surroundings
from agents.commands.plain.spelling import known_words
from agents.commands.plain.words import Word
from agents.thread import note_subject
from agents.turn import Turn, perform
from cluster.operations import Target
from cluster.rbac import parse_denial
from tool_store.access.tool import Rbac, rbac
from tool_store.context import Context
from tool_store.diagnosis.diagnose import Diagnose, diagnose

MOST_PASTED = 4000

# With any of these, the message asks for something other than a diagnosis, or for more than one.
_SOMETHING_ELSE = """which|list|many|count|grouped|group|per|than|compare|if|unless|should|would|except|yesterday|ago
    |restart|bounce|scale|delete|remove|kill|roll|revert|undo|drain|cordon|set|create|bump|raise|increase|give|add
    |do not|alert me|tell me when|remember|watch|every"""
_COMPLAINT = (
    "<trouble>|<errors>|complaining|complaints|can not|unable|not right|looks off|seems off|diagnose|investigate|debug"
)


def pasted_denial(context: Context) -> Turn | None:
    text = context.request.text
    if len(text) <= MOST_PASTED and parse_denial(text):
        return perform(context, [rbac(Rbac(ask="why", message=text))])
    return None


def complaint(around: Surroundings, words: Sequence[Word]) -> Turn | None:
    """ "Support says checkout hangs for people on mobile": trouble, one workload, and no other request."""
    sentence = with_asides(words, {})
    if not any(spans(_COMPLAINT, sentence, at) for at in range(len(words))):
        return None
    if any(spans(_SOMETHING_ELSE, sentence, at) for at in range(len(words))):
        return None
    context, named = mentioned(around, words)
    if len(named) != 1:
        return None
    target = named[0]
    note_subject(context, target)
    return perform(
        context, [diagnose(Diagnose(kind=target.kind.lower(), name=target.name, namespace=target.namespace))]
    )


def mentioned(around: Surroundings, words: Sequence[Word]) -> tuple[Context, list[Target]]:
    """The workloads whose names are in the message; failing those, the namespaces."""
    keys = {word.key for word in words}
    clusters = [name for key, name in around.clusters.items() if key in keys]
    context = around.context.at(clusters[0] if len(clusters) == 1 else None)
    if len(clusters) > 1 or keys <= known_words():
        return context, []
    names = around.names(context)
    spaces = [each for each in names.namespaces if each in keys - known_words()]
    found = names.called("", WORKLOADS, spaces[0] if len(spaces) == 1 else context.namespace or "")
    workloads = [each for each in found if each.name in keys]
    workloads = [each for each in workloads if each.name not in known_words()] or workloads
    return context, workloads or [Target(api_version="v1", kind="Namespace", name=each) for each in spaces]
