"""`apply`: create or update objects from a manifest."""

from contextlib import suppress

from cluster.errors import Forbidden, NotFound
from cluster.objects import dig
from cluster.operations import Apply, Create, Operation
from cluster.schemas import schema_of
from core.ref import Ref
from core.values import Json, Value
from core.wording import series
from core.yaml_text import load_documents
from tool_store.arguments import Hidden
from tool_store.change.last_applied import applied_to_secret, is_secret, last_applied, secret_keys, three_way
from tool_store.change.manifests import manifest_objects, placed
from tool_store.context import Context
from tool_store.result import Proposal
from tool_store.tool import tool


class ApplyArguments(Value):
    yaml: str = ""
    namespace: str = ""
    objects: Hidden[tuple[Json, ...]] = ()
    create_only: Hidden[bool] = False
    server_side: Hidden[bool] = False


@tool
def apply(context: Context, arguments: ApplyArguments) -> Proposal:
    """Create or update objects from complete YAML manifests. Put Secret values in stringData."""
    found = manifest_objects([*load_documents(arguments.yaml), *arguments.objects])
    proposed: list[Operation] = []
    notes: list[str] = []
    for target, body in placed(context, found, arguments.namespace):
        if arguments.create_only:
            proposed.append(Create(target=target, body=body))
        elif arguments.server_side and target.kind != "Secret":
            proposed.append(Apply(target=target, body=body))
        else:
            proposed.append(_as_kubectl_would(context, target, body, notes, arguments.server_side))
    return Proposal(tuple(proposed), tuple(notes))


def _as_kubectl_would(context: Context, target: Ref, body: Json, notes: list[str], server_side: bool) -> Operation:
    reader = context.reader
    live = None
    # A rule's `run_as` may create what the requester cannot read, and the same plan may define the kind.
    with suppress(Forbidden, NotFound):
        resource = reader.discovery.of(target.api_version, target.kind)
        live = reader.find(resource, target.name, target.namespace)
    if not live or not isinstance(dig(body, "metadata", "annotations", default={}), dict):
        return Apply(target=target, body=body)
    previous = last_applied(live)
    if is_secret(live):
        applied = applied_to_secret(live)
        left_out = [key for key in live.get("data") or () if key not in secret_keys(body)]
        if kept := [key for key in left_out if key not in secret_keys(applied)]:
            notes.append(f"{target} keeps {series(kept)}, which no apply put there; patch it to remove what should go.")
        previous = applied if kept != left_out or (previous and not server_side) else None
    if previous:
        return three_way(
            previous, body, live, schema_of(reader, resource), context.runtime.vault(context.request.sender)
        )
    return Apply(target=target, body=body)
