"""Where each cluster is, and the bot's own credentials for it.

The Kubernetes client reads the kubeconfig, runs credential plugins and refreshes tokens. Its generated API classes are
not used: they are slow to import and to decode with, repeat writes, and drop impersonation on exec.
"""

import os
import time
from pathlib import Path
from typing import Any, NamedTuple

from core.access import Access
from core.config import Config
from core.errors import KubehandError, Question, Refusal
from core.tool_call import call
from core.wording import did_you_mean, series

IN_CLUSTER = "in-cluster"
_RELOAD_AFTER = 5 * 60  # the client never renews a plugin's client certificate by itself


class Credentials(NamedTuple):
    configuration: Any  # kubernetes.client.Configuration
    namespace: str | None  # the context's own default

    @property
    def server(self) -> str:
        return str(self.configuration.host).rstrip("/")

    def authorization(self) -> str | None:
        bearer = self.configuration.auth_settings().get("BearerToken")
        return str(bearer["value"]) if bearer else None


class Contexts(NamedTuple):
    namespaces: dict[str, str | None]  # by context name
    current: str | None


_loaded: dict[tuple[object, ...], tuple[float, Any]] = {}


def cluster_names(access: Access) -> tuple[str, ...]:
    return tuple(contexts(None).namespaces) if access.clusters is None else access.clusters


def choose_cluster(access: Access, wanted: str | None) -> str:
    """Return the cluster that a request is about. It is never guessed."""
    names = cluster_names(access)
    name = wanted or access.default_cluster or (contexts(None).current if access.clusters is None else None)
    if name is None:
        raise Question(f"Which cluster: {series(names, 'or')}?", {each: call("use", cluster=each) for each in names})
    if name not in names:
        raise Refusal(f"There is no cluster {name} here.{did_you_mean(name, names) or f' I know {series(names)}.'}")
    return name


def credentials_for(config: Config | None, cluster: str) -> Credentials:
    entry = config.clusters[cluster] if config else None
    path = entry.kubeconfig if entry else None
    known = contexts(path).namespaces
    context = (entry and entry.context) or cluster
    # The only context stands for the only cluster of a file; two clusters never silently become one.
    alone = config is not None and sum(other.kubeconfig == path for other in config.clusters.values()) == 1
    if context not in known and entry and not entry.context and alone and len(known) == 1:
        context = next(iter(known))
    if context not in known:
        raise KubehandError(f"The kubeconfig has no context {context}; it has {series(list(known))}.")
    return Credentials(_cached(path, context), known[context])


def contexts(path: str | None) -> Contexts:
    found: Contexts = _cached(path, None)
    return found


def _cached(path: str | None, context: str | None) -> Any:
    files = path or os.environ.get("KUBECONFIG")
    if not files and not os.environ.get("KUBERNETES_SERVICE_HOST"):
        files = "~/.kube/config"
    present = [file for name in (files or "").split(os.pathsep) if (file := Path(name).expanduser()).is_file()]
    if files and not present:
        raise KubehandError(f"There is no kubeconfig at {files}; set KUBECONFIG, or try `kubehand demo`.")
    key, stamps = (files, context), [file.stat().st_mtime for file in present]
    loaded_at, value = _loaded.get(key, (0, None))
    if loaded_at < max([time.time() - _RELOAD_AFTER, *stamps]):
        value = _load(files, context)
        _loaded[key] = time.time(), value
    return value


def _load(files: str | None, context: str | None) -> Any:
    from kubernetes import client, config

    try:
        if context is None:
            if not files:
                return Contexts({IN_CLUSTER: None}, IN_CLUSTER)
            # As for kubectl, the first file to set something wins. The client would take the last current context.
            parts = list(config.kube_config.KubeConfigMerger(files).config_files.values())
            listed = [each for part in reversed(parts) for each in part.get("contexts") or ()]
            current = next(filter(None, (part.get("current-context") for part in parts)), None)
            if not listed:
                raise config.ConfigException("it has no contexts")
            return Contexts({each["name"]: each["context"].get("namespace") for each in listed}, current)
        configuration = client.Configuration()
        if files:
            config.load_kube_config(files, context, configuration, persist_config=False)
        else:
            config.load_incluster_config(configuration)
    except Exception as error:  # the loader lets through whatever a damaged file makes it raise
        # A YAML error would quote the file, tokens included.
        reason = str(error).splitlines()[0] if isinstance(error, config.ConfigException) else "it is damaged"
        raise KubehandError(f"Cannot use the kubeconfig {files or 'of this pod'}: {reason.rstrip('.')}.") from None
    return configuration
