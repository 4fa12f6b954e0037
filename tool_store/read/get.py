"""`get`: the server's own table for any kind, or the objects themselves."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, Literal

from pydantic import Field

from cluster.discovery import Resource
from cluster.errors import Forbidden, NotFound
from cluster.objects import dig, namespace_of
from cluster.reader import Table
from core.reply import Part, Reply, paragraph
from core.values import Json
from core.wording import series
from tool_store.arguments import Bounded, Hidden, Selection
from tool_store.context import Context
from tool_store.read.describe import without_boilerplate
from tool_store.read.formats import formatted, order, type_name
from tool_store.read.jsonpath import as_text
from tool_store.read.layout import columns, listing
from tool_store.read.selection import Wanted, objects, place, require_namespace, wanted
from tool_store.tool import tool

_NARROW = "Narrow it with a namespace, a name, a selector or fewer fields."


class Get(Bounded, Selection):
    field_selector: str = ""
    output: str = Field("", description="wide, yaml, jsonpath={…} or custom-columns=H:.path,…")
    sort_by: str = ""
    show_labels: Hidden[bool] = False
    label_columns: Hidden[tuple[str, ...]] = ()
    show_kind: Hidden[bool] = False
    headers: Hidden[bool] = True
    lean: Hidden[bool] = False  # whole objects lose their bookkeeping and defaults


@tool
def get(context: Context, arguments: Get) -> Reply:
    """List or show objects of any kind, as kubectl get. namespace "*" is all."""
    wants = wanted(context, arguments)
    kinds = [*dict.fromkeys(each.resource.plural for each in wants)]
    what = f"{wants[0].resource.singular} {wants[0].name}" if len(wants) == 1 and wants[0].name else series(kinds)
    what = arguments.kind if len(kinds) > 3 and not arguments.names else what
    notes: list[Part] = []
    if arguments.output in ("", "wide", "table"):
        lines: Iterable[str] | None = _tables(context, arguments, wants, notes) or None
    else:
        lines = _objects(context, arguments, single=len(wants) == 1 and bool(wants[0].name))
    if lines is None:
        require_namespace(context.reader, next((each.namespace for each in wants if each.namespace), ""))
        matching = " and ".join(filter(None, [arguments.selector, arguments.field_selector]))
        nothing = f"No {'objects' if len(kinds) > 3 else what}{place(wants)}{matching and f' match {matching}'}."
        parts: tuple[Part, ...] = (paragraph(nothing),)
    elif lines == [""]:
        parts = (paragraph("That JSONPath matches nothing here."),)
    else:
        parts = listing(lines, arguments.room, _NARROW)
    return Reply(headline=context.headline(what + place(wants)), parts=(*parts, *notes))


def _objects(context: Context, arguments: Get, single: bool) -> Iterable[str] | None:
    found = objects(context, arguments)
    if arguments.sort_by:
        unsorted = [*found]
        found = (unsorted[index] for index in order(unsorted, arguments.sort_by))
    if arguments.lean and arguments.output in ("yaml", "json"):
        found = (without_boilerplate(obj) for obj in found)
    first = next(found, None)
    lines = formatted(chain([first] if first else [], found), arguments.output, single, arguments.headers)
    return lines if first else None


def _tables(context: Context, arguments: Get, wants: list[Wanted], notes: list[Part]) -> list[str]:
    by_kind: dict[str, list[Wanted]] = {}
    for each in wants:
        by_kind.setdefault(each.resource.qualified, []).append(each)
    lines: list[str] = []
    denied: list[Forbidden] = []
    for group in by_kind.values():
        resource = group[0].resource
        spread = resource.namespaced and (not group[0].namespace or len({each.namespace for each in group}) > 1)
        try:
            table = _fetch(context, arguments, group, spread)
        except Forbidden as error:
            denied.append(error)
            notes.append(paragraph(f"Left out {resource.plural}: {error}"))
            continue
        if table.rows:
            rows = _rows(table, resource, arguments, spread, arguments.show_kind or len(by_kind) > 1)
            lines += [*([""] if lines and arguments.headers else []), *columns(rows)]
    if len(denied) == len(by_kind):
        raise denied[0]
    return lines


def _fetch(context: Context, arguments: Get, group: list[Wanted], spread: bool) -> Table:
    """Asks for no more of each object than is shown: bare rows are several times faster."""
    labelled = arguments.show_labels or arguments.label_columns
    include: Literal["None", "Namespace", "Metadata", "Object"]
    include = "Object" if arguments.sort_by else "Metadata" if labelled else "Namespace" if spread else "None"
    whole = Table([], [])
    for resource, namespace, name in group:
        try:
            table = context.reader.table(
                resource,
                namespace,
                name=name,
                labels=arguments.selector,
                fields=arguments.field_selector,
                include=include,
            )
        except NotFound:
            if arguments.ignore_missing:
                continue
            raise
        whole = Table(table.columns, whole.rows + table.rows)
    if arguments.sort_by:
        positions = order([obj for _, obj in whole.rows], arguments.sort_by)
        return Table(whole.columns, [whole.rows[index] for index in positions])
    return whole


def _rows(table: Table, resource: Resource, arguments: Get, spread: bool, with_kind: bool) -> list[list[str]]:
    shown = [i for i, column in enumerate(table.columns) if arguments.output == "wide" or not column.get("priority")]
    prefix = f"{type_name(resource.api_version, resource.kind)}/" if with_kind else ""
    prefixes = [prefix if column.get("format") == "name" else "" for column in table.columns]
    header = [
        *(["NAMESPACE"] if spread else []),
        *(table.columns[index]["name"].upper() for index in shown),
        *(key.rpartition("/")[2].upper() for key in arguments.label_columns),
        *(["LABELS"] if arguments.show_labels else []),
    ]
    rows = [header] if arguments.headers else []
    for cells, obj in table.rows:
        row = [namespace_of(obj)] if spread else []
        row += [prefixes[index] + _cell(cells[index] if index < len(cells) else None) for index in shown]
        rows.append(row + _label_cells(obj, arguments) if arguments.show_labels or arguments.label_columns else row)
    return rows


def _label_cells(obj: Json, arguments: Get) -> list[str]:
    labels = dig(obj, "metadata", "labels", default={}) if obj else {}
    cells = [labels.get(key, "") for key in arguments.label_columns]
    if arguments.show_labels:
        cells.append(",".join(f"{key}={value}" for key, value in sorted(labels.items())) or "<none>")
    return cells


def _cell(value: Any) -> str:
    text = value if type(value) is str else "" if value is None else as_text(value)
    return text.partition("\n")[0] + "..." if "\n" in text else text
