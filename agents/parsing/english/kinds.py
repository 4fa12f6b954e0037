"""What people call the built-in kinds. Any other word is put to the cluster's discovery, so custom kinds work too."""

from collections.abc import Iterator, Sequence

from agents.parsing.english.words import Word
from cluster import kinds

ROLLING = kinds.resources(kinds.ROLLING)
WORKLOADS = kinds.resources(kinds.TOP_LEVEL)
RUNNING = (*WORKLOADS, "pods", "jobs.batch")
WORKLOAD = ",".join(ROLLING)  # the kind that "app" and "workload" stand for
# What a bare name is taken for, best first.
PREFERENCE = (
    WORKLOADS,
    ("pods", "jobs.batch", "nodes", "namespaces"),
    ("services",),
    ("ingresses.networking.k8s.io", "persistentvolumeclaims", "configmaps", "secrets"),
)
ANYTHING = tuple(kind for group in PREFERENCE for kind in group)

_KINDS = {spelling: kind.resource for spelling, kind in kinds.BY_SPELLING.items()}
_KINDS |= {
    word + plural: WORKLOAD for word in ("workload", "app", "application", "microservice") for plural in ("", "s")
}
KIND_WORDS = frozenset(word for spelling in _KINDS for word in spelling.split())


def kind_called(word: str) -> str | None:
    return _KINDS.get(word)


def kinds_at(words: Sequence[Word], at: int) -> Iterator[tuple[int, str]]:
    """Yield where each kind's name that starts here ends, and the kind."""
    for end in range(at + 1, min(at + 3, len(words)) + 1):
        if kind := _KINDS.get(" ".join(word.key for word in words[at:end])):
            yield end, kind


def is_plural(word: str) -> bool:
    return word.endswith("s") and word not in ("sts", "ds", "rs", "ns", "ingress", "class", "storageclass")
