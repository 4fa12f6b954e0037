"""Works out what a question is about from a kind, a name and a namespace, any of which may be missing."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from cluster.errors import Forbidden, NotFound
from cluster.objects import name_of, namespace_of
from cluster.ownership import workload_of
from cluster.reader import Reader
from cluster.relations import labelled
from cluster.snapshot import Snapshot, kind_of
from core.errors import Question
from core.values import Json
from core.wording import did_you_mean, series

_APPS = ("Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job", "Service", "Ingress")
_OTHERS = (
    *("Pod", "ReplicaSet", "PersistentVolumeClaim", "HorizontalPodAutoscaler", "PodDisruptionBudget"),
    *("HTTPRoute", "Gateway", "NetworkPolicy", "ResourceQuota", "ConfigMap", "Secret"),
)
_APP_LABELS = ("app", "app.kubernetes.io/name", "app.kubernetes.io/instance")
_MAX_CUSTOM_KINDS = 60


def locate(reader: Reader, kind: str, name: str, namespace: str) -> tuple[Snapshot, list[Json]]:
    """A snapshot of the right place, and the objects meant. None are meant by a question about the whole place."""
    resource = reader.resource(kind) if kind else None
    if resource and resource.kind == "Namespace":
        resource, name, namespace = None, "", name or namespace
    if not name:
        return Snapshot(reader, namespace), []
    if resource and not resource.namespaced:
        return Snapshot(reader), [reader.get(resource, name)]
    snapshot = Snapshot(reader, namespace)
    exact = [f"{resource.kind}.{resource.group}"] if resource else []
    if found := _search(snapshot, exact, name):
        return _in_one_place(snapshot, found, name)
    if not resource and (place := _place_called(reader, name)):
        return (Snapshot(reader, name), []) if place["kind"] == "Namespace" else (Snapshot(reader), [place])
    if found := _search_further(snapshot, name) if not resource or resource.kind in (*_APPS, "Pod") else []:
        return _in_one_place(snapshot, found, name)
    if resource and namespace:
        reader.get(resource, name, namespace)  # raises: it is missing, or may not be seen
    raise _not_found(snapshot, name)


def custom_kinds(snapshot: Snapshot) -> list[str]:
    """The kinds that operators have added, which can be judged only by what their status says."""
    found = (
        f"{each.kind}.{each.group}"
        for each in snapshot.reader.discovery.resources(fresh=True)
        if "." in each.group and not each.group.endswith(".k8s.io") and "watch" in each.verbs
        if each.namespaced or not snapshot.namespace
    )
    return list(dict.fromkeys(found))[:_MAX_CUSTOM_KINDS]


def _search(snapshot: Snapshot, exact: Sequence[str], name: str) -> list[Json]:
    """People say "the checkout service" of a Deployment, so a kind that has no such object is not the last word."""
    found = _called(snapshot, exact, name)
    loosely = not exact or exact[0].partition(".")[0] in (*_APPS, "Pod")
    return found or (_called(snapshot, _APPS, name) if loosely else [])


def _search_further(snapshot: Snapshot, name: str) -> list[Json]:
    custom = custom_kinds(snapshot)  # first, because it also learns of kinds that were added a moment ago
    if found := _called(snapshot, _OTHERS, name) or _called(snapshot, custom, name):
        return found
    snapshot.load(*_APPS)
    by_label = [
        workload_of(snapshot, each)
        for kind in _APPS[:5]
        for label in _APP_LABELS
        for each in labelled(snapshot, kind, {label: name}, snapshot.namespace)
    ]
    by_word = [each for kind in _APPS[:4] for each in snapshot.all(kind) if f"-{name}-" in f"-{name_of(each)}-"]
    return list({each["metadata"]["uid"]: each for each in by_label or by_word}.values())


def _called(snapshot: Snapshot, kinds: Sequence[str], name: str) -> list[Json]:
    if snapshot.namespace:
        snapshot.load(*kinds)
        return [found for kind in kinds if (found := snapshot.get(kind, name))]

    def ask(kind: str) -> list[Json]:
        with suppress(Forbidden, NotFound):
            if resource := snapshot.resource(kind):
                return list(snapshot.reader.list(resource, fields=f"metadata.name={name}", metadata_only=True))
        return []

    with ThreadPoolExecutor(4) as pool:
        return [each for found in pool.map(ask, kinds) for each in found]


def _place_called(reader: Reader, name: str) -> Json | None:
    for kind in ("namespaces", "nodes"):
        with suppress(Forbidden):
            if (kind == "nodes" or "." not in name) and (found := reader.find(kind, name)):
                return found
    return None


def _in_one_place(snapshot: Snapshot, found: list[Json], name: str) -> tuple[Snapshot, list[Json]]:
    places, cluster = sorted({namespace_of(each) for each in found}), snapshot.reader.cluster
    if len(places) > 1:
        choices = {place: f"diagnose {name} in {place} on {cluster}" for place in places[:5]}
        raise Question(f"There is a {name} in {series(places)} on {cluster}. Which one?", choices)
    if snapshot.namespace:
        return snapshot, found
    narrowed = Snapshot(snapshot.reader, places[0])
    return narrowed, [whole for each in found if (whole := narrowed.get(kind_of(each), name_of(each)))]


def _not_found(snapshot: Snapshot, name: str) -> Exception:
    reader, namespace = snapshot.reader, snapshot.namespace
    hint = did_you_mean(name, (name_of(each) for kind in _APPS for each in snapshot.all(kind)))
    if "Deployment" in snapshot.unseen:
        return snapshot.unseen["Deployment"]
    if namespace and not hint:
        with suppress(Forbidden):
            reader.get("namespaces", namespace)
        elsewhere = sorted({namespace_of(each) for each in _called(Snapshot(reader), _APPS, name)})
        hint = f" There is one in {series(elsewhere)}." if elsewhere else ""
    place = f"in {namespace} on {reader.cluster}" if namespace else f"on {reader.cluster}"
    return NotFound(f"I found nothing called {name} {place}.{hint}", 404)
