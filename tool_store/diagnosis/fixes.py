"""Builds the fixes that rules suggest."""

from typing import Any

from approvals.fixes import SuggestedFix, patch_call
from cluster.kinds import ROLLING
from cluster.objects import pod_spec
from core.ref import Ref
from core.tool_call import call
from core.values import Json
from tool_store.diagnosis.case import Case


def suggest(case: Case, label: str, tool: str, obj: Json, **arguments: Any) -> SuggestedFix:
    """Return a fix that calls one tool on one object."""
    return SuggestedFix(label=label, calls=(call(tool, Ref.of(obj), cluster=case.cluster, **arguments),))


def patch(case: Case, label: str, obj: Json, body: Json | list[Json], style: str = "strategic") -> SuggestedFix:
    return SuggestedFix(label=label, calls=(patch_call(case.cluster, obj, body, style),))


def container_patch(case: Case, label: str, workload: Json, container: str, fields: Json) -> SuggestedFix | None:
    """Return a fix that sets a container's fields; `None` if the workload would not roll it out, or lacks it."""
    for group in ("containers", "initContainers") if workload["kind"] in ROLLING else ():
        if any(each["name"] == container for each in pod_spec(workload).get(group) or ()):
            body = {"spec": {"template": {"spec": {group: [{"name": container, **fields}]}}}}
            return patch(case, label, workload, body)
    return None
