"""Decides which of the channel's clusters an alert comes from, going by its labels, its tags and its title."""

from contextlib import suppress

from agents.parsing.alerts import AlertClues, is_environment_of
from cluster.credentials import cluster_names
from core.errors import KubehandError
from core.wording import series, shorten
from tool_store.context import Context
from tool_store.incidents.alert_scope import MAX_CHOICES, ClusterQuestion


def cluster_of_alert(context: Context, clues: AlertClues) -> str | ClusterQuestion | None:
    """Return the cluster that the alert names, `None` if it does not say, or a question if it names something else."""
    access, config = context.access, context.runtime.config()
    ours = {name.lower(): name for name in cluster_names(access)}
    known = {*ours, *(name.lower() for name in (config.clusters if config else ()))}
    labels = clues.clusters or [
        word
        for word, is_environment in clues.places.items()
        if word in known or (is_environment and not _is_a_namespace(context, clues, word))
    ]

    def fitting(label: str) -> list[str]:
        exact = clues.clusters or label in known
        return [name for key, name in ours.items() if (key == label if exact else is_environment_of(label, key))]

    common = [name for name in ours.values() if all(name in fitting(label) for label in labels)]
    if labels and len(common) == 1:
        return common[0]
    if len(common) == len(ours) or access.default_cluster in common:
        return None
    unknown = [label for label in labels if not fitting(label)]
    if len(clues.clusters) > 1 or not (unknown or common):
        reason = f"These alerts are about several clusters: {_listed(labels)}."
    elif common:
        reason = f"The alert says {_listed(labels)}, which fits several clusters."
    elif elsewhere := [label for label in unknown if label in known]:
        reason = f"The alert is about {_listed(elsewhere[:1])}, which is not one of this channel's clusters."
    elif context.read_only and context.named_cluster:
        return context.named_cluster  # the config's route says which cluster such a label stands for
    else:
        what = "cluster" if clues.clusters else "environment"
        reason = f"The alert calls its {what} {_listed(unknown[:1])}, a name I do not know."
    choices = common or [ours[label] for label in labels if label in ours] or [*ours.values()]
    return ClusterQuestion(reason=reason, choices=tuple(choices))


def _is_a_namespace(context: Context, clues: AlertClues, word: str) -> bool:
    """Return whether a word is the channel's namespace, or is written like one, as in `staging/cart`, and exists."""
    if word in context.access.scope.namespaces:
        return True
    with suppress(KubehandError):
        written = word in clues.values("namespace") or any(word == namespace for namespace, _ in clues.paths)
        return written and context.names.is_namespace(word, "")
    return False


def _listed(labels: list[str]) -> str:
    return series([shorten(each, 80) for each in labels], limit=MAX_CHOICES)
