"""A plan in words and as a diff, computed from its operations and their previews and from nothing else."""

import difflib
import shlex
from typing import Any

import orjson

from approvals.changes import Change
from approvals.classification import verb_of
from approvals.plan import Plan, Step
from cluster.operations import Exec
from core.reply import Line, code, plain
from core.wording import count, shorten
from core.yaml_text import dump

LONGEST_VALUE = 80

_ACTIONS = {"rollback": "Roll back", "patch": "Change", "apply": "Change", "exec": "Run a command in"}


def action(step: Step) -> str:
    verb = verb_of(step.operation)
    return "Create" if step.uid is None else _ACTIONS.get(verb, verb.capitalize())


def step_title(step: Step) -> str:
    target = step.operation.target
    title = f"{action(step)} {target.place if target.kind == 'Deployment' and step.changes else target}"
    return f"{title} to {step.changes[0].after}" if verb_of(step.operation) == "scale" else title


def plan_action(plan: Plan) -> str:
    actions = {action(step) for step in plan.steps}
    return actions.pop() if len(actions) == 1 else "Change"


def title(plan: Plan) -> str:
    if len(plan.steps) == 1:
        return step_title(plan.steps[0])
    kinds = {step.operation.target.kind for step in plan.steps}
    namespaces = {step.operation.target.namespace for step in plan.steps}
    things = count(len(plan.steps), f"{kinds.pop()} object" if len(kinds) == 1 else "object")
    return f"{plan_action(plan)} {things}" + (
        f" in {namespaces.pop()}" if len(namespaces - {""}) == 1 == len(namespaces) else ""
    )


def brief_lines(step: Step) -> list[Line] | None:
    """The whole of a step's effect as `field old → new` lines; `None` if only a diff can show it."""
    if isinstance(step.operation, Exec):
        return [(f"In container {step.operation.container}: ", code(shlex.join(step.operation.command)))]
    if step.after is None:
        return []
    values = [_value(side) for change in step.changes for side in (change.before, change.after)]
    if not step.changes or any(len(value) > LONGEST_VALUE or "\n" in value for value in values):
        return None
    revisions: list[Line] = [("Revision {} → {}".format(*step.revisions),)] if step.revisions else []
    return revisions + [
        (f"{_label(change)} ", code(_value(change.before)), " → ", code(_value(change.after)))
        for change in step.changes
    ]


def change_texts(step: Step) -> list[str]:
    lines = brief_lines(step)
    return [shorten(plain(line), 500) for line in lines] if lines else [_label(change) for change in step.changes]


def diff(step: Step) -> str:
    if isinstance(step.operation, Exec):
        return f"# {step_title(step)}, container {step.operation.container}\n$ {shlex.join(step.operation.command)}"
    before, after = (dump(side).splitlines() if side else [] for side in (step.before, step.after))
    lines = list(difflib.unified_diff(before, after, lineterm="", n=3))[2:]
    return "\n".join([f"# {step_title(step)}", *("  …" if line.startswith("@@") else line for line in lines[1:])])


def full_diff(plan: Plan) -> str:
    return "\n\n".join(map(diff, plan.steps))


def _value(value: Any) -> str:
    return "(none)" if value is None else value if isinstance(value, str) and value else orjson.dumps(value).decode()


def _label(change: Change) -> str:
    """A field's path without the prefixes that say nothing, such as `spec.template.spec.containers`."""
    path = list(change.path)
    for prefix in (["spec", "template", "spec"], ["spec"], ["metadata"]):
        if path[: len(prefix)] == prefix and len(path) > len(prefix):
            del path[: len(prefix)]
            break
    if path[0] == "containers" and len(path) > 2:
        return f"{path[1].strip('[]')}: {Change(path=tuple(path[2:])).field}"
    return Change(path=tuple(path)).field
