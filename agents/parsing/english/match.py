"""What a phrasing's handler is given: the slots that were filled, and the objects that their names refer to."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from agents.parsing.english.kinds import ROLLING, WORKLOAD, WORKLOADS
from agents.parsing.english.names import Names, NoMatch
from agents.parsing.english.places import MessageScope, Place
from agents.parsing.english.slots import Mention
from agents.parsing.english.words import split
from cluster.errors import NotFound
from core.errors import Question
from core.ref import Ref
from core.values import Json
from core.wording import nearest, series
from tool_store.context import Context

MAX_CHOICES = 8

# What a bare name is taken for, best first. The first group to have it wins.
_PREFERENCE = (
    WORKLOADS,
    ("pods", "jobs.batch", "nodes", "namespaces"),
    ("services",),
    ("ingresses.networking.k8s.io", "persistentvolumeclaims", "configmaps", "secrets"),
)
ANYTHING = tuple(kind for group in _PREFERENCE for kind in group)
_BEFORE_A_NAME = re.compile(r"(?i)\b(for|of|from|in|on|is|with|describe|diagnose|debug|logs?|why)\s+$")


@dataclass
class Match:
    around: MessageScope
    slots: Mapping[str, Any]
    place: Place
    careful: bool  # for a change: nothing is guessed
    antecedent: Mention | None = None  # what "it" means, if the same message says
    found: list[Ref] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # said below the answer

    def __post_init__(self) -> None:
        self.context: Context = self.around.at(self.place)

    def __getitem__(self, slot: str) -> Any:
        return self.slots[slot]

    def __contains__(self, slot: str) -> bool:
        return slot in self.slots

    def get(self, slot: str, default: Any = None) -> Any:
        return self.slots.get(slot, default)

    def says(self, *keys: str) -> bool:
        """Whether any of these words is anywhere in the message."""
        return any(word.key in keys for word in split(self.context.request.text))

    def text(self, slot: str) -> str:
        """What a `{text}` slot covered, as typed."""
        return self.context.request.text[slice(*self[slot])]

    @property
    def names(self) -> Names:
        return self.around.names(self.context)

    @property
    def mentions(self) -> Sequence[Mention]:
        """In "pods a and b" and "the a and b pods", the kind is that of both."""
        if "targets" not in self:
            return [self["target"]] if "target" in self else []
        first, last = self["targets"][0], self["targets"][-1]
        lead = first if first.kind_first else last if last.plural else Mention()
        shared = {"kind": lead.kind, "kind_first": lead.kind_first, "plural": lead.plural}
        return [each if each.kind else each._replace(**shared) for each in self["targets"]]

    def kind(self, slot: str = "kind") -> str:
        """The kind in a slot, once the cluster is known to serve it."""
        return self.served(self[slot])

    def target(self, kinds: Sequence[str] = ANYTHING, mention: Mention | None = None, exact: bool = False) -> Ref:
        """The object that `{target}` names, or else the thread's subject. A bare name is looked for among `kinds`.

        A kind in the message is taken loosely, so that "the cart service" can be the Deployment, unless `exact`.
        """
        mention = mention or self.get("target") or Mention()
        if not mention.name and self.antecedent:
            mention = self.antecedent._replace(kind=mention.kind or self.antecedent.kind, plural=mention.plural)
        target = self._named(mention, kinds, exact) if mention.name else self._subject(mention)
        if self.careful and self.place.namespace and not target.namespace:
            raise NoMatch  # "drain node-1 in stages"
        self.found.append(target)
        return target

    def targets(self, kinds: Sequence[str] = ANYTHING) -> list[Ref]:
        return [*dict.fromkeys(self.target(kinds, mention) for mention in self.mentions)]

    def read(self, target: Ref) -> Json:
        reader = self.context.reader
        return reader.get(reader.discovery.of(target.api_version, target.kind), target.name, target.namespace)

    def button(self, text: str) -> str:
        return self.around.button(text, self.context.cluster)

    def instead(self, mention: Mention, target: Ref) -> str:
        """The same message, about exactly this object."""
        text, (start, end) = self.context.request.text, mention.span
        exact = f"{target.place} pods" if mention.plural and target.kind != "Pod" else reference(target)
        return self.button(f"{text[:start]}{exact}{text[end:]}" if end else f"{text} for {exact}")

    def served(self, kind: str) -> str:
        try:
            return kind if kind == WORKLOAD else self.context.reader.resource(kind).qualified
        except NotFound:
            raise NoMatch from None

    def _subject(self, mention: Mention) -> Ref:
        thread = self.around.thread
        if not (subject := thread.subject):
            raise NoMatch(Question("Which one? Nothing has been named in this thread yet, so give me its name."))
        if not self._describes(mention, subject):
            raise NoMatch
        if (
            self.place.cluster
            or self.place.namespace
            or self.context.request.cluster not in (None, thread.subject_cluster)
        ):
            namespace = self.place.namespace or subject.namespace
            return self._named(Mention(subject.name, kind_of(subject), namespace, span=mention.span), (), exact=True)
        self.context = self.context.at(thread.subject_cluster)
        if self.careful and not thread.subject_is_fresh:
            raise Question(f"Do you mean {subject}?", {str(subject): self.instead(mention, subject)})
        return subject

    def _describes(self, mention: Mention, subject: Ref) -> bool:
        """ "The pods" may be a workload's, but "the node" is not a Deployment, nor are "the pods in shop"."""
        if not mention.kind:
            return True
        if mention.plural and (mention.kind != "pods" or self.place.namespace):
            return False
        kind = self.context.at(self.around.thread.subject_cluster).reader.resource(kind_of(subject)).qualified
        return kind == mention.kind or (kind in WORKLOADS and mention.kind in ("pods", "services", WORKLOAD))

    def _named(self, mention: Mention, kinds: Sequence[str], exact: bool) -> Ref:
        self._follow_the_thread(mention)
        if mention.namespace and self.place.namespace not in ("", mention.namespace):
            raise NoMatch
        given = mention.namespace or self.place.namespace
        if given and given != mention.name and not mention.kind:  # "shop in team-a" is not the namespace shop
            kinds = [kind for kind in kinds if kind != "namespaces"]
        groups = self._groups(mention, kinds, exact)
        namespace = given or self.context.namespace or ""
        places = [namespace, ""] if namespace and not (given or self.careful) else [namespace]
        for where in places:
            for name, among in self._spellings(mention, groups, exact):
                for group in among:
                    if matches := self.names.called(name, group, where):
                        return self._only(mention, matches)
        by_host = "." in mention.name and not (self.careful or mention.kind) and "ingresses.networking.k8s.io" in kinds
        for where in places if by_host else ():
            if matches := self.names.serving(mention.name, where):
                return self._only(mention, matches)
        return self._nearest(mention, groups, places[-1])

    def _follow_the_thread(self, mention: Mention) -> None:
        """A thread that was just about checkout on one cluster may not mean the channel's usual one now."""
        thread, usual = self.around.thread, self.around.usual_cluster
        last = thread.subject_cluster
        if self.place.cluster or self.context.request.cluster or last in (None, usual) or not thread.subject:
            return
        if self.careful and usual and last:
            choices = {each: self.around.button(self.context.request.text, each) for each in (last, usual)}
            raise Question(f"Which cluster: {last}, which this thread was about, or {usual}?", choices)
        if not self.careful and (thread.subject.name == mention.name or not usual):
            self.context = self.context.at(last)

    def _groups(self, mention: Mention, kinds: Sequence[str], exact: bool) -> list[Sequence[str]]:
        groups: list[Sequence[str]] = [[kind for kind in group if kind in kinds] for group in _PREFERENCE]
        groups = [group for group in (*groups, [kind for kind in kinds if kind not in ANYTHING]) if group]
        if not mention.kind:
            return groups
        named = self.served(mention.kind).split(",")
        workloads = [kind for kind in WORKLOADS if kind in kinds]
        if exact or not workloads:
            return [named]
        if mention.kind == "services" and not (mention.kind_first and "services" in kinds):
            return [workloads, named]
        loose = {"pods": workloads, "jobs.batch": ["cronjobs.batch"], "deployments.apps": ROLLING[1:]}
        if mention.kind == "pods" and mention.plural:
            return [workloads, *([["namespaces"]] if "namespaces" in kinds else [])]
        return [named, loose[mention.kind]] if mention.kind in loose else [named]

    def _spellings(
        self, mention: Mention, groups: list[Sequence[str]], exact: bool
    ) -> Iterator[tuple[str, Sequence[Sequence[str]]]]:
        """Exact ways of writing a name in a sentence. "The workers" are the pods of `worker`; "wroker" is a slip."""
        yield mention.name.replace(" ", "-"), groups
        if mention.kind == "nodes" and mention.kind_first:
            yield f"node-{mention.name}", groups
        workloads = [group for group in groups if set(group) <= set(WORKLOADS)]
        if not exact and mention.name.endswith("s") and (mention.definite or not self.careful):
            yield mention.name.replace(" ", "-")[:-1], workloads

    def _only(self, mention: Mention, matches: list[Ref]) -> Ref:
        if len(matches) == 1:
            return matches[0]
        if not self.careful and self.around.thread.subject in matches:
            return next(each for each in matches if each == self.around.thread.subject)
        choices = {str(each): self.instead(mention, each) for each in matches[:MAX_CHOICES]}
        raise Question(f"Which {mention.name}: {series([*map(str, matches)], 'or')}?", choices)

    def _nearest(self, mention: Mention, groups: list[Sequence[str]], namespace: str) -> Ref:
        """A read settles for the one name that has the word in it. A change is only offered it."""
        name, kinds = mention.name.replace(" ", "-"), [kind for group in groups for kind in group]
        if not self.careful and name in self.names.namespaces:  # for someone who may not get one
            if "namespaces" not in kinds:
                raise NoMatch
            return Ref(api_version="v1", kind="Namespace", name=name)
        denied = [self.names.denied.get((kind, namespace)) for kind in groups[0]]
        if all(denied):
            unsure = Question(f"I may not look for {name} across {self.context.cluster} as you. Which namespace?")
            raise NoMatch(
                None if " " in mention.name else denied[0] if namespace or mention.kind == "nodes" else unsure
            )
        listed = kinds if mention.kind else [k for k in kinds if k in (*WORKLOADS, "nodes", "namespaces", "services")]
        listed += ["pods"] * ("pods" in kinds and "pods" not in listed and "-" in name)
        known = self.names.called("", listed, namespace)
        running = {each.place for each in known if each.kind != "Service"}
        known = [each for each in known if each.kind != "Service" or each.place not in running]
        partly = [each for each in known if _has_word(each, name)]
        partly = [each for each in partly if each.kind != "Pod"] or partly
        if len(partly) == 1 and not self.careful:
            self.remarks.append(f'I took "{mention.name}" to mean {partly[0]}.')
            return partly[0]
        if " " in mention.name and not partly:
            raise NoMatch
        slips = nearest(name, (each.name for each in known))
        close = self.names.called(name, groups[0], "") if namespace else []
        close += partly or [each for slip in slips for each in known if each.name == slip]
        sought = mention.kind or ",".join(kinds)
        what = "nothing called" if "secrets" in sought or "namespaces" in sought else "no workload"
        what = what if "," in sought else f"no {self.context.reader.resource(sought).singular}"
        where = f"in {namespace} on" if namespace else "on"
        error = NotFound(f"There is {what} {name} {where} {self.context.cluster}.", 404)
        before = self.context.request.text[: mention.span[0]]
        meant = (
            close
            or self.careful
            or (mention.kind and not mention.plural)
            or "-" in name
            or _BEFORE_A_NAME.search(before)
        )
        raise NoMatch(
            error if meant else None, {str(each): self.instead(mention, each) for each in close[:MAX_CHOICES]}
        )


def _has_word(target: Ref, word: str) -> bool:
    """`api` in `shop-api`, `payment` in `payments`, `cart` in `cartservice`."""
    if target.kind in ("Namespace", "Node"):
        return False
    whole = target.name in (f"{word}s", f"{word}service", word.replace("-", ""))
    return whole or f"-{word}-" in f"-{target.name}-"


def kind_of(target: Ref) -> str:
    """As kubectl takes it, with its group."""
    group = target.api_version.rpartition("/")[0]
    return f"{target.kind.lower()}.{group}" if group else target.kind.lower()


def reference(target: Ref) -> str:
    """How a button's message names an object, beyond doubt."""
    return f"{target.kind.lower()} {target.place}"


def selecting(target: Ref) -> dict[str, Any]:
    """The arguments with which a tool selects this object."""
    return {"kind": kind_of(target), "names": (target.name,), "namespace": target.namespace}


def selector_in(said: Match) -> str:
    """The label selector in a `{pairs}` slot."""
    return ",".join(f"{key}={value}" for key, value in said.get("pairs", ()))
