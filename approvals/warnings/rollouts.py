"""A new pod template that no pod will get."""

from collections.abc import Iterator

from approvals.warnings.context import Edit, PlanContext, WarningText, check
from cluster.kinds import LONG_RUNNING, ROLLING
from cluster.objects import controller_of, dig, name_of, named


def rolls_out(edit: Edit) -> bool:
    on_delete = dig(edit.after, "spec", "updateStrategy", "type") == "OnDelete"
    return edit.retemplates and edit.kind in ROLLING and not on_delete and not dig(edit.after, "spec", "paused")


@check("rollouts", lambda edit: edit.retemplates and edit.kind in LONG_RUNNING)
def held_back(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    for edit in edits:
        workload = edit.after
        if dig(workload, "spec", "paused"):
            resume = context.fix(f"Resume {name_of(workload)}", "rollout", workload, action="resume", afterwards=True)
            yield f"{named(workload)} is paused, so no pod gets this until it is resumed.", resume
        elif not rolls_out(edit) and not (edit.kind == "ReplicaSet" and controller_of(workload)):
            if not all(map(context.removes, context.running_pods(edit.before))):
                yield f"{named(workload)} does not replace its pods by itself; each gets this only once it is deleted."
        elif kept := dig(workload, "spec", "updateStrategy", "rollingUpdate", "partition"):
            yield f"{named(workload)} has partition {kept}, so the pods numbered below that keep the old version."
