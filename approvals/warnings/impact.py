"""What a plan does to pods, in a few words: "replaces 6 pods, rolling"."""

from collections import Counter
from collections.abc import Iterator

from approvals.warnings.context import Edit, PlanContext, is_running, pods_wanted
from approvals.warnings.rollouts import rolls_out
from cluster.objects import controller_of, dig, name_of
from core.wording import count

_Effect = tuple[str, int]  # a phrase with a gap for the pods, and how many


def impact(context: PlanContext) -> str:
    totals: Counter[str] = Counter()
    for edit in context.edits:
        for phrase, pods in _effects(context, edit):
            totals[phrase] += pods
    return "; ".join(phrase.format(count(pods, "pod")) for phrase, pods in totals.items() if pods > 0)


def _effects(context: PlanContext, edit: Edit) -> Iterator[_Effect]:
    if edit.kind == "Namespace" and not edit.after:
        yield "stops {}", sum(map(is_running, context.now.all("Pod", name_of(edit.obj))))
    elif edit.kind == "Pod":
        yield from _on_pod(edit)
    elif edit.is_workload and not edit.after:
        yield "leaves {} running with no owner" if edit.orphans else "stops {}", len(context.running_pods(edit.before))
    elif edit.kind == "CronJob":
        yield "applies from the next run", edit.retemplates
    elif edit.kind == "DaemonSet" and not edit.before:
        yield "starts a pod on every node that it fits", 1
    elif edit.is_workload or edit.alters("spec", "replicas"):
        yield from _on_workload(context, edit)


def _on_pod(edit: Edit) -> Iterator[_Effect]:
    if not edit.before:
        yield "starts {}", 1
    elif not edit.after:
        verb = "evicts" if edit.evicts else "deletes"
        yield f"{verb} {{}}" + (", to be replaced" if controller_of(edit.before) else ""), 1
    elif any(change.path[-1] == "image" for change in edit.step.changes):
        yield "restarts a container in {}", 1


def _on_workload(context: PlanContext, edit: Edit) -> Iterator[_Effect]:
    if edit.kind == "DaemonSet":
        had = has = pods_wanted(context.live(edit)) if rolls_out(edit) else 0
    else:
        had, has = pods_wanted(edit.before), pods_wanted(edit.after)
    if rolls_out(edit):
        kept = dig(edit.after, "spec", "updateStrategy", "rollingUpdate", "partition", default=0)
        yield f"replaces {{}}, {_manner(edit, has)}", min(had, has) - kept
    yield "adds {}" if had else "starts {}", has - had
    yield "removes {}" if has else "stops {}, leaving none", had - has


def _manner(edit: Edit, replicas: int) -> str:
    if dig(edit.after, "spec", "strategy", "type") == "Recreate":
        return "all at once, with downtime"
    if edit.kind == "StatefulSet":
        return "with downtime" if replicas == 1 else "one at a time"
    return "node by node" if edit.kind == "DaemonSet" else "rolling"
