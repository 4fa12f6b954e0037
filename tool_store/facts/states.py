"""`find_objects`: how many objects there are, or which of them are in some state."""

from pydantic import Field

from cluster.health import restarts
from cluster.objects import name_of, namespace_of
from cluster.states import STATES, is_healthy
from core.errors import KubehandError
from core.ref import Ref
from core.reply import Button
from core.tool_call import call
from core.wording import count, series
from tool_store.arguments import EVERYWHERE, Bounded, Hidden, Selection
from tool_store.context import Context
from tool_store.read.selection import place, require_namespace, wanted
from tool_store.rows import Row, RowGroup, Rows
from tool_store.tool import tool


class FindObjects(Bounded, Selection):
    unsupported = ("names", "all", "ignore_missing")

    state: str = Field("", json_schema_extra={"enum": [*STATES]})
    of: Hidden[Ref | None] = None  # the workload or node that the selectors stand for


@tool
def find_objects(context: Context, arguments: FindObjects) -> Rows:
    """Count objects of one kind, or list those in a state."""
    wants, state = wanted(context, arguments), STATES.get(arguments.state)
    resource, namespace, _ = wants[0]
    if len(wants) > 1:
        raise KubehandError(f"Give one kind, not {arguments.kind}.")
    if arguments.state and not (state and resource.kind in state.kinds):
        possible = [name for name, each in STATES.items() if resource.kind in each.kinds]
        raise KubehandError(f"The states that {resource.plural} can be in: {series(possible, limit=20) or 'none'}.")
    selectors = {"labels": arguments.selector, "fields": arguments.field_selector}
    table = context.reader.table(resource, namespace, name="", include="Object" if state else "Metadata", **selectors)
    if not table.rows:
        require_namespace(context.reader, namespace)
    found = [(cells, obj) for cells, obj in table.rows if not state or state.holds(obj)]
    if arguments.state == "restarted":
        found.sort(key=lambda row: -restarts(row[1]))

    shown = [index for index, column in enumerate(table.columns) if not column.get("priority")]
    spread = resource.namespaced and not namespace
    rows = [
        Row(
            [namespace_of(obj)] * spread + [str(cells[index]) for index in shown],
            *(resource.api_version, resource.kind, namespace_of(obj), name_of(obj)),
        )
        for cells, obj in found
    ]
    total = count(len(table.rows), resource.singular, resource.plural)
    total += f" of {arguments.of.place}" if arguments.of else place(wants)
    only = Ref.of(found[0][1]).on(context.cluster) if state and len(found) == 1 else None
    about = only or arguments.of
    why = call("diagnose", about, context.cluster, **({} if about else {"namespace": namespace or EVERYWHERE}))
    return Rows(
        cluster=context.cluster,
        headline=f"{len(rows) or 'none'} of {total} {state.label}" if state else total,
        groups=(RowGroup(["NAMESPACE"] * spread + [table.columns[index]["name"].upper() for index in shown], rows),),
        room=arguments.room,
        narrow="Narrow it to a namespace.",
        subject=only,
        buttons=(Button(label="Why?", action=(why,)),) if state and found and not is_healthy(found[0][1]) else (),
    )
