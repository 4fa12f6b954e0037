"""What an operation is, and how risky. Computed from the operation alone, so nobody's description of it counts."""

from cluster.objects import dig
from cluster.operations import Delete, Evict, Exec, Operation, Patch
from cluster.revisions import HISTORY_KINDS
from core.config import Risk, Verb

RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"

_SENSITIVE_KINDS = ("Secret", "ServiceAccount", "Role", "RoleBinding", "NetworkPolicy", "PersistentVolumeClaim")


def verb_of(operation: Operation) -> Verb:
    if not isinstance(operation, Patch):
        return operation.type
    if operation.subresource == "scale":
        return "scale"
    if operation.copied_from and operation.target.kind in HISTORY_KINDS:
        return "rollback"
    stamp = dig(operation.body, "spec", "template", "metadata", "annotations", RESTARTED_AT)
    restart = {"spec": {"template": {"metadata": {"annotations": {RESTARTED_AT: stamp}}}}}
    return "restart" if operation.body == restart else "patch"


def risk_of(operation: Operation) -> Risk:
    target, verb = operation.target, verb_of(operation)
    if isinstance(operation, Delete | Evict):
        return "medium" if target.kind == "Pod" else "high"
    if isinstance(operation, Exec) or not target.namespace or target.kind in _SENSITIVE_KINDS:
        return "high"
    if target.namespace.startswith("kube-") or dig(operation.body, "spec", "replicas") == 0:
        return "high"
    return "low" if verb in ("scale", "restart") else "medium"
