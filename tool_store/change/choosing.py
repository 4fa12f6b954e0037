"""Keeps, with each operation, the selector that chose its object, so that it can be checked again before it runs."""

from collections.abc import Iterable

from cluster.operations import Operation, Selected
from core.ref import Ref
from tool_store.arguments import Selection


def selected(target: Ref, labels: str, fields: str = "") -> tuple[Selected, ...]:
    """Return an operation's `chosen_by`; empty if there was no selector."""
    return (Selected(target=target, labels=labels, fields=fields),) if labels or fields else ()


def chosen(selection: Selection, operations: Iterable[Operation]) -> tuple[Operation, ...]:
    """Return the operations, each marked with the selectors by which the selection found its target."""
    selectors = selection.selector, selection.field_selector
    return tuple(each.but(chosen_by=selected(each.target, *selectors)) for each in operations)
