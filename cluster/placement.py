"""Which nodes a pod may run on at all, by the scheduler's rules for selectors, required node affinity and taints."""

from collections.abc import Sequence

from cluster.objects import dig, name_of
from cluster.selectors import selects
from core.values import Json

_COMPARISONS = ("Gt", "Lt")


def required_terms(spec: Json) -> Sequence[Json]:
    """Return the terms of a pod's required node affinity. A node must meet one of them."""
    required = dig(spec, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    return list(dig(required, "nodeSelectorTerms", default=()))


def matches_node(spec: Json, node: Json) -> bool:
    labels, terms = dig(node, "metadata", "labels", default={}), required_terms(spec)
    selected = selects({"matchLabels": spec.get("nodeSelector")}, labels)
    return selected and (not terms or any(_meets(term, name_of(node), labels) for term in terms))


def untolerated(spec: Json, node: Json, effects: Sequence[str] = ("NoSchedule", "NoExecute")) -> list[Json]:
    taints = (each for each in dig(node, "spec", "taints", default=()) if each["effect"] in effects)
    return [taint for taint in taints if not any(_tolerates(each, taint) for each in spec.get("tolerations") or ())]


def _meets(term: Json, name: str, labels: dict[str, str]) -> bool:
    expressions = term.get("matchExpressions") or ()
    return (
        selects({"matchExpressions": term.get("matchFields")}, {"metadata.name": name})
        and selects(
            {"matchExpressions": [each for each in expressions if each["operator"] not in _COMPARISONS]}, labels
        )
        and all(_compares(each, labels) for each in expressions if each["operator"] in _COMPARISONS)
    )


def _compares(expression: Json, labels: dict[str, str]) -> bool:
    try:
        difference = int(labels[expression["key"]]) - int(expression["values"][0])
    except (KeyError, ValueError):
        return False
    return difference > 0 if expression["operator"] == "Gt" else difference < 0


def _tolerates(toleration: Json, taint: Json) -> bool:
    value = toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", "")
    return value and all(toleration.get(key) in (None, "", taint[key]) for key in ("key", "effect"))
