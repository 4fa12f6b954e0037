"""`set_containers`: a workload's images, environment and resources, in one patch and so one rollout."""

from fnmatch import fnmatchcase

from cluster.kinds import pod_spec_path
from cluster.objects import containers, dig, pod_spec
from cluster.operations import Patch
from cluster.quantities import amounts
from core.errors import KubehandError, Question
from core.ref import Ref
from core.values import Json
from core.wording import series
from tool_store.arguments import Hidden, Selection
from tool_store.change.choosing import chosen
from tool_store.context import Context
from tool_store.read.selection import targets
from tool_store.result import Proposal
from tool_store.tool import tool


class SetContainers(Selection):
    kind: str = "deployment"
    container: str = ""
    image: str = ""
    env: dict[str, str | None] = {}
    requests: dict[str, str] = {}
    limits: dict[str, str] = {}
    images: Hidden[dict[str, str]] = {}  # by container name, or "*"
    env_sources: Hidden[dict[str, Json]] = {}  # a `valueFrom` for each variable


@tool
def set_containers(context: Context, arguments: SetContainers) -> Proposal:
    """Set a container's image, env (null removes) or cpu and memory."""
    if not (arguments.image or arguments.images or _sets_more_than_images(arguments)):
        raise KubehandError("Say what to set: an image, environment variables, requests or limits.")
    for bound in (arguments.requests, arguments.limits):
        amounts(bound)  # the server's own complaint does not say which value is wrong
    return Proposal(chosen(arguments, (_patch(workload, arguments) for workload in targets(context, arguments))))


def _sets_more_than_images(arguments: SetContainers) -> bool:
    return bool(arguments.env or arguments.env_sources or arguments.requests or arguments.limits)


def _patch(workload: Json, arguments: SetContainers) -> Patch:
    target, spec = Ref.of(workload), pod_spec(workload)
    if not spec.get("containers"):
        raise KubehandError(f"A {target.kind} has no containers.")
    changes: dict[str, Json] = {}
    for pattern, image in arguments.images.items():
        for container in _matching(target, containers(spec), pattern):
            changes[container["name"]] = {"image": image}
    if arguments.image or _sets_more_than_images(arguments):
        for container in _chosen(target, spec, arguments.container):
            changes.setdefault(container["name"], {}).update(_changes(container, arguments))
    body: Json = {}
    for field in ("initContainers", "containers"):
        names = [container["name"] for container in spec.get(field) or ()]
        if changed := [{"name": name, **changes[name]} for name in names if name in changes]:
            body |= {f"$setElementOrder/{field}": [{"name": name} for name in names], field: changed}
    for key in reversed(pod_spec_path(target.kind)):
        body = {key: body}
    resizes = target.kind == "Pod" and (arguments.requests or arguments.limits)
    return Patch(target=target, body=body, subresource="resize" if resizes else "")


def _chosen(target: Ref, spec: Json, pattern: str) -> list[Json]:
    """Return the containers that match, or the only one. As in kubectl, `*` includes init containers."""
    if not pattern and len(spec["containers"]) > 1:
        names = series([container["name"] for container in spec["containers"]])
        raise Question(f"{target} has the containers {names}. Which one?")
    return _matching(target, containers(spec), pattern or spec["containers"][0]["name"])


def _matching(target: Ref, among: list[Json], pattern: str) -> list[Json]:
    if found := [container for container in among if fnmatchcase(container["name"], pattern)]:
        return found
    raise KubehandError(f"{target} has no container {pattern}; it has {series([each['name'] for each in among])}.")


def _changes(container: Json, arguments: SetContainers) -> Json:
    changes: Json = {"image": arguments.image} if arguments.image else {}
    if resources := {k: v for k, v in (("requests", arguments.requests), ("limits", arguments.limits)) if v}:
        changes["resources"] = resources
    current = {variable["name"]: variable for variable in container.get("env") or ()}
    wanted: dict[str, Json] = {}
    for name, value in arguments.env.items():
        wanted |= {} if value is None else {name: {"value": value, "valueFrom": None}}
    for name, source in arguments.env_sources.items():
        cleared = dict.fromkeys(dig(current, name, "valueFrom", default=()))
        wanted[name] = {"value": None, "valueFrom": cleared | source}
    removed = [name for name in current if name in arguments.env and name not in wanted]
    if wanted or removed:
        # Order matters, since $(NAME) sees only earlier variables: new ones go last, not first as a patch puts them.
        order = [name for name in dict.fromkeys([*current, *wanted]) if name not in removed]
        changes["env"] = [{"name": name, **wanted[name]} for name in order if name in wanted]
        changes["env"] += [{"name": name, "$patch": "delete"} for name in removed]
        changes |= {"$setElementOrder/env": [{"name": name} for name in order]} if order else {}
    return changes
