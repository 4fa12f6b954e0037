"""What people call the built-in kinds. Any other word is put to the cluster's discovery, so custom kinds work too."""

from collections.abc import Iterator, Sequence

from agents.parsing.english.words import Word

ROLLING = ("deployments.apps", "statefulsets.apps", "daemonsets.apps")
WORKLOADS = (*ROLLING, "cronjobs.batch")
RUNNING = (*WORKLOADS, "pods", "jobs.batch")
WORKLOAD = ",".join(ROLLING)  # the kind that "app" and "workload" stand for

_CALLED = {
    "pods": "pod, po",
    "deployments.apps": "deployment, deploy, deploys",
    "statefulsets.apps": "statefulset, stateful set, sts",
    "daemonsets.apps": "daemonset, daemon set, ds",
    "replicasets.apps": "replicaset, replica set, rs",
    "cronjobs.batch": "cronjob, cron job, cron, cj, scheduled job",
    "jobs.batch": "job",
    "services": "service, svc",
    "endpointslices.discovery.k8s.io": "endpointslice, endpoint slice, endpoint",
    "ingresses.networking.k8s.io": "ingress, ingresses, ing",
    "networkpolicies.networking.k8s.io": "networkpolicy, network policy, network policies, netpol",
    "configmaps": "configmap, config map, cm",
    "secrets": "secret",
    "persistentvolumeclaims": "persistentvolumeclaim, persistent volume claim, volume claim, claim, pvc, volume",
    "persistentvolumes": "persistentvolume, persistent volume, pv",
    "storageclasses.storage.k8s.io": "storageclass, storage class, storage classes",
    "nodes": "node, worker node, machine",
    "namespaces": "namespace, ns",
    "serviceaccounts": "serviceaccount, service account, sa",
    "horizontalpodautoscalers.autoscaling": "horizontalpodautoscaler, horizontal pod autoscaler, autoscaler, hpa",
    "poddisruptionbudgets.policy": "poddisruptionbudget, pod disruption budget, disruption budget, pdb",
    "resourcequotas": "resourcequota, resource quota, quota",
    "limitranges": "limitrange, limit range",
    "roles.rbac.authorization.k8s.io": "role",
    "rolebindings.rbac.authorization.k8s.io": "rolebinding, role binding",
    "clusterroles.rbac.authorization.k8s.io": "clusterrole, cluster role",
    "clusterrolebindings.rbac.authorization.k8s.io": "clusterrolebinding, cluster role binding",
    "customresourcedefinitions.apiextensions.k8s.io": "customresourcedefinition, custom resource definition, crd",
    "certificatesigningrequests.certificates.k8s.io": "certificate signing request, certificate request, csr",
    WORKLOAD: "workload, app, application, microservice",
}
_KINDS = {
    spelling: kind
    for kind, called in _CALLED.items()
    for name in called.split(", ")
    for spelling in (name, f"{name}s", kind.partition(".")[0] if kind != WORKLOAD else name)
}
KIND_WORDS = frozenset(word for spelling in _KINDS for word in spelling.split())


def kind_called(word: str) -> str | None:
    return _KINDS.get(word)


def kinds_at(words: Sequence[Word], at: int) -> Iterator[tuple[int, str]]:
    """Where a kind's name that starts here ends, and the kind."""
    for end in range(at + 1, min(at + 3, len(words)) + 1):
        if kind := _KINDS.get(" ".join(word.key for word in words[at:end])):
            yield end, kind


def is_plural(word: str) -> bool:
    return word.endswith("s") and word not in ("sts", "ds", "rs", "ns", "ingress", "class", "storageclass")
