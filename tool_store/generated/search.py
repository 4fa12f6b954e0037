"""Finds the few saved tools that fit a question, by BM25 over their names, descriptions and sample questions.

It needs no model and no embedding service, so it costs a request a few milliseconds and nothing else.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping

from tool_store.generated.definition import Metadata

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.5
_RARE = 3  # tools that a rare word is in, at most
_COMMON = """a an the this that these those of in on at to for from by with and or is are was were be been it its they
    them their there what which who whose how do does did has have had me my we our us you i any all each every show
    list find give tell get please can could would some as still right now currently got anything things"""
# The first word of each group stands for the rest.
_GROUPS = """no not without missing lack lacking none never nobody nothing unset; pod po; deployment deploy;
    service svc; namespace ns; configmap cm; pvc claim persistentvolumeclaim; pv persistentvolume; statefulset sts;
    daemonset ds; replicaset rs; cronjob cron cj; hpa autoscaler horizontalpodautoscaler autoscaling;
    pdb poddisruptionbudget disruption; networkpolicy netpol; serviceaccount sa; node machine; memory ram mem;
    cpu core; old age older oldest stale; unused orphan orphaned dangling unreferenced leftover;
    delete remove clean cleanup prune purge; many count number; total sum; largest biggest top most highest;
    env environment; certificate cert tls ssl https; label labelled; storage disk;
    workload app application"""


def _stem(word: str) -> str:
    word = re.sub(r"(?<=\w\w)ies$", "y", word)
    word = re.sub(r"(?<=\w\w)(?<![su])s$", "", word)
    return re.sub(r"(?<=\w{3})(ing|ed|e)$", "", word)


_IGNORED = frozenset(_COMMON.split())
_MEANING = {_stem(word): group.split()[0] for group in _GROUPS.split(";") for word in group.split()}


def terms(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+", re.sub(r"n['’]t\b", " not", text[:4_000].lower()))
    stems = (_stem(word) for word in words if word not in _IGNORED and len(word) > 1)
    return [_MEANING.get(stem, stem) for stem in stems]


def index_entry(metadata: Metadata) -> str:
    return " ".join(terms(" ".join([metadata.name, metadata.description, *metadata.questions])))


def ranked(index: Mapping[str, str], question: str) -> list[str]:
    """Return the names in `index` that fit, best first. One word in common is enough only if it is rare."""
    wanted = set(terms(question))
    entries = {name: entry.split() for name, entry in index.items()}
    hits = {name: Counter(term for term in entry if term in wanted) for name, entry in entries.items()}
    spread = Counter(term for counts in hits.values() for term in counts)
    usual = sum(map(len, entries.values())) / max(len(entries), 1)

    def score(name: str) -> float:
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * len(entries[name]) / usual)
        return sum(
            math.log(1 + (len(entries) - spread[term] + 0.5) / (spread[term] + 0.5)) * times / (times + damping)
            for term, times in hits[name].items()
        )

    rare = {term for term in wanted if len(wanted) == 1 or (spread[term] <= _RARE and term not in _MEANING.values())}
    fitting = (name for name, counts in hits.items() if len(counts) > 1 or counts.keys() & rare)
    return sorted(fitting, key=lambda name: (-score(name), name))
