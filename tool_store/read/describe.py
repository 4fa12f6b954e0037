"""`describe`: an object without its boilerplate, with what it is connected to and its events.

There is one layout for every kind. What only some kinds have is an entry in `_RELATED`.
"""

from collections.abc import Callable, Iterator
from itertools import islice

from cluster.errors import Forbidden
from cluster.health import assess, pod_trouble, restarts
from cluster.kinds import WORKLOADS
from cluster.masking import LAST_APPLIED
from cluster.objects import condition, dig, name_of, namespace_of
from cluster.quantities import format_cpu, format_memory, pod_resources
from cluster.reader import Reader
from cluster.relations import users_of
from cluster.snapshot import Snapshot
from core.ref import Ref
from core.reply import paragraph
from core.values import Json
from core.yaml_text import dump
from tool_store.arguments import Bounded, Hidden, Selection
from tool_store.context import Context
from tool_store.read.boilerplate import pruned
from tool_store.read.events import event_rows
from tool_store.read.layout import age, columns, listing
from tool_store.read.selection import Wanted, objects, passed_over, place, require_namespace, wanted
from tool_store.result import Facts, refs_of
from tool_store.tool import tool

MAX_RELATED = 30
MAX_OBJECTS = 50

# Status that only another program would read.
_STATUS_NOISE = {"containerID", "imageID", "volumeMounts", "user", "allocatedResources", "resources", "conditions"}
_STATUS_NOISE |= {"images", "hostIPs", "podIPs", "runtimeHandlers", "daemonEndpoints", "features"}


class Describe(Bounded, Selection):
    show_events: Hidden[bool] = True


@tool
def describe(context: Context, arguments: Describe) -> Facts:
    """An object's spec, status, conditions, pods and events."""
    wants = wanted(context, arguments)
    found = _by_prefix(context, wants) if arguments.names else objects(context, arguments)
    first = next(found, None)
    if first is None:
        require_namespace(context.reader, wants[0].namespace)
        what = wants[0].resource.plural + place(wants)
        return Facts(cluster=context.cluster, headline=what, parts=(paragraph(f"No {what} match."),))
    what = (
        str(context.reader.discovery.labelled(Ref.of(first)))
        if [each.name for each in wants] == [name_of(first)]
        else wants[0].resource.plural + place(wants)
    )
    shown = [first, *islice(found, MAX_OBJECTS - 1)]
    texts = ("\n".join(_sections(context.reader, obj, arguments.show_events)) + "\n" for obj in shown)
    parts = listing(texts, arguments.room, "Name one object, or get single fields with jsonpath.")
    if len(parts) == 1 and next(found, None):
        parts += (paragraph(f"Only the first {MAX_OBJECTS} are shown. Narrow it with a name or a selector."),)
    refs, notes = refs_of(context.cluster, shown), passed_over(context, arguments, wants)
    return Facts(cluster=context.cluster, headline=what, parts=parts, refs=refs, not_checked=notes)


def _by_prefix(context: Context, wants: list[Wanted]) -> Iterator[Json]:
    """Yield the named objects. As in kubectl, a name that none has stands for all that begin with it."""
    reader = context.reader
    for resource, namespace, name in wants:
        if exact := reader.find(resource, name, namespace):
            yield exact
        elif begun := [obj for obj in reader.list(resource, namespace) if name_of(obj).startswith(name)]:
            yield from begun
        else:
            raise reader.missing(resource, name, namespace)


def _sections(reader: Reader, obj: Json, show_events: bool) -> Iterator[str]:
    yield dump(_summary(obj)).rstrip("\n")
    if conditions := dig(obj, "status", "conditions"):
        yield from _section("conditions", [["TYPE", "STATUS", "SINCE", "REASON", "MESSAGE"], *map(_row, conditions)])
    built_in = obj["apiVersion"] in ("v1", "apps/v1", "batch/v1", "policy/v1")
    related = [*(_RELATED.get(obj["kind"], ()) if built_in else ()), *([("events", _events)] if show_events else [])]
    for title, rows_of in related:
        try:
            yield from _section(title, rows_of(reader, obj))
        except Forbidden:
            yield f"{title}: not checked, as you may not read them here"


def _summary(obj: Json) -> Json:
    metadata, health = obj["metadata"], assess(obj)
    head = {
        "name": name_of(obj),
        "namespace": namespace_of(obj),
        "kind": obj["kind"],
        "age": age(metadata.get("creationTimestamp")),
        "state": health and health.summary,
        "labels": metadata.get("labels"),
        "annotations": {k: v for k, v in dig(metadata, "annotations", default={}).items() if k != LAST_APPLIED},
        "owners": [f"{each['kind']}/{each['name']}" for each in metadata.get("ownerReferences") or ()],
        "finalizers": metadata.get("finalizers"),
        "deletionTimestamp": metadata.get("deletionTimestamp"),
    }
    body = {key: value for key, value in obj.items() if key not in ("apiVersion", "kind", "metadata")}
    if "spec" in body:
        body["spec"] = pruned(body["spec"], set())
    if "status" in body:
        body["status"] = pruned(body["status"], _STATUS_NOISE if obj["kind"] in ("Pod", "Node") else {"conditions"})
    return {**{key: value for key, value in head.items() if value}, **{k: v for k, v in body.items() if v != {}}}


def _row(each: Json) -> list[str]:
    kind, status, reason, message = (str(dig(each, key, default="")) for key in ("type", "status", "reason", "message"))
    return [kind, status, age(dig(each, "lastTransitionTime")), reason, " ".join(message.split())]


def _section(title: str, rows: list[list[str]]) -> Iterator[str]:
    header, *body = rows
    yield f"{title}:" if body else f"{title}: none"
    if body:
        yield from (f"  {line}" for line in columns([header, *body[-MAX_RELATED:]]))
    if len(body) > MAX_RELATED:
        yield f"  and {len(body) - MAX_RELATED:,} more"


def _events(reader: Reader, obj: Json) -> list[list[str]]:
    fields = f"involvedObject.kind={obj['kind']},involvedObject.name={name_of(obj)}"
    # Not an earlier object of the same name. The kubelet gives a node's name as its uid.
    own = (obj["metadata"].get("uid"), name_of(obj), None)
    found = reader.list("events", namespace_of(obj), fields=fields)
    table = event_rows(
        (each for each in found if dig(each, "involvedObject", "uid") in own), without=("NAMESPACE", "OBJECT")
    )
    return [[*table.columns], *([*row.cells] for row in table.rows)]


def _pod_rows(pods: list[Json]) -> list[list[str]]:
    """Return a header and a row for each pod. Failing ones come last, since a long section keeps its end."""
    rows = [["NAME", "READY", "RESTARTS", "NODE", "STATE"]]
    for pod in sorted(pods, key=lambda pod: bool(pod_trouble(pod))):
        ready, node = condition(pod, "Ready").get("status", "False"), dig(pod, "spec", "nodeName", default="<none>")
        state = str(pod_trouble(pod) or dig(pod, "status", "phase", default=""))
        rows.append([name_of(pod), ready, str(restarts(pod)), node, state])
    return rows


def _pods(reader: Reader, obj: Json) -> list[list[str]]:
    return _pod_rows(reader.pods_of(obj))


def _claim_users(reader: Reader, claim: Json) -> list[list[str]]:
    def uses(pod: Json) -> bool:
        volumes = dig(pod, "spec", "volumes", default=())
        return any(dig(volume, "persistentVolumeClaim", "claimName") == name_of(claim) for volume in volumes)

    return _pod_rows([*filter(uses, reader.list("pods", namespace_of(claim)))])


def _users(reader: Reader, obj: Json) -> list[list[str]]:
    snapshot = Snapshot(reader, namespace_of(obj))
    rows = [[user["kind"], name_of(user)] for user in users_of(snapshot, obj)]
    return [["KIND", "NAME"], *rows, *([kind, "not checked"] for kind in snapshot.unseen)]


def _endpoints(reader: Reader, service: Json) -> list[list[str]]:
    rows = [["ADDRESS", "PORTS", "READY", "POD"]]
    labels = f"kubernetes.io/service-name={name_of(service)}"
    for part in reader.list("endpointslices", namespace_of(service), labels=labels):
        ports = ",".join(str(port.get("port")) for port in part.get("ports") or ())
        for each in part.get("endpoints") or ():
            ready, pod = dig(each, "conditions", "ready", default=True), dig(each, "targetRef", "name", default="")
            rows.append([",".join(each["addresses"]), ports, str(ready), pod])
    return rows


def _node_load(reader: Reader, node: Json) -> list[list[str]]:
    fields = f"spec.nodeName={name_of(node)},status.phase!=Succeeded,status.phase!=Failed"
    loads = []
    for pod in reader.list("pods", fields=fields):
        requests = pod_resources(pod["spec"], "requests")
        loads.append((requests.get("memory", 0), requests.get("cpu", 0), Ref.of(pod).place))
    total = sum(each[0] for each in loads), sum(each[1] for each in loads), f"all {len(loads):,} that you can see"
    rows = [[name, format_cpu(cpu), format_memory(memory)] for memory, cpu, name in (*sorted(loads), total)]
    return [["POD", "CPU REQUESTS", "MEMORY REQUESTS"], *rows]


def _quotas(reader: Reader, namespace: Json) -> list[list[str]]:
    rows = [["QUOTA", "RESOURCE", "USED", "HARD"]]
    for quota in reader.list("resourcequotas", name_of(namespace)):
        for key, hard in dig(quota, "spec", "hard", default={}).items():
            rows.append([name_of(quota), key, dig(quota, "status", "used", key, default="0"), hard])
    return rows


_RELATED: dict[str, list[tuple[str, Callable[[Reader, Json], list[list[str]]]]]] = {
    **{kind: [("pods", _pods)] for kind in (*WORKLOADS, "PodDisruptionBudget") if kind != "CronJob"},
    "Service": [("endpoints", _endpoints), ("pods", _pods)],
    "PersistentVolumeClaim": [("used by", _claim_users)],
    **{kind: [("workloads that use it", _users)] for kind in ("ConfigMap", "Secret", "ServiceAccount")},
    "Node": [("pods", _node_load)],
    "Namespace": [("quotas", _quotas)],
}
