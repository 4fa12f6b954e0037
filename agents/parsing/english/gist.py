"""Messages that fit no phrasing, but whose point is plain: a pasted denial, or a read amid chatter."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from agents.parsing.english.grammar import spans, with_asides
from agents.parsing.english.kinds import WORKLOADS
from agents.parsing.english.match import Match, selecting
from agents.parsing.english.names import NoMatch
from agents.parsing.english.pattern import Candidate
from agents.parsing.english.places import MessageScope, Place
from agents.parsing.english.spelling import known_words
from agents.parsing.english.words import PAUSE, Word
from agents.transition import note_subject
from agents.turn import Turn, perform
from cluster.rbac import parse_denial
from core.errors import KubehandError
from core.ref import Ref
from core.wording import shorten
from tool_store.access.tool import Rbac, rbac
from tool_store.context import Context
from tool_store.read.describe import Describe, describe

MAX_PASTED = 4000
MAX_UNKNOWN = 2

# With any of these, the message asks for something other than a diagnosis.
OTHER_REQUEST = """which|list|many|count|grouped|group|per|than|compare|restart|bounce|scale|delete|remove|kill|roll
    |revert|undo|drain|cordon|set|create|bump|raise|increase|give|add|make|exec|execute|fetch|allow|grant|let|did you
    |alert me|tell me when|remember|watch|do not touch|change the|update the"""
# With any of these it may, or it asks for more than one.
SOMETHING_ELSE = f"{OTHER_REQUEST}|if|unless|should|would|except|yesterday|ago|never|do not|every"
_NOT_A_FACT = f"{SOMETHING_ELSE}|<place>|<trouble>|uses|use the|using the|pods|workloads|deployments"
_ALSO_NAMED = ("jobs.batch", "services", "ingresses.networking.k8s.io", "persistentvolumeclaims", "nodes")
_QUALIFIES = """not|no|only|just the|without|but|by|each|more|less|older|newer|over|under|between|before|after|since
    |until|when|where
    |whose|{number}|{duration}|{day}|{quantity}|{percent}|{pairs}|{quoted}|<place>|sorted|sort"""


class LeftOut(NamedTuple):
    text: str
    within: bool  # words from the request's own sentence, rather than another sentence


def loosened(around: MessageScope, words: Sequence[Word]) -> Iterator[tuple[Sequence[Word], LeftOut]]:
    """Parts of the message that may be a read by themselves, where the rest neither qualifies it nor asks for more."""
    text = around.context.request.text
    for at in [at for at, word in enumerate(words) if word.key in (PAUSE, "because", "so")][:4]:
        for part, rest in ((words[at + 1 :], words[:at]), (words[:at], words[at + 1 :])):
            idle = part and rest and not (has(rest, f"{SOMETHING_ELSE}|run") or has(rest, _QUALIFIES))
            if idle and {*mentioned(around, rest)[1]} <= {*mentioned(around, part)[1]}:
                yield part, LeftOut(shorten(text[rest[0].start : rest[-1].end], 60), within=False)
    unknown = [word for word in words if word.key not in known_words() and word.key != PAUSE]
    if unknown and not has(words, SOMETHING_ELSE):
        names = {name for each in mentioned(around, words)[1] for name in (each.name, each.namespace)}
        odd = [word for word in unknown if word.key not in names and word.key not in around.clusters]
        placed = any(one.key in ("in", "on") and two in odd for one, two in pairwise(words))
        if (
            names
            and not placed
            and not has(odd, "{number}")
            and 0 < len(odd) <= MAX_UNKNOWN
            and all(word.key.isalpha() for word in odd)
        ):
            yield [word for word in words if word not in odd], LeftOut(" ".join(w.text for w in odd), within=True)


def worth_answering(reading: Candidate, left_out: LeftOut) -> bool:
    """An unknown word beside a kind is likely to be a filter: "orphaned volumes" are not all the volumes."""
    slots = dict(reading.values)
    if left_out.within:
        return "kind" not in slots and "target" in slots and bool(slots["target"].name)
    return reading.phrasing.example not in ("help", "thanks")


def has(words: Sequence[Word], pattern: str) -> bool:
    sentence = with_asides(words, {})
    return any(spans(pattern, sentence, at) for at in range(len(words)))


def pasted_denial(context: Context) -> Turn | None:
    text = context.request.text
    if len(text) <= MAX_PASTED and parse_denial(text):
        return perform(context, [rbac(Rbac(ask="why", message=text))])
    return None


def question_about_one(around: MessageScope, words: Sequence[Word]) -> Turn | None:
    """ "Which bucket does the nightly backup use?": the answer is somewhere in the one object that is named."""
    if words[0].key not in ("what", "which", "how", "where", "when") or has(words[1:], _NOT_A_FACT):
        return None
    context, bare = around.context, with_asides(words, {})
    if not (around.usual_cluster and context.namespace) or any(word.key in around.clusters for word in words):
        return None
    said, found = Match(around, {}, Place(namespace=context.namespace), careful=True), []
    for at in [at for at, word in enumerate(words) if word.key == "the"][:3]:
        for mention in (dict(each.values)["target"] for each in spans("{target}", bare, at)):
            with suppress(NoMatch, KubehandError):
                found += [said.target(mention=mention, exact=True)] if mention.name and mention.kind else []
    if len({*found}) != 1:
        return None
    note_subject(context, found[0])
    return perform(context, [describe(Describe(**selecting(found[0])))])


def mentioned(around: MessageScope, words: Sequence[Word]) -> tuple[Context, list[Ref]]:
    """The workloads whose names are in the message, in its order; failing those other objects, then namespaces."""
    keys = [part for word in words for part in word.key.split("/")]
    clusters = [name for key, name in around.clusters.items() if key in keys]
    context = around.context.at(clusters[0] if len(clusters) == 1 else None)
    if len(clusters) > 1 or not (clusters or around.usual_cluster):
        return context, []
    names = around.names(context)
    spaces = [each for each in names.namespaces if each in keys and each not in known_words()]
    namespace = spaces[0] if len(spaces) == 1 else context.namespace or ""
    for kinds in (WORKLOADS, _ALSO_NAMED):
        found = [each for each in names.called("", kinds, namespace) if each.name in keys]
        unmistakable = [each for each in found if each.name not in known_words()]
        if found := unmistakable or [each for each in found if kinds == WORKLOADS or each.kind.lower() in keys]:
            return context, sorted(found, key=lambda each: keys.index(each.name))
    return context, [Ref(api_version="v1", kind="Namespace", name=each) for each in spaces]
