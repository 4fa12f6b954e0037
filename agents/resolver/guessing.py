"""Guesses at a message that fits no pattern, where there is no model. A guess only ever reads, and says that it is one.

There is no end to how people report trouble, so the cluster has a say too. A message that may be a complaint is
diagnosed on trial, and gets that answer only if there is a problem to show.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise, product

from agents.parsing.candidate import NoMatch, Resolution
from agents.parsing.english import gist
from agents.parsing.english.candidates import Clause, Clauses
from agents.parsing.english.kinds import WORKLOADS
from agents.parsing.english.match import Match, Place
from agents.parsing.english.pattern import Parse, parses
from agents.parsing.english.spelling import known_words
from agents.parsing.english.words import PAUSE, split
from agents.parsing.lookup import EVERYWHERE, Lookup
from core.errors import KubehandError
from core.ref import Ref
from core.request import TypedMessage
from core.tool_call import call
from core.wording import shorten

MAX_UNKNOWN = 2
MAX_SUSPECTS = 3

_ALSO_NAMED = ("jobs.batch", "services", "ingresses.networking.k8s.io", "persistentvolumeclaims", "nodes")


def confident_guess(lookup: Lookup, message: TypedMessage) -> Resolution | None:
    """Return a read amid chatter, a diagnosis for a plain complaint, or the one object that a question is about."""
    words = () if message.files else split(message.text)
    for found, left_out in _loose_parses(lookup, message.text, words):
        if read := Clauses(message, [Clause(found)], quiet=True).resolve(lookup):
            remark = f"I did not take “{left_out}” into account."
            return read._replace(remarks=(*read.remarks, remark))
    if gist.only_complains(words) and len(named := _suspects(lookup, words)) == 1:
        return Resolution((call("diagnose", named[0]),), named[0])
    if target := _asked_about(lookup, message, words):
        remark = "I could not pick out the answer, so this is the whole object."
        return Resolution((call("describe", target),), target, (remark,))
    return None


def trial_diagnoses(lookup: Lookup, message: TypedMessage) -> Iterator[Resolution]:
    """Yield a diagnosis of each thing named in "did the export go through?", or of the place for "the site is down"."""
    words = () if message.files else split(message.text)
    if not words or gist.asks_for_other_work(words):
        return
    remarks = ("I did not understand all of that, so I looked for what is wrong.",)
    with suppress(KubehandError):
        named = _suspects(lookup, words)
        suspects = [each for each in named if each.kind != "Namespace"]
        complains = gist.has(words, gist.COMPLAINT)
        for target in suspects[:MAX_SUSPECTS] or (named if complains and len(named) == 1 else ()):
            yield Resolution((call("diagnose", target),), target, remarks, on_trial=True)
        if not complains or named or _names_an_object(lookup, words):
            return
        clusters, subject = _clusters_in(lookup, words), lookup.subject
        is_elsewhere = clusters or gist.has(words, "<everywhere>|cluster")
        if subject and not is_elsewhere and lookup.named_cluster in (None, subject.cluster):
            if gist.has(words, "it|they|them"):
                yield Resolution((call("diagnose", subject),), subject, remarks, on_trial=True)
                return
            lookup = lookup.at(subject.cluster)
        lookup = lookup.at(clusters[0]) if len(clusters) == 1 else lookup
        namespace = ("" if is_elsewhere else lookup.recent_namespace) or lookup.namespace or EVERYWHERE
        whole = call("diagnose", cluster=lookup.cluster, namespace=namespace)
        yield Resolution((whole,), None, remarks, on_trial=True)


def _suspects(lookup: Lookup, words: gist.Words) -> list[Ref]:
    """Return what is mentioned, but not a namespace in place of an object that was not found in it."""
    named = mentioned(lookup, words)
    return [each for each in named if each.kind != "Namespace" or not _names_an_object(lookup, words)]


def _names_an_object(lookup: Lookup, words: gist.Words) -> bool:
    return gist.names_an_object(words, [*lookup.clusters, *(lookup.namespaces if lookup.usual_cluster else ())])


def mentioned(lookup: Lookup, words: gist.Words) -> list[Ref]:
    """Return the workloads whose names are among the words, in order; failing those other objects, then namespaces."""
    keys, clusters = _keys(words), _clusters_in(lookup, words)
    if len(clusters) > 1 or not (clusters or lookup.usual_cluster):
        return []
    lookup = lookup.at(*clusters)
    spaces = [each for each in lookup.namespaces if each in keys and each not in known_words()]
    namespace = spaces[0] if len(spaces) == 1 else lookup.namespace or ""
    places = [namespace] if namespace or not lookup.recent_namespace else [lookup.recent_namespace, ""]
    for place, kinds in product(places, (WORKLOADS, _ALSO_NAMED)):
        found = [each for each in lookup.called("", kinds, place) if each.name in keys]
        unmistakable = [each for each in found if each.name not in known_words()]
        if found := unmistakable or [each for each in found if kinds == WORKLOADS or each.kind.lower() in keys]:
            return sorted(found, key=lambda each: keys.index(each.name))
    return [Ref(api_version="v1", kind="Namespace", name=each, cluster=lookup.cluster) for each in spaces]


def _keys(words: gist.Words) -> list[str]:
    return [part for word in words for part in word.key.split("/")]


def _clusters_in(lookup: Lookup, words: gist.Words) -> list[str]:
    return [name for key, name in lookup.clusters.items() if key in _keys(words)]


def _loose_parses(lookup: Lookup, text: str, words: gist.Words) -> Iterator[tuple[list[Parse], str]]:
    """Yield the reads that fit once a sentence of chatter or an unknown word is left out, and what was left out."""
    for part, rest in gist.without_chatter(words):
        if {*mentioned(lookup, rest)} <= {*mentioned(lookup, part)}:
            found = parses(part, lookup.clusters, ["read"])
            left_out = shorten(text[rest[0].start : rest[-1].end], 60)
            yield [each for each in found if each.pattern.example not in ("help", "thanks")], left_out
    unknown = [word for word in words if word.key not in known_words() and word.key != PAUSE]
    if not unknown or gist.has(words, gist.SOMETHING_ELSE):
        return
    names = {name for each in mentioned(lookup, words) for name in (each.name, each.namespace)}
    odd = [word for word in unknown if word.key not in names and word.key not in lookup.clusters]
    is_a_place = any(one.key in ("in", "on") and two in odd for one, two in pairwise(words))
    are_plain = all(word.key.isalpha() for word in odd) and not gist.has(odd, "{number}")
    if names and 0 < len(odd) <= MAX_UNKNOWN and are_plain and not is_a_place:
        found = parses([word for word in words if word not in odd], lookup.clusters, ["read"])
        # An unknown word beside a kind is likely to be a filter: "orphaned volumes" are not all the volumes.
        found = [each for each in found if "kind" not in dict(each.values) and any(m.name for m in each.mentions)]
        yield found, " ".join(word.text for word in odd)


def _asked_about(lookup: Lookup, message: TypedMessage, words: gist.Words) -> Ref | None:
    if not (lookup.usual_cluster and lookup.namespace) or any(word.key in lookup.clusters for word in words):
        return None
    match = Match(lookup, message, {}, Place(namespace=lookup.namespace), careful=True)
    for mention in gist.asked_about(words):
        with suppress(NoMatch, KubehandError):
            match.target(mention=mention, exact=True)
    return match.found[0] if len({*match.found}) == 1 else None
