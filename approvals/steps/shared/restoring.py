"""The JSON patch that takes an edit back, and leaves alone what others have changed since."""

from collections.abc import Iterator
from typing import Any

from approvals.changes import Change, children
from approvals.classification import LAST_APPLIED_PATH
from approvals.plan import Step
from approvals.reversibility import has_hidden
from core.errors import Refusal
from core.values import Json


def restore(step: Step, before: Any, after: Any, now: Any, path: tuple[str, ...], pointer: str) -> Iterator[Json]:
    """Yield JSON patch steps that take `now` back to `before` wherever `before` and `after` differ."""
    if before in (after, now) or (path == LAST_APPLIED_PATH and (now != after or has_hidden(before))):
        return
    old, new, current = children(before), children(after), children(now)
    alike = len({type(side) for side in (before, after, now) if side is not None}) == 1
    reordered = any(change.path == path for change in step.changes) and None not in (before, after)
    if now == after and (None in (before, now) or None in (old, new) or reordered or not alike):
        operation = "remove" if before is None else "add" if now is None else "replace"
        yield {"op": operation, "path": pointer, **({} if before is None else {"value": before})}
    elif old is None or new is None or current is None or now is None or reordered or not alike:
        field = Change(path=path).field
        raise Refusal(f"{field} of {step.operation.target} has changed again since, and an undo would overwrite that.")
    elif isinstance(now, dict):
        for key in {**old, **new}:
            below = f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}"
            yield from restore(step, old.get(key), new.get(key), now.get(key), (*path, key), below)
    else:
        yield from _restore_items(step, old, new, current, path, pointer)


def _restore_items(step: Step, old: Json, new: Json, now: Json, path: tuple[str, ...], pointer: str) -> Iterator[Json]:
    """Yield the patch steps for a list of named items: removals from the end first, and then additions."""
    length = len(now)
    for index, key in reversed([*enumerate(now)]):
        steps = [*restore(step, old.get(key), new.get(key), now[key], (*path, key), f"{pointer}/{index}")]
        if steps:
            yield from ({"op": "test", "path": f"{pointer}/{index}/name", "value": now[key]["name"]}, *steps)
            length -= key not in old
    for index, key in enumerate(old):
        if key not in now:
            position = f"{pointer}/{min(index, length)}"
            steps = [*restore(step, old[key], new.get(key), None, (*path, key), position)]
            yield from steps
            length += len(steps)
