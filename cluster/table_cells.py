"""Masks the cells of a server's table by the fields that they were taken from.

A column's JSONPath is in the CustomResourceDefinition, which the person may not read. The row's object needs no
further right: a cell that shows a field which is masked in the object is masked in the same way.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

import orjson

from cluster.objects import dig
from core.values import Json

_PLAIN_PATH = re.compile(r"\(in JSONPath format\): \.([\w.-]+)$")  # a column's description, unless it has its own


def masked_row(
    columns: list[Json], cells: list[Any], obj: Json, mask: Callable[[Json], Json]
) -> tuple[list[Any], Json]:
    """Return the cells and the object, both masked. `mask` masks an object in place."""
    stored = orjson.dumps(obj)
    if orjson.dumps(mask(obj)) == stored:
        return cells, obj
    original = orjson.loads(stored)
    hidden = dict(_differences(original, obj))
    masked = list(cells)
    for index, (column, cell) in enumerate(zip(columns, cells, strict=False)):
        path = _PLAIN_PATH.search(column.get("description") or "")
        steps = path[1].split(".") if path else ["metadata", "name"] if column.get("format") == "name" else []
        # A user called as the password is stays readable, where the column is known to show the user.
        if not (steps and dig(original, *steps) == dig(obj, *steps) == cell):
            masked[index] = _masked_cell(cell, hidden)
    return masked, obj


def _differences(original: Any, masked: Any) -> Iterator[tuple[str, Any]]:
    """Yield each scalar that was masked, as a cell would print it, with what it became."""
    if isinstance(original, dict | list):
        for key in original if isinstance(original, dict) else range(len(original)):
            yield from _differences(original[key], masked[key] if type(masked) is type(original) else masked)
    elif original != masked:
        yield str(original), masked
        if isinstance(original, str) and original != original.strip():  # an event's message is trimmed
            yield original.strip(), masked.strip()


def _masked_cell(cell: Any, hidden: Json) -> Any:
    if isinstance(cell, dict):
        return {key: _masked_cell(value, hidden) for key, value in cell.items()}
    if isinstance(cell, list):
        return [_masked_cell(value, hidden) for value in cell]
    if str(cell) in hidden or not isinstance(cell, str):
        return hidden.get(str(cell), cell)
    if cell.startswith(("{", "[")):  # a column on a mapping or a list
        try:
            return orjson.dumps(_masked_cell(orjson.loads(cell), hidden)).decode()
        except orjson.JSONDecodeError:
            pass
    if cell.startswith(("map[", "[")):  # the same, as Go prints it
        for value in sorted(hidden, key=len, reverse=True):
            cell = cell.replace(value, hidden[value]) if value else cell
    return cell
