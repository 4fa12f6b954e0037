"""`apply`: create or update objects from a manifest."""

from contextlib import suppress

from cluster import operations
from cluster.errors import Forbidden, NotFound
from cluster.masking import LAST_APPLIED
from cluster.objects import dig
from cluster.operations import Operation, Target
from core.values import Json, Value
from core.wording import series
from core.yaml_text import load_documents
from tool_store.changing.last_applied import last_applied, three_way
from tool_store.changing.manifests import manifest_objects, placed
from tool_store.context import Context
from tool_store.reading.schemas import schema_of
from tool_store.reading.selection import Hidden
from tool_store.tool import Proposal, tool


class Apply(Value):
    yaml: str = ""
    namespace: str = ""
    objects: Hidden[tuple[Json, ...]] = ()
    create_only: Hidden[bool] = False
    server_side: Hidden[bool] = False


@tool
def apply(context: Context, arguments: Apply) -> Proposal:
    """Create or update objects from complete YAML manifests. Put Secret values in stringData."""
    found = manifest_objects([*load_documents(arguments.yaml), *arguments.objects])
    proposed: list[Operation] = []
    notes: list[str] = []
    for target, body in placed(context, found, arguments.namespace):
        if arguments.create_only:
            proposed.append(operations.Create(target=target, body=body))
        elif arguments.server_side:
            proposed.append(operations.Apply(target=target, body=body))
        else:
            proposed.append(_as_kubectl_would(context, target, body, notes))
    return Proposal(tuple(proposed), tuple(notes))


def _as_kubectl_would(context: Context, target: Target, body: Json, notes: list[str]) -> Operation:
    reader = context.reader
    live = None
    # A rule's `run_as` may create what the requester cannot read, and the same plan may define the kind.
    with suppress(Forbidden, NotFound):
        resource = reader.discovery.of(target.api_version, target.kind)
        live = reader.find(resource, target.name, target.namespace)
    if live and (previous := last_applied(live)) and isinstance(dig(body, "metadata", "annotations", default={}), dict):
        return three_way(previous, body, live, schema_of(reader, resource))
    if live and target.kind == "Secret" and dig(live, "metadata", "annotations", LAST_APPLIED):
        unlisted = (key for key in live.get("data", ()) if dig(body, "data", key) is None)
        keys = [key for key in unlisted if dig(body, "stringData", key) is None]
        if keys:
            notes.append(
                f"{target} also has {series(keys)}, which this YAML leaves out. kubectl might remove them; "
                "I cannot remove what kubectl put in a Secret this way, so patch them away if they should go."
            )
    return operations.Apply(target=target, body=body)
