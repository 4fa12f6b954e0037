"""The kinds that Kubernetes itself defines. Every list of workload kinds is derived from this table.

It is plain data, so parsers may import it. A kind that is not here is looked up in the cluster's discovery.
"""

from collections.abc import Iterable
from typing import NamedTuple

_TEMPLATE = ("spec", "template")
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"  # the characters of a generated name


class BuiltInKind(NamedTuple):
    name: str
    resource: str  # the plural and the group, which no other kind shares: `deployments.apps`
    words: str = ""  # what people call it besides its name and its plural, separated by commas
    template: tuple[str, ...] = ()  # the path to its pod template; empty for a kind that is not a workload
    owns: str = ""  # the kind of object that it creates
    revisions: str = ""  # the kind that holds its history; a kind that has one rolls out changes to its template
    scales: bool = False  # it has `spec.replicas`
    long_running: bool = False  # it replaces pods that end
    top_level: bool = False  # people write it themselves, and call an application by its name
    child_suffix: str = ""  # a pattern for what follows `NAME-` in the names of the objects below it

    @property
    def plural(self) -> str:
        return self.resource.partition(".")[0]

    @property
    def group(self) -> str:
        return self.resource.partition(".")[2]

    @property
    def spellings(self) -> list[str]:
        """Every way to write it, in lower case, singular and plural."""
        words = [self.name.lower(), *filter(None, self.words.split(", "))]
        return [*words, *(f"{word}s" for word in words), self.plural]


_TABLE = (
    BuiltInKind(
        "Deployment",
        "deployments.apps",
        "deploy",
        _TEMPLATE,
        owns="ReplicaSet",
        revisions="ReplicaSet",
        scales=True,
        long_running=True,
        top_level=True,
        child_suffix=rf"{_RANDOM}{{5,10}}(-{_RANDOM}{{5}})?",
    ),
    BuiltInKind(
        "StatefulSet",
        "statefulsets.apps",
        "stateful set, sts",
        _TEMPLATE,
        owns="Pod",
        revisions="ControllerRevision",
        scales=True,
        long_running=True,
        top_level=True,
        child_suffix=r"\d+",
    ),
    BuiltInKind(
        "DaemonSet",
        "daemonsets.apps",
        "daemon set, ds",
        _TEMPLATE,
        owns="Pod",
        revisions="ControllerRevision",
        long_running=True,
        top_level=True,
        child_suffix=rf"{_RANDOM}{{5}}",
    ),
    BuiltInKind(
        "CronJob",
        "cronjobs.batch",
        "cron job, cron, cj, scheduled job",
        ("spec", "jobTemplate", *_TEMPLATE),
        owns="Job",
        top_level=True,
        child_suffix=rf"\d{{8}}(-{_RANDOM}{{5}})?",
    ),
    BuiltInKind("Job", "jobs.batch", "", _TEMPLATE, owns="Pod", child_suffix=rf"(\d+-)?{_RANDOM}{{5}}"),
    BuiltInKind("ReplicaSet", "replicasets.apps", "replica set, rs", _TEMPLATE, "Pod", scales=True, long_running=True),
    BuiltInKind(
        "ReplicationController", "replicationcontrollers", "", _TEMPLATE, "Pod", scales=True, long_running=True
    ),
    BuiltInKind("Pod", "pods", "po"),
    BuiltInKind("Service", "services", "svc"),
    BuiltInKind("EndpointSlice", "endpointslices.discovery.k8s.io", "endpoint slice, endpoint"),
    BuiltInKind("Ingress", "ingresses.networking.k8s.io", "ing"),
    BuiltInKind("NetworkPolicy", "networkpolicies.networking.k8s.io", "network policy, network policies, netpol"),
    BuiltInKind("ConfigMap", "configmaps", "config map, cm"),
    BuiltInKind("Secret", "secrets"),
    BuiltInKind(
        "PersistentVolumeClaim", "persistentvolumeclaims", "persistent volume claim, volume claim, claim, pvc, volume"
    ),
    BuiltInKind("PersistentVolume", "persistentvolumes", "persistent volume, pv"),
    BuiltInKind("StorageClass", "storageclasses.storage.k8s.io", "storage class, storage classes"),
    BuiltInKind("Node", "nodes", "worker node, machine"),
    BuiltInKind("Namespace", "namespaces", "ns"),
    BuiltInKind("ServiceAccount", "serviceaccounts", "service account, sa"),
    BuiltInKind(
        "HorizontalPodAutoscaler", "horizontalpodautoscalers.autoscaling", "horizontal pod autoscaler, autoscaler, hpa"
    ),
    BuiltInKind("PodDisruptionBudget", "poddisruptionbudgets.policy", "pod disruption budget, disruption budget, pdb"),
    BuiltInKind("ResourceQuota", "resourcequotas", "resource quota, quota"),
    BuiltInKind("LimitRange", "limitranges", "limit range"),
    BuiltInKind("Role", "roles.rbac.authorization.k8s.io"),
    BuiltInKind("RoleBinding", "rolebindings.rbac.authorization.k8s.io", "role binding"),
    BuiltInKind("ClusterRole", "clusterroles.rbac.authorization.k8s.io", "cluster role"),
    BuiltInKind("ClusterRoleBinding", "clusterrolebindings.rbac.authorization.k8s.io", "cluster role binding"),
    BuiltInKind(
        "CustomResourceDefinition", "customresourcedefinitions.apiextensions.k8s.io", "custom resource definition, crd"
    ),
    BuiltInKind(
        "CertificateSigningRequest",
        "certificatesigningrequests.certificates.k8s.io",
        "certificate signing request, certificate request, csr",
    ),
)

KINDS = {kind.name: kind for kind in _TABLE}
BY_SPELLING = {spelling: kind for kind in _TABLE for spelling in kind.spellings}

WORKLOADS = tuple(kind.name for kind in _TABLE if kind.template)
TOP_LEVEL = tuple(kind.name for kind in _TABLE if kind.top_level)
ROLLING = tuple(kind.name for kind in _TABLE if kind.revisions)
SCALABLE = tuple(kind.name for kind in _TABLE if kind.scales)
LONG_RUNNING = tuple(kind.name for kind in _TABLE if kind.long_running)


def resources(kinds: Iterable[str]) -> tuple[str, ...]:
    """Return the name that no other group shares, such as `deployments.apps`, for each of these kinds."""
    return tuple(KINDS[kind].resource for kind in kinds)


def owned_kinds(kind: str) -> tuple[str, ...]:
    """Return the kinds below a workload, nearest first: ReplicaSet and Pod for a Deployment."""
    child = KINDS[kind].owns if kind in KINDS else ""
    return (child, *owned_kinds(child)) if child else ()


def pod_spec_path(kind: str) -> tuple[str, ...]:
    """Return the path to the pod spec in an object of this kind. A custom kind is assumed to follow a Deployment."""
    return ("spec",) if kind == "Pod" else (*(KINDS[kind].template if kind in WORKLOADS else _TEMPLATE), "spec")
