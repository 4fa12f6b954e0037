"""Making the objects that need no manifest. Each is the kubectl command that it stands for."""

import shlex

from agents.parsing.english.kinds import ROLLING
from agents.parsing.english.match import MAX_CHOICES, Match, kind_of, selecting
from agents.parsing.english.pattern import Outcome, changes
from agents.parsing.kubectl import run_command
from agents.turn import Turn
from cluster.objects import dig
from cluster.selectors import selector_text
from core.errors import KubehandError, Question
from core.ref import Ref
from tool_store.change.editing import Patch, patch

_CREATE = "(create|make|add|set up|spin up) [me|us] [a|an|the] [new]"
_CALLED = "[called|named] {name}"
_IMAGE = "(with|using|from|running) [the] [image] ({image} | image {image:name})"
_BOUNDS = """([between|from] {least:number} (and|to) {most:number} | [between|from] {range}
    | [with] (min|minimum) {least:number} [and] (max|maximum) {most:number}) [<replicas>]"""
_BOUND = "bound:(min|minimum|max|maximum) [replicas]"


@changes(f"{_CREATE} ((namespace|ns) {_CALLED} | {{name}} namespace)", example="create a namespace called team-a")
def create_namespace(said: Match) -> Outcome:
    return None if said.place.namespace else run_command(said.context, f"create namespace {said['name']}")


@changes(
    f"{_CREATE} (deployment|deploy) {_CALLED} [with {{number}} <replicas>] {_IMAGE} [(with|and) {{number}} <replicas>]",
    "deploy {image} as [a [new] deployment [called|named]] {name} [with {number} <replicas>]",
    example="create a deployment web with image nginx:1.27 in shop",
)
def create_deployment(said: Match) -> Outcome:
    return _in_namespace(
        said, "create", "deployment", said["name"], f"--image={said['image']}", f"--replicas={said.get('number', 1)}"
    )


@changes(
    f"(run|start|launch|create|spin up) [a] [new] pod {_CALLED} {_IMAGE}",
    "(run|start|launch|create|spin up) (a|an) ({image}|image:(busybox|nginx|alpine|ubuntu)) pod (called|named) {name}",
    example="run a pod called debug with image busybox:1.36 in shop",
)
def run_pod(said: Match) -> Outcome:
    return _in_namespace(said, "run", said["name"], f"--image={said['image']}")


@changes(
    f"{_CREATE} (configmap|config map|secret:(secret)) {_CALLED} (with|containing|from) {{pairs}}",
    example="create a configmap flags with beta=on in shop",
)
def create_settings(said: Match) -> Outcome:
    kind = ["secret", "generic"] if "secret" in said else ["configmap"]
    if "secret" in said and not all(value.startswith("held:") for _, value in said["pairs"]):
        raise KubehandError(
            "Use `kubectl create secret generic NAME --from-literal=KEY=VALUE`, whose values I keep masked."
        )
    return _in_namespace(said, "create", *kind, said["name"], *(f"--from-literal={k}={v}" for k, v in said["pairs"]))


@changes(f"{_CREATE} (service account|serviceaccount) {_CALLED}", example="create a service account ci in shop")
def create_account(said: Match) -> Outcome:
    return _in_namespace(said, "create", "serviceaccount", said["name"])


@changes(
    f"""(expose|{_CREATE} service for) {{target}} [on|at] port {{port:number}}
        [[with|and|to] target port {{inner:number}}] [as [a] type:(nodeport|loadbalancer|clusterip) [service]]""",
    "expose {target} on {port:number}",
    example="expose checkout on port 8080",
)
def expose(said: Match) -> Outcome:
    kind = {"nodeport": "NodePort", "loadbalancer": "LoadBalancer"}.get(said.get("type"), "ClusterIP")
    inner = [f"--target-port={said['inner']}"] if "inner" in said else []
    return _on(said, "expose", said.target(ROLLING), f"--port={said['port']}", *inner, f"--type={kind}")


@changes(
    f"""(autoscale|auto-scale|({_CREATE}|put (a|an)) (hpa|autoscaler) (for|on|to)) {{target}} {_BOUNDS}
        [(at|on|targeting|aiming (for|at)|with) ({{percent}} cpu|cpu {{percent}})]""",
    example="autoscale checkout between 2 and 10 at 80% cpu",
)
def autoscale(said: Match) -> Outcome:
    least, most = said.get("range") or (said["least"], said["most"])
    cpu = [f"--cpu-percent={said['percent']}"] if "percent" in said else []
    return _on(said, "autoscale", said.target(ROLLING), f"--min={least}", f"--max={most}", *cpu)


@changes(
    f"""(set|change|raise|bump|increase|lower) ({{target}} [is] {_BOUND}
        | [the] [hpa] {_BOUND} (of|for|on) {{target}}) to {{number}}""",
    example="set the max replicas of checkout to 20",
)
def set_bounds(said: Match) -> Outcome:
    scaler = target = said.target(ROLLING)
    if target.kind != "HorizontalPodAutoscaler":
        found = said.context.reader.list("horizontalpodautoscalers.autoscaling", target.namespace)
        wanted = [target.kind, target.name]
        own = [
            each for each in found if [dig(each, "spec", "scaleTargetRef", key) for key in ("kind", "name")] == wanted
        ]
        if len(own) != 1:
            raise KubehandError(f"{target} has {len(own) or 'no'} autoscalers, so there is no one bound to set.")
        scaler = Ref.of(own[0])
    return patch(Patch(**selecting(scaler), patch={"spec": {f"{said['bound'][:3]}Replicas": said["number"]}}))


@changes(
    f"""{_CREATE} (pdb|[pod] disruption budget) (for|on|to) {{target}} [with] [a]
        (least:((min|minimum) available|minavailable) | (max|maximum) unavailable | maxunavailable) [of]
        ({{number}}|{{percent}})""",
    example="add a pdb for checkout with min available 1",
)
def create_budget(said: Match) -> Outcome:
    target = said.target(ROLLING)
    if not (selector := dig(said.read(target), "spec", "selector")):
        return None
    amount = f"{said['percent']}%" if "percent" in said else said["number"]
    bound = f"--{'min-available' if 'least' in said else 'max-unavailable'}={amount}"
    words = ["create", "pdb", target.name, f"--selector={selector_text(selector)}", bound, "-n", target.namespace]
    return run_command(said.context, shlex.join(words))


def _on(said: Match, verb: str, target: Ref, *flags: str) -> Turn:
    return run_command(
        said.context, shlex.join([verb, f"{kind_of(target)}/{target.name}", *flags, "-n", target.namespace])
    )


def _in_namespace(said: Match, *words: str) -> Turn:
    if not said.context.namespace:
        offered = [each for each in said.names.namespaces if not each.startswith("kube-")][:MAX_CHOICES]
        raise Question(
            "In which namespace?",
            {each: said.button(f"{said.context.request.text} in namespace {each}") for each in offered},
        )
    return run_command(said.context, shlex.join([*words, "-n", said.context.namespace]))
