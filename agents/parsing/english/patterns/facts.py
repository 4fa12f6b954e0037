"""One fact about an object, or about all of them: its images, replicas, settings, addresses."""

from collections import defaultdict

from agents.parsing.english.kinds import ROLLING, RUNNING, WORKLOAD
from agents.parsing.english.match import Match, selecting
from agents.parsing.english.pattern import Outcome, reads
from cluster.objects import containers, controller_of, dig, name_of, namespace_of, pod_spec
from cluster.selectors import selector_text
from core.reply import Reply, paragraph
from core.values import Json
from core.wording import series
from tool_store.arguments import ROOM
from tool_store.read.cluster_info import ClusterInfo, cluster_info
from tool_store.read.explain import Explain, explain
from tool_store.read.get import Get, get
from tool_store.read.layout import columns, listing

_USES = "[running|run|runs|using|use|uses|used|deployed|live|set|configured|defined]"


@reads(
    f"""([container|docker] (image|images) [tag|tags|version|versions]|tag|tags|versions|build)
        & [{{target}}|pods|deployments] & {_USES}""",
    f"(version|release) & {{target}} & {_USES}",
    example="which images run in shop?",
)
def images(said: Match) -> Outcome:
    target = said.target((*RUNNING, "namespaces")) if "target" in said else None
    reader, where = said.context.reader, said.context.namespace or ""
    if target and target.kind != "Namespace":
        owner = said.read(target)
        where, pods = target.place, reader.pods_of(owner)
    else:
        where = target.name if target else where
        owner, pods = {}, [*reader.list("pods", where)]
    users: dict[str, list[str]] = defaultdict(list, {each["image"]: [] for each in containers(pod_spec(owner))})
    for pod in pods:
        for image in {each["image"] for each in containers(pod["spec"])}:
            users[image].append(_made_by(pod) if where else f"{namespace_of(pod)}/{_made_by(pod)}")
    rows = [[image, str(len(each)), series(sorted({*each}), most=4)] for image, each in sorted(users.items())]
    return _table(said, f"images in {where or 'all namespaces'}", ["IMAGE", "PODS", "USED BY"], rows)


@reads(
    f"""(replicas|instances|copies|replica count|scaled) & [how many|number|count] & [{{target}}] & {_USES}
        & [ready|up|desired]""",
    example="how many replicas does cart have?",
)
def replicas(said: Match) -> Outcome:
    if said.says("scaled") and not said.says("what", "how"):
        return None
    if "target" not in said and not (said.around.thread.subject and not said.place.namespace):
        return get(Get(kind=WORKLOAD))
    return get(Get(**selecting(said.target(ROLLING))))


@reads(
    f"((env|environment) [vars|variables|var|variable]|envs|envvars) & {{target}} & {_USES}",
    f"{{variable}} & {{target}} & (value|set|what) & {_USES}",
    example="what env vars does checkout have?",
)
def environment(said: Match) -> Outcome:
    if not said.says("what", "which", "show", "list", "get", "print", "is") and said.says("set"):
        return None
    target = said.target((*RUNNING, "configmaps"))
    if target.kind == "ConfigMap":
        data = said.read(target).get("data") or {}
        entries = [[key, value] for key, value in data.items() if said.get("variable") in (None, key)]
        return _table(said, f"data of {target}", ["KEY", "VALUE"], entries)
    rows = []
    for container in containers(pod_spec(said.read(target))):
        variables = [each for each in container.get("env") or () if said.get("variable") in (None, each["name"])]
        rows += [
            [container["name"], each["name"], _source(each.get("valueFrom")) or each.get("value", "")]
            for each in variables
        ]
        rows += [[container["name"], "*", _source(each)] for each in container.get("envFrom") or ()]
    return _table(said, f"environment of {target.place}", ["CONTAINER", "NAME", "VALUE"], rows)


@reads(
    f"""([resource|resources] [<memory>|<cpu>] [and (<memory>|<cpu>)] (limit|limits|requests|request) [and (limits
        |requests)]
        | resource (settings|config) | resources) & {{target}} & {_USES}""",
    "(how much) (<memory>|<cpu>) & {target} & (allowed|request|requests|requesting|allocated|limited)",
    example="what is the memory limit of checkout?",
)
def resources(said: Match) -> Outcome:
    if said.says("resources") and said.says("using", "use", "uses"):
        return None
    target = said.target(RUNNING)
    fields = [(name, bound) for name in ("cpu", "memory") for bound in ("requests", "limits")]
    rows = [
        [each["name"], *(dig(each, "resources", bound, name, default="none") for name, bound in fields)]
        for each in containers(pod_spec(said.read(target)))
    ]
    header = ["CONTAINER", *(f"{name} {bound[:-1]}".upper() for name, bound in fields)]
    return _table(said, f"requests and limits of {target.place}", header, rows)


@reads(
    f"field:(labels|annotations|taints|containers|ports|port) & {{target}} & {_USES} & [listen|listening|exposed]",
    example="show the labels on checkout",
)
def entries(said: Match) -> Outcome:
    target, field = said.target(), said["field"]
    obj = said.read(target)
    inside = containers(pod_spec(obj))
    if field == "taints":
        header = ["KEY", "VALUE", "EFFECT"]
        rows = [[each.get(key.lower(), "") for key in header] for each in dig(obj, "spec", "taints", default=())]
    elif field == "containers":
        header, rows = ["CONTAINER", "IMAGE"], [[each["name"], each["image"]] for each in inside]
    elif field.startswith("port"):
        if target.kind == "Service" or not any(each.get("ports") for each in inside):
            return get(Get(kind="services", names=(target.name,), namespace=target.namespace))
        header = ["CONTAINER", "PORT", "NAME"]
        rows = [[c["name"], str(p["containerPort"]), p.get("name", "")] for c in inside for p in c.get("ports") or ()]
    else:
        header, rows = ["KEY", "VALUE"], [[*each] for each in sorted(dig(obj, "metadata", field, default={}).items())]
    return _table(said, f"{field.removesuffix('s')}s of {target}", header, rows)


@reads(
    """(where|(which|what) (node|nodes|namespace)) & {target} & [running|run|runs|scheduled|hosted|live|lives|deployed
        |placed|hosts]""",
    "(ip|ips|ip address|ip addresses|address) & {target} & [external|cluster|internal]",
    """(how (old|long)|age|uptime|when [last] (start|started|restart|restarted|created|run|ran)) & {target}
        & [running|up]""",
    "when & {target} & [last] (start|started|restart|restarted|created|run|ran) [last]",
    "(how (many times|often)|how many restarts|restart count|restarts) & {target} & [restarted|restart|crashed]",
    "(did|has) {target} (restart|restarted) & [<recently>]",
    "schedule & {target} & (what|show|cron)",
    example="which node is checkout running on?",
)
def whereabouts(said: Match) -> Outcome:
    """All of these are columns of the wide table."""
    target = said.target()
    selector = target.kind != "Service" and dig(said.read(target), "spec", "selector")
    if said.says("namespace"):
        return Reply(
            headline=said.context.headline(str(target)),
            parts=(paragraph(f"It is in {target.namespace or 'no namespace'}."),),
        )
    if selector:
        return get(Get(kind="pods", namespace=target.namespace, selector=selector_text(selector), output="wide"))
    return get(Get(**selecting(target), output="wide"))


@reads(
    "version & (kubernetes|cluster|server|[api] server|kubernetes cluster) & [running|run|using]",
    "version & [running|run|using]",
    "cluster info",
    example="which Kubernetes version is this?",
)
def version(said: Match) -> Outcome:
    return cluster_info(ClusterInfo(topic="version"))


@reads(
    """(api resources|api-resources|resource (types|kinds)|kinds [of (resources|objects)])
        & [cluster|supported|support|served]""",
    example="list the resource types",
)
def served_kinds(said: Match) -> Outcome:
    return cluster_info(ClusterInfo(topic="api-resources"))


@reads(
    "explain ({field}|{kind:any_kind}) | what (is|does) {field} [mean|do] | what is (a|an) {kind}",
    "(fields|schema) & ({field}|{kind:any_kind})",
    example="explain deployment.spec.strategy",
)
def explain_field(said: Match) -> Outcome:
    if "field" in said:
        said.served(said["field"].partition(".")[0].lower())
    return explain(Explain(path=said.get("field") or said.kind().partition(",")[0]))


def _made_by(pod: Json) -> str:
    owner = controller_of(pod)
    suffix = dig(pod, "metadata", "labels", "pod-template-hash", default="")
    return str(owner["name"]).removesuffix(f"-{suffix}") if owner else name_of(pod)


def _source(source: Json | None) -> str:
    """`from secretKeyRef db/password`."""
    for how, reference in (source or {}).items():
        if isinstance(reference, dict):
            keys = ("name", "key", "fieldPath", "resource")
            return f"from {how} {'/'.join(str(reference[key]) for key in keys if key in reference)}"
    return ""


def _table(said: Match, title: str, header: list[str], rows: list[list[str]]) -> Reply:
    lines = columns([header, *([" ".join(cell.split()) for cell in row] for row in rows)])
    parts = listing(lines, ROOM, "Ask about one workload.") if rows else (paragraph("There are none."),)
    return Reply(headline=said.context.headline(title), parts=parts)
