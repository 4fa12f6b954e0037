"""Making the objects that need no manifest. Each is the kubectl command that it stands for."""

from agents.parsing.english.entries import calls_with
from agents.parsing.english.kinds import ROLLING
from agents.parsing.english.match import Match, kind_of
from agents.parsing.english.pattern import Outcome, changes
from cluster.objects import dig
from cluster.selectors import selector_text
from core.errors import MAX_CHOICES, KubehandError, Question
from core.ref import Ref
from core.tool_call import Calls

_CREATE = "(create|make|add|set up|spin up) [me|us] [a|an|the] [new]"
_CALLED = "[called|named] {name}"
_IMAGE = "(with|using|from|running) [the] [image] ({image} | image {image:name})"
_BOUNDS = """([between|from] {least:number} (and|to) {most:number} | [between|from] {range}
    | [with] (min|minimum) {least:number} [and] (max|maximum) {most:number}) [<replicas>]"""
_BOUND = "bound:(min|minimum|max|maximum) [replicas]"


@changes(f"{_CREATE} ((namespace|ns) {_CALLED} | {{name}} namespace)", example="create a namespace called team-a")
def create_namespace(match: Match) -> Outcome:
    return None if match.place.namespace else match.kubectl("create namespace", match["name"])


@changes(
    f"{_CREATE} (deployment|deploy) {_CALLED} [with {{number}} <replicas>] {_IMAGE} [(with|and) {{number}} <replicas>]",
    "deploy {image} as [a [new] deployment [called|named]] {name} [with {number} <replicas>]",
    example="create a deployment web with image nginx:1.27 in shop",
)
def create_deployment(match: Match) -> Outcome:
    return _create(match, "create deployment", image=match["image"], replicas=match.get("number", 1))


@changes(
    f"(run|start|launch|create|spin up) [a] [new] pod {_CALLED} {_IMAGE}",
    "(run|start|launch|create|spin up) (a|an) ({image}|image:(busybox|nginx|alpine|ubuntu)) pod (called|named) {name}",
    example="run a pod called debug with image busybox:1.36 in shop",
)
def run_pod(match: Match) -> Outcome:
    return _create(match, "run", image=match["image"])


@changes(
    f"{_CREATE} (configmap|config map|secret:(secret)) {_CALLED} (with|containing|from) {{entries}}",
    example="create a configmap flags with beta=on in shop",
)
def create_settings(match: Match) -> Outcome:
    verb = "create secret generic" if "secret" in match else "create configmap"

    def creating(values: dict[str, str]) -> Calls:
        return _create(match, verb, from_literal=[f"{key}={value}" for key, value in values.items()])

    return calls_with(match["entries"], creating, secret="secret" in match)


@changes(f"{_CREATE} (service account|serviceaccount) {_CALLED}", example="create a service account ci in shop")
def create_account(match: Match) -> Outcome:
    return _create(match, "create serviceaccount")


@changes(
    f"""(expose|{_CREATE} service for) {{target}} [on|at] port {{port:number}}
        [[with|and|to] target port {{inner:number}}] [as [a] type:(nodeport|loadbalancer|clusterip) [service]]""",
    "expose {target} on {port:number}",
    example="expose checkout on port 8080",
)
def expose(match: Match) -> Outcome:
    kind = {"nodeport": "NodePort", "loadbalancer": "LoadBalancer"}.get(match.get("type"), "ClusterIP")
    return _on_workload(match, "expose", port=match["port"], target_port=match.get("inner"), type=kind)


@changes(
    f"""(autoscale|auto-scale|({_CREATE}|put (a|an)) (hpa|autoscaler) (for|on|to)) {{target}} {_BOUNDS}
        [(at|on|targeting|aiming (for|at)|with) ({{percent}} cpu|cpu {{percent}})]""",
    example="autoscale checkout between 2 and 10 at 80% cpu",
)
def autoscale(match: Match) -> Outcome:
    minimum, maximum = match.get("range") or (match["least"], match["most"])
    return _on_workload(match, "autoscale", min=minimum, max=maximum, cpu_percent=match.get("percent"))


@changes(
    f"""(set|change|raise|bump|increase|lower) ({{target}} [is] {_BOUND}
        | [the] [hpa] {_BOUND} (of|for|on) {{target}}) to {{number}}""",
    example="set the max replicas of checkout to 20",
)
def set_bounds(match: Match) -> Outcome:
    scaler = target = match.target(ROLLING)
    if target.kind != "HorizontalPodAutoscaler":
        found = match.lookup.objects("horizontalpodautoscalers.autoscaling", target.namespace)
        wanted = [target.kind, target.name]
        own = [
            each for each in found if [dig(each, "spec", "scaleTargetRef", key) for key in ("kind", "name")] == wanted
        ]
        if len(own) != 1:
            raise KubehandError(f"{target} has {len(own) or 'no'} autoscalers, so there is no one bound to set.")
        scaler = Ref.of(own[0])
    return match.call("patch", scaler, patch={"spec": {f"{match['bound'][:3]}Replicas": match["number"]}})


@changes(
    f"""{_CREATE} (pdb|[pod] disruption budget) (for|on|to) {{target}} [with] [a]
        (least:((min|minimum) available|minavailable) | (max|maximum) unavailable | maxunavailable) [of]
        ({{number}}|{{percent}})""",
    example="add a pdb for checkout with min available 1",
)
def create_budget(match: Match) -> Outcome:
    target = match.target(ROLLING)
    if not (selector := dig(match.read(target), "spec", "selector")):
        return None
    amount = f"{match['percent']}%" if "percent" in match else match["number"]
    flags = {"selector": selector_text(selector), "min_available" if "least" in match else "max_unavailable": amount}
    return match.kubectl("create poddisruptionbudget", target.name, namespace=target.namespace, **flags)


def _on_workload(match: Match, verb: str, **flags: object) -> Calls:
    target = match.target(ROLLING)
    return match.kubectl(verb, f"{kind_of(target)}/{target.name}", namespace=target.namespace, **flags)


def _create(match: Match, verb: str, **flags: object) -> Calls:
    """Return the calls that make the object in `{name}`. With no namespace, ask, with the calls for each."""

    def calls(namespace: str) -> Calls:
        return match.kubectl(verb, match["name"], namespace=namespace, **flags)

    if not match.lookup.namespace:
        offered = [each for each in match.lookup.namespaces if not each.startswith("kube-")][:MAX_CHOICES]
        raise Question("In which namespace?", {each: calls(each) for each in offered})
    return calls(match.lookup.namespace)
