"""Which cluster and namespace a message is about. "In staging" may be either, and a change never guesses."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from agents.parsing.english.kinds import WORKLOADS
from agents.parsing.english.names import Names, NoMatch
from agents.transition import ThreadState, recall
from cluster.credentials import cluster_names
from cluster.errors import NotFound
from core.errors import KubehandError, Question
from core.request import on_cluster
from core.wording import nearest, series
from tool_store.context import Context

PLACE_SLOTS = ("place", "namespace", "cluster", "everywhere", "here")


class Place(NamedTuple):
    """What the message itself named."""

    cluster: str = ""
    namespace: str = ""
    everywhere: bool = False


@dataclass
class MessageScope:
    """What all the readings of one message share."""

    context: Context
    _names: dict[str, Names] = field(default_factory=dict)

    @cached_property
    def thread(self) -> ThreadState:
        return recall(self.context.runtime, self.context.request)

    @cached_property
    def clusters(self) -> dict[str, str]:
        """By their names in lower case. Empty with no usable kubeconfig, so that `help` still works."""
        try:
            return {name.lower(): name for name in cluster_names(self.context.access)}
        except KubehandError:
            return {}

    @cached_property
    def usual_cluster(self) -> str | None:
        """The one that a message naming none is about."""
        try:
            return self.context.cluster
        except KubehandError:
            return None

    def names(self, context: Context) -> Names:
        if context.cluster not in self._names:
            self._names[context.cluster] = Names(context)
        return self._names[context.cluster]

    def at(self, place: Place) -> Context:
        context = self.context.at(place.cluster, place.namespace)
        if place.everywhere:
            return replace(
                context, named_namespace=None, access=context.access.model_copy(update={"default_namespace": None})
            )
        return context

    def button(self, text: str, cluster: str) -> str:
        """A message that means the same whichever cluster the thread has moved on to."""
        return on_cluster(cluster, text) if len(self.clusters) > 1 else text

    def reworded(self, old: str, new: str) -> str:
        """The message, with the last use of a word replaced."""
        text = self.context.request.text
        at = text.lower().rfind(old)
        return text[:at] + new + text[at + len(old) :]

    def place(self, values: Sequence[tuple[str, Any]], careful: bool) -> Place:
        """Raises a `NoMatch` for two of a kind, or for a word that is neither a cluster nor a namespace."""
        clusters, namespaces = set(), set()
        for slot, word in values:
            cluster, slash, namespace = word.rpartition("/") if slot == "place" else ("", "", "")
            if slot == "cluster" or (slot == "place" and word in self.clusters):
                clusters.add(word)
                if careful and slot == "place":
                    self._require_only_a_cluster(word)
            elif slash and cluster in self.clusters:
                clusters.add(cluster)
                namespaces.add(namespace)
            elif slot in ("place", "namespace"):
                namespaces.add(word)
            elif slot == "here":
                namespaces.update(self._here(word, careful))
        if len(clusters) > 1 or len(namespaces) > 1:
            raise NoMatch
        cluster, namespace = next(iter(clusters), ""), next(iter(namespaces), "")
        if cluster and cluster not in self.clusters:
            raise self._unknown(cluster, "cluster", [])
        everywhere = not namespace and any(slot == "everywhere" for slot, _ in values)
        return Place(self.clusters.get(cluster, ""), namespace, everywhere)

    def _here(self, word: str, careful: bool) -> list[str]:
        """The usual namespace, unless the thread has been about another. Then a change cannot tell which is meant."""
        subject = self.thread.subject
        last = subject and (subject.name if subject.kind == "Namespace" else subject.namespace)
        if not last or last == self.context.namespace:
            return []
        if careful and self.context.namespace:
            raise NoMatch(
                Question(f"In which namespace: {last}, which this thread was about, or {self.context.namespace}?")
            )
        return [] if word == "here" else [last]

    def require(self, place: Place) -> None:
        """An empty answer from a misspelt namespace would read as good news."""
        if not place.namespace:
            return
        context = self.at(place)
        if not (place.cluster or self.usual_cluster) and self._clusters_like(place.namespace):
            raise self._unknown(place.namespace, "cluster", [])
        names = self.names(context)
        if not names.is_namespace(place.namespace):
            if self.context.namespace and names.called(place.namespace, WORKLOADS, self.context.namespace):
                raise NoMatch  # "errors in cart" was never about a namespace
            raise self._unknown(place.namespace, "namespace", names.namespaces, f" on {context.cluster}")

    def _clusters_like(self, word: str) -> list[str]:
        return [self.clusters[name] for name in nearest(word, self.clusters)]

    def _unknown(self, word: str, what: str, namespaces: list[str], where: str = " here") -> NoMatch:
        close = [*self._clusters_like(word), *nearest(word, namespaces)]
        known = f" I know {series([*self.clusters.values()])}." if what == "cluster" and not close else ""
        error = NotFound(f"There is no {what} {word}{where}.{known}", 404)
        return NoMatch(error, {each: self.reworded(word, each) for each in close})

    def _require_only_a_cluster(self, word: str) -> None:
        usual = self.usual_cluster
        if not usual or usual.lower() == word:
            return
        try:
            also_a_namespace = word in self.names(self.context).namespaces
        except KubehandError:  # that cluster being down must not stop a change to this one
            return
        if also_a_namespace:
            choices = {
                f"cluster {word}": self.reworded(word, f"cluster {word}"),
                f"namespace {word} on {usual}": self.button(self.reworded(word, f"namespace {word}"), usual),
            }
            raise Question(f"{word} is a cluster, and also a namespace on {usual}. Which do you mean?", choices)
