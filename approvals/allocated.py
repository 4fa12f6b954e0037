"""Values that the API server picks anew for each request, so that a dry run's are not those of the real write."""

import re
from typing import Any

from approvals.plan import Step
from approvals.steps.handler import handler_of
from approvals.visibility import leaves
from cluster.objects import qualified_kind

ASSIGNED = "(assigned by the cluster)"

_UIDS = ("controller-uid", "batch.kubernetes.io/controller-uid")
_FIELDS = {"Service": ("clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort"), "Job": _UIDS}
_TOKEN_VOLUME = re.compile(r"kube-api-access-\w{5}")


def without_allocated(step: Step) -> Step:
    """Return the step with a placeholder for each such value that neither the operation nor the object had."""
    if not step.after or (kind := qualified_kind(step.after)) not in (*_FIELDS, "Pod"):
        return step
    real = {*leaves(handler_of(step).body), *leaves(step.before)}

    def shown(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: shown(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [shown(each, key) for each in value]
        picked = key in _FIELDS.get(kind, ()) or (key == "name" and _TOKEN_VOLUME.fullmatch(str(value)))
        return ASSIGNED if picked and value is not None and value not in real else value

    differences = tuple(change.but(after=shown(change.after, change.path[-1])) for change in step.changes)
    return step.but(after=shown(step.after, ""), changes=differences)
