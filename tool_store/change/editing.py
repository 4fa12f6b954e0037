"""The changes that any kind can take: `patch`, `label`, `scale` and `delete`."""

from typing import Literal

from pydantic import Field

from cluster.objects import controller_of, dig
from cluster.operations import Delete, Patch
from cluster.schemas import schema_of
from core.errors import KubehandError
from core.ref import Ref
from core.values import Json
from core.wording import count
from tool_store.arguments import Hidden, Selection
from tool_store.change.choosing import chosen
from tool_store.context import Context
from tool_store.read.selection import targets
from tool_store.result import Proposal
from tool_store.tool import tool


class PatchArguments(Selection):
    patch: Json | list[Json]
    type: Literal["strategic", "merge", "json"] = "strategic"
    subresource: Hidden[Literal["", "scale", "resize", "status"]] = ""


@tool
def patch(context: Context, arguments: PatchArguments) -> Proposal:
    """Change some fields of existing objects, as kubectl patch."""
    if isinstance(arguments.patch, list) != (arguments.type == "json"):
        raise KubehandError("A patch of type json is a list of steps, and any other patch is an object.")
    proposed, styles = [], {}
    for target in map(Ref.of, targets(context, arguments)):
        if target.api_version not in styles:
            custom = arguments.type == "strategic" and _is_custom(context, target)
            styles[target.api_version] = "merge" if custom else arguments.type
        style, subresource = styles[target.api_version], arguments.subresource
        proposed.append(Patch(target=target, style=style, body=arguments.patch, subresource=subresource))
    return Proposal(chosen(arguments, proposed))


def _is_custom(context: Context, target: Ref) -> bool:
    resource = context.reader.discovery.of(target.api_version, target.kind)
    return "." in resource.group and not schema_of(context.reader, resource).takes_strategic_patches


class LabelArguments(Selection):
    labels: dict[str, str | None] = {}
    annotations: dict[str, str | None] = {}
    overwrite: Hidden[bool] = True


@tool
def label(context: Context, arguments: LabelArguments) -> Proposal:
    """Set labels or annotations; null removes one."""
    wanted = {"labels": arguments.labels, "annotations": arguments.annotations}
    metadata = {field: entries for field, entries in wanted.items() if entries}
    if not metadata:
        raise KubehandError("Say which labels or annotations to set, as KEY=VALUE, or to remove, as KEY-.")
    found = targets(context, arguments)
    for obj in () if arguments.overwrite else found:
        for field, entries in metadata.items():
            for key, value in entries.items():
                if value is not None and (now := dig(obj, "metadata", field, key)) not in (None, value):
                    raise KubehandError(f"{Ref.of(obj)} already has {key}={now}; add --overwrite to replace it.")
    body = {"metadata": metadata}
    return Proposal(chosen(arguments, (Patch(target=Ref.of(obj), style="merge", body=body) for obj in found)))


class ScaleArguments(Selection):
    kind: str = "deployment"
    replicas: int = Field(ge=0, lt=2**31)
    current_replicas: Hidden[int | None] = None


@tool
def scale(context: Context, arguments: ScaleArguments) -> Proposal:
    """Set a workload's replicas."""
    proposed = []
    for obj in targets(context, arguments):
        target, now = Ref.of(obj), dig(obj, "spec", "replicas")
        if "scale" not in context.reader.discovery.of(target.api_version, target.kind).subresources:
            raise KubehandError(f"A {target.kind} has no replicas to scale; Deployments and StatefulSets do.")
        if arguments.current_replicas not in (None, now):
            raise KubehandError(f"{target} has {now} replicas, not {arguments.current_replicas}.")
        body = {"spec": {"replicas": arguments.replicas}}
        proposed.append(Patch(target=target, style="merge", body=body, subresource="scale"))
    return Proposal(chosen(arguments, proposed))


class DeleteArguments(Selection):
    field_selector: str = ""
    grace_seconds: Hidden[int | None] = Field(None, ge=0, lt=2**31)
    propagation: Hidden[Literal["Background", "Foreground", "Orphan"]] = "Background"


@tool
def delete(context: Context, arguments: DeleteArguments) -> Proposal:
    """Delete objects, by name or selector."""
    found = targets(context, arguments)
    # What goes with its owner would already be gone when its own turn came, and that would stop the plan.
    owners = set() if arguments.propagation == "Orphan" else {obj["metadata"]["uid"] for obj in found}
    own = [Ref.of(obj) for obj in found if dig(controller_of(obj), "uid") not in owners]
    options = {"propagation": arguments.propagation, "grace_seconds": arguments.grace_seconds}
    owned = len(found) - len(own)
    notes = (f"{count(owned, 'more object')} will go with the {'owner' if owned == 1 else 'owners'} named here.",)
    return Proposal(chosen(arguments, (Delete(target=target, **options) for target in own)), notes if owned else ())
