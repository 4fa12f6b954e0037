"""Opens what a plan keeps in the vault: values that its card shows as markers, and output that was not checked."""

from collections.abc import Iterator
from typing import Any

import orjson

from approvals.changes import Change
from approvals.description import as_shown
from approvals.plan import Plan, PlanRecord, Step
from approvals.reversibility import has_hidden
from approvals.steps.handler import handler_of
from approvals.visibility import is_copied, leaves
from core.errors import KubehandError
from core.held_values import SECRET_FIELDS
from core.runtime import Runtime
from core.secret_names import HELD, HIDDEN


def can_reveal(plan: Plan) -> bool:
    return any(True for step in plan.steps for _ in _masked_values(plan, step))


def revealed(runtime: Runtime, plan: Plan) -> Iterator[tuple[Step, str, str]]:
    """Yield each step, field and value that no Secret will hold, in JSON's quotes so that nothing is invisible."""
    vault = runtime.vault(plan.requester)
    for step in plan.steps:
        for path, text in _masked_values(plan, step):
            value = HELD.sub(lambda marker: vault.reveal(marker[0]), text)
            quoted = orjson.dumps(value).decode()
            yield step, Change(path=path).field, quoted if quoted.isprintable() else ascii(value)


def with_output(runtime: Runtime, record: PlanRecord) -> PlanRecord:
    """Return the record with its private output in clear, to show to the requester. It must not be stored."""

    def opened(output: str) -> str:
        try:
            return runtime.vault(record.plan.requester).reveal(output)
        except KubehandError:
            return "(This output has expired.)"

    journal = (each.but(output=opened(each.output)) if each.private else each for each in record.journal)
    return record.but(journal=tuple(journal))


def _masked_values(plan: Plan, step: Step) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield the path and text of the values that are held, and of those that only the preview masks."""
    handler = handler_of(step)
    yield from (((f"argument {n}",), word) for n, word in enumerate(handler.command) if HELD.search(word))
    if handler.target.kind == "Secret":
        return
    new = [change.after for change in step.changes] if step.before else step.after
    shown = {*map(str, leaves(as_shown(step).after))} if has_hidden(new) and not is_copied(plan, step) else None
    for path, text in _strings(_as_object(handler.body), ()):
        if HELD.search(text) or (shown is not None and text and text not in shown and not HIDDEN.search(text)):
            yield path, text


def _as_object(body: Any) -> Any:
    """Return a JSON patch as its values, each under its path, and any other body as it is."""
    if not isinstance(body, list):
        return body
    steps = [each for each in body if "value" in each and each.get("op") != "test"]
    paths = [str(each.get("path")) for each in steps]
    unique = len(set(paths)) == len(paths)
    return {
        path if unique else f"{path} ({number})": each["value"]
        for number, (path, each) in enumerate(zip(paths, steps, strict=True), 1)
    }


def _strings(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each scalar and its path, apart from an embedded Secret's data and kubectl's copy of the whole."""
    if type(value) in (str, int, float):
        yield path, str(value)
    elif isinstance(value, dict):
        for key, each in value.items():
            secret = value.get("kind") == "Secret" and key in SECRET_FIELDS
            if not secret and not key.endswith("/last-applied-configuration"):
                yield from _strings(each, (*path, key))
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from _strings(each, (*path, f"[{each.get('name', index) if isinstance(each, dict) else index}]"))
