"""Which cluster a model's call is about, and what it may see there."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from cluster.credentials import choose_cluster, cluster_names
from core.errors import KubehandError, Question
from core.wording import series
from tool_store.context import Context


class WhichCluster(Question):
    """For the person, because the model has already shown that it would guess."""


def sees_logs(context: Context, cluster: str) -> bool:
    config = context.runtime.config()
    return config is None or (cluster in config.clusters and config.clusters[cluster].logs_to_model)


def for_model(context: Context, cluster: str | None) -> Context:
    """Logs are withheld in the reader, so that no tool, present or future, can pass them on."""
    name = choose_cluster(context.access, cluster or context.named_cluster)
    scope = context.access.scope.model_copy(update={"logs": sees_logs(context, name)})
    return replace(context, named_cluster=name, access=context.access.model_copy(update={"scope": scope}))


def named_in(context: Context, text: str) -> list[str]:
    names = cluster_names(context.access)
    return [name for name in names if re.search(rf"(?i)(?<![\w-]){re.escape(name)}(?![\w-])", text)]


def require_chosen(context: Context, cluster: str | None, named_earlier: Collection[str]) -> None:
    """A change goes to a cluster that this message names; failing that, one that the thread or channel has."""
    names, chosen = cluster_names(context.access), named_in(context, context.request.text)
    if not chosen or context.request.follows:
        chosen = list(named_earlier)
        with suppress(KubehandError):
            chosen.append(context.cluster)
    if len(names) > 1 and cluster not in (*chosen, context.request.cluster):
        raise WhichCluster(f"Which cluster is this change for: {series(names, 'or')}?", {name: name for name in names})
