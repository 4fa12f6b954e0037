"""Lists of objects, whole or filtered, and single objects in full."""

from collections.abc import Callable
from typing import Any

from agents.parsing.candidate import NoMatch
from agents.parsing.english.kinds import RUNNING, WORKLOAD
from agents.parsing.english.match import Match, reference, selecting, selector_in
from agents.parsing.english.pattern import Outcome, reads
from cluster.health import assess, pod_trouble, restarts
from cluster.objects import dig, namespace_of
from cluster.selectors import selector_text
from core.ref import Ref
from core.reply import Button, Reply
from core.values import Json
from core.wording import count
from tool_store.read.describe import Describe, describe
from tool_store.read.get import Get, get
from tool_store.read.layout import columns, listing

ROOM = 1_000_000  # characters; an edge shows the start and attaches the whole

_THERE = """running|run|runs|deployed|installed|defined|configured|live|lives|scheduled|hosted|belong|belongs|set up
    |behind|(list|status|state) [of]"""
_FORMAT = """output:(wide|yaml|json|names) [only|format|output] | wide:(details|detail|ips|ip [addresses])
    | wide:([and] their (nodes|ports|ips|selectors)) | labels:(labels)"""
_LABELLED = "[labelled|labeled|label|labels|matching|selector|-l] {pairs}"
_SORTED = """[sorted|sort|ordered|order|ranked] by sort:(age|name|node|restarts|restart count|creation [time]|status)
    | sort:(oldest|newest|youngest) [first]"""
_BESIDE_A_WORKLOAD = (
    "services",
    "ingresses.networking.k8s.io",
    "horizontalpodautoscalers.autoscaling",
    "persistentvolumeclaims",
    "configmaps",
    "jobs.batch",
)
_SORT_PATHS = {
    "name": ".metadata.name",
    "node": ".spec.nodeName",
    "status": ".status.phase",
    **dict.fromkeys(("restarts", "count"), ".status.containerStatuses[0].restartCount"),
}
_STATE = """unwell:(not [in] [a] (running|ready|healthy|up|working|ok|available|starting|bound) [state]|unready
    |notready|unhealthy
        |failing|broken|bad|down|degraded|stuck|unbound|unavailable|non-running|problematic|erroring|error [state]
        |[having] (problems|issues|errors|trouble)|missing replicas)
    | crashing:(crashing|crashlooping|crash-looping|crash looping|crashloop|crash loop|crashloopbackoff|crashed)
    | restarted:([keep|keeps] (restarting|restarted|restarts) [[the] most|a lot] | restart [the] most
    | (most|high|many) restarts | restart counts)
    | oom:([getting] (oomkilled|oom-killed|oom killed|oomed|ooming|oom))
    | [stuck] state:(pending|failed|evicted|terminating|completed|succeeded|cordoned|unschedulable|tainted|suspended
    |paused
        |imagepullbackoff|errimagepull|containercreating|ready|healthy|bound) [state]"""


def _oom_killed(pod: Json) -> bool:
    statuses = dig(pod, "status", "containerStatuses", default=())
    ends = (dig(each, when, "terminated", "reason") for each in statuses for when in ("state", "lastState"))
    return "OOMKilled" in ends


def _phase(*phases: str) -> Callable[[Json], bool]:
    return lambda obj: dig(obj, "status", "phase") in phases


def _ready(obj: Json) -> bool:
    return (health := assess(obj)) is not None and health.state == "ready"


# For each state: the kinds that can be in it, what to call it, and how to tell.
_STATES: dict[str, tuple[str, str, Callable[[Json], Any]]] = {
    "unwell": (
        "Pod Job Node PersistentVolumeClaim Deployment StatefulSet DaemonSet",
        "not ready",
        lambda o: not _ready(o),
    ),
    **dict.fromkeys(("ready", "healthy"), ("Pod Node Deployment StatefulSet DaemonSet", "ready", _ready)),
    "crashing": ("Pod", "crashing", lambda pod: getattr(pod_trouble(pod), "exit_code", None) is not None),
    "restarted": ("Pod", "restarted", restarts),
    "oom": ("Pod", "OOM-killed", _oom_killed),
    "pending": ("Pod PersistentVolumeClaim", "pending", _phase("Pending")),
    "bound": ("PersistentVolumeClaim PersistentVolume", "bound", _phase("Bound")),
    "failed": ("Pod Job", "failed or failing", lambda obj: getattr(assess(obj), "state", "") == "failing"),
    **dict.fromkeys(
        ("completed", "succeeded"), ("Pod Job", "completed", lambda o: getattr(assess(o), "completed", False))
    ),
    "evicted": ("Pod", "evicted", lambda pod: dig(pod, "status", "reason") == "Evicted"),
    "terminating": (
        "Pod Namespace PersistentVolumeClaim",
        "terminating",
        lambda o: dig(o, "metadata", "deletionTimestamp"),
    ),
    "cordoned": ("Node", "cordoned", lambda node: dig(node, "spec", "unschedulable")),
    "unschedulable": (
        "Node Pod",
        "unschedulable",
        lambda obj: dig(obj, "spec", "unschedulable") or getattr(pod_trouble(obj), "reason", "") == "Unschedulable",
    ),
    "tainted": ("Node", "tainted", lambda node: dig(node, "spec", "taints")),
    "suspended": ("CronJob Job", "suspended", lambda job: dig(job, "spec", "suspend")),
    "paused": ("Deployment", "paused", lambda deployment: dig(deployment, "spec", "paused")),
    **dict.fromkeys(
        ("imagepullbackoff", "errimagepull"),
        ("Pod", "unable to pull an image", lambda pod: "ImagePull" in getattr(pod_trouble(pod), "reason", "")),
    ),
    "containercreating": ("Pod", "being created", lambda pod: "ContainerCreating" in str(pod.get("status"))),
}


@reads(
    f"{{kind:any_kind}} & [{_THERE}] & [{{target}}] & [{_FORMAT}] & [{_LABELLED}] & [{_SORTED}] & [cluster]",
    "{kind} and {also:kind} | {kind} {also:kind} and {third:kind}",
    example="get pods in shop",
)
def list_kind(said: Match) -> Outcome:
    kind = ",".join(said.kind(slot) for slot in ("kind", "also", "third") if slot in said)
    output = "wide" if "wide" in said else said.get("output", "").removesuffix("s")
    sort_by = _SORT_PATHS.get(said["sort"], ".metadata.creationTimestamp") if "sort" in said else ""
    if kind != "pods" and said.get("sort") in ("node", "status", "restarts", "count"):
        return None
    shown = {"output": output, "show_labels": "labels" in said, "sort_by": sort_by, "room": ROOM}
    return get(Get.model_validate({"kind": kind, **_narrowed(said, kind), **shown}))


@reads(
    "(running|run|runs|deployed|installed|lives|resources|objects) & [{target}] & [resources|objects]",
    "(everything|what is|what do we have|get all|list all|show all) (in|on|inside) {target}",
    "(get|list|show [me]) (all|everything)",
    example="what is running in shop?",
)
def list_everything(said: Match) -> Outcome:
    if "target" not in said:
        return get(Get(kind="all", room=ROOM)) if said.says("what", "list", "show", "get") else None
    target = said.target(("nodes", "namespaces"))
    if target.kind == "Node":
        return get(Get(kind="pods", field_selector=f"spec.nodeName={target.name}", room=ROOM))
    return get(Get(kind="all", namespace=target.name, room=ROOM)) if target.kind == "Namespace" else None


@reads(
    f"{{kind}} & ({_STATE}) & [{{target}}] & [counting:(how many|count|number)] & [{_LABELLED}] & [cluster]",
    f"{{kind}} & counting:(how many|count|number) & [{_THERE}|total] & [{{target}}] & [{_LABELLED}] & [cluster]",
    "restarted:((restarting|restarted) [the] most | most restarts | restart counts) & [{target}]",
    example="which pods are not running?",
)
def list_filtered(said: Match) -> Outcome:
    state = said.get("state") or next((each for each in _STATES if each in said), "")
    asks = "counting" in said or said.says("which", "what", "list", "show", "any", "get", "find", "give", "see")
    if not asks and said.says("are", "keep", "is", "all"):
        return None  # "the pods are crashing" wants a diagnosis
    kind = said.kind() if "kind" in said else "pods"
    resource = said.context.reader.resource("deployments.apps" if kind == WORKLOAD else kind)
    kinds, called, holds = _STATES[state] if state else (resource.kind, "", bool)
    if resource.kind not in kinds.split():
        return None
    narrowed = _narrowed(said, kind)
    namespace = (narrowed.get("namespace") or said.context.namespace or "") if resource.namespaced else ""
    selectors = {"labels": narrowed.get("selector", ""), "fields": narrowed.get("field_selector", "")}
    table = said.context.reader.table(resource, namespace, include="Object" if state else "Metadata", **selectors)
    rows = [(cells, obj) for cells, obj in table.rows if holds(obj)]
    if state == "restarted":
        rows.sort(key=lambda row: -restarts(row[1]))
    shown = [index for index, column in enumerate(table.columns) if not column.get("priority")]
    spread = resource.namespaced and not namespace
    lines = [["NAMESPACE"] * spread + [table.columns[index]["name"].upper() for index in shown]]
    lines += [[namespace_of(obj)] * spread + [str(cells[index]) for index in shown] for cells, obj in rows]
    where = f" of {said.found[0].place}" if said.found else f" in {namespace or 'all namespaces'}" * resource.namespaced
    total = count(len(table.rows), resource.singular, resource.plural) + where
    headline = said.context.headline(f"{len(rows) or 'none'} of {total} {called}" if state else total)
    parts = listing(columns(lines), ROOM, "Narrow it to a namespace.") if rows else ()
    if state and len(rows) == 1:
        said.found[:] = [Ref.of(rows[0][1])]
    about = reference(said.found[0]) if said.found else f"namespace {namespace}" if namespace else "the cluster"
    why = (
        [Button(label="Why?", action=said.button(f"diagnose {about}"))]
        if rows and state and not _ready(rows[0][1])
        else []
    )
    return Reply(headline=headline, parts=parts, buttons=tuple(why))


@reads(
    """(describe|inspect|details|detail|desc|config|configuration|settings|[tell me|more|info|information] about|(info
        |information) (on|for)) & {target} & [more|full]""",
    """(show|get|display|view|see) {target} | (what is|what does) {target:target} (look like|contain)
        | (contents|content|keys|values|what is in) {target}""",
    "{target} (info|information)",
    example="describe checkout",
)
def describe_one(said: Match) -> Outcome:
    if not said["target"].name and not said.says("describe", "inspect", "details", "about"):
        return None
    target = said.target(
        exact=said["target"].kind not in ("", "services", "deployments.apps", "pods") or said["target"].kind_first
    )
    if said["target"].plural and said["target"].kind == "pods" and target.kind not in ("Pod", "Namespace"):
        if not said.says("describe", "inspect"):
            return None
        return describe(Describe.model_validate({"kind": "pods", **_pods_of(said, target), "room": ROOM}))
    if said.says("get") and not said.says("details", "about", "config", "info", "contents"):
        return get(Get(**selecting(target), room=ROOM))
    return describe(Describe(**selecting(target), room=ROOM))


@reads(
    "output:(yaml|yml|json|manifest|spec|definition) & {target} & [as|full|raw|format] & [yaml]",
    example="show the yaml for checkout",
)
def show_manifest(said: Match) -> Outcome:
    target = said.target(exact=bool(said["target"].kind))
    return get(Get(**selecting(target), output="json" if said["output"] == "json" else "yaml", room=ROOM))


def _narrowed(said: Match, kind: str) -> dict[str, str]:
    """The selectors for "of checkout", "on node-1" and "labelled a=b"."""
    narrowed = {"selector": selector_in(said)}
    if "target" not in said:
        return narrowed
    mention = said["target"]
    if kind != "pods" and not said.says("for", "of", "in", "have", "has", "is", "it"):
        raise NoMatch  # "the checkout service" is one object
    if not mention.name and not said.says("it", "them", "they"):
        raise NoMatch
    target = said.target((*RUNNING, "services", "nodes", "namespaces"))
    if target.kind == "Namespace":
        said.found.clear()
        return {**narrowed, "namespace": target.name}
    if kind == "pods" and target.kind == "Node":
        return {**narrowed, "field_selector": f"spec.nodeName={target.name}"}
    if kind == "endpointslices.discovery.k8s.io":
        return {"namespace": target.namespace, "selector": f"kubernetes.io/service-name={target.name}"}
    if kind in _BESIDE_A_WORKLOAD and target.namespace:
        said.remarks.append(f"These are all that {target.namespace} has, not only those of {target.name}.")
        return {"namespace": target.namespace}
    if kind not in ("pods", "replicasets.apps") or target.kind == "Pod" or "pairs" in said:
        raise NoMatch
    return _pods_of(said, target)


def _pods_of(said: Match, target: Ref) -> dict[str, str]:
    if not (selector := dig(said.read(target), "spec", "selector")):
        raise NoMatch
    return {"namespace": target.namespace, "selector": selector_text(selector)}
