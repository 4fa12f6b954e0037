"""What an alert's text suggests that it is about. These are only guesses, which `locating` checks against a cluster.

Alertmanager, Grafana, Datadog and PagerDuty lay their messages out differently, and teams template them further, but
all of them pass on `label = value` pairs, `namespace/name`, or at least the name as a word.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import unquote

MAX_WORDS = 600

_LABELS = {
    label: meaning
    for meaning, labels in {
        "environment": "env environment context",
        "namespace": "namespace ns",
        "Deployment": "deployment deploy",
        "StatefulSet": "statefulset sts",
        "DaemonSet": "daemonset",
        "CronJob": "cronjob",
        "Job": "jobname",
        "Pod": "pod podname replicaset",
        "PersistentVolumeClaim": "persistentvolumeclaim pvc",
        "HorizontalPodAutoscaler": "horizontalpodautoscaler hpa",
        "Ingress": "ingress",
        "Node": "node nodename host hostname instance",
        "workload": "workload ownername",
        "app": "app application service svc container containername component job",
    }.items()
    for label in labels.split()
}
# These label where a metric was scraped, and so turn up in every alert about something else.
_EXPORTERS = re.compile(r"kube-state-metrics|node-exporter|^kubelet$|cadvisor|-kubelet$")
_NAME = r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?"
_PAIR = re.compile(
    rf"""(?<![\w./-])([a-z][\w./]{{0,40}})[*`"' ]{{0,3}}(?:=~?|:)[*`"' \n]{{0,4}}(?=((?:{_NAME}/)?{_NAME}))"""
)
_SPOKEN = re.compile(rf"""\b([a-z]{{2,30}})[ \n/][*`"']?(?=((?:{_NAME}/)?{_NAME}))""")
_PATH = re.compile(rf"(?<![\w./-])({_NAME})/({_NAME})")
# A cluster's name is taken whole, since prod_eu and arn:aws:eks:…/prod are not prod.
_IN_A_NAME = r"""[^\s,;*`"'|<>(){}\[\]&=?!]"""
_CLUSTER_NAME = rf"([a-z0-9]{_IN_A_NAME}{{0,252}})(?!{_IN_A_NAME}|=)"
_SOURCE = r"(?:(?:labels?|tags?|resource|kube|k8s|kubernetes|exported|source|destination|eks|gke|aks|aws)[._-]){0,3}"
_IS = r"""(?:[*`"' ]{0,3}(?:=~?|:)[*`"' ]{0,4}\n?|\*\n)[*`"' ]{0,4}"""
_CLUSTER_LABELS = (  # the first that an alert has counts
    re.compile(rf"(?<![\w./-]){_SOURCE}cluster(?:[._ -]?name)?{_IS}{_CLUSTER_NAME}"),
    re.compile(
        rf"(?<![\w./-])(?:{_SOURCE}cluster[._ -]?id|(?:kube|k8s)[._-]?context|context(?==)){_IS}{_CLUSTER_NAME}"
    ),
    # In a sentence, a plain word is a name only at its end: "on cluster staging.", but not "in cluster mode now".
    re.compile(r"""\b(?:on|in) cluster [*`"']?([a-z]{0,60}[\d_-][\w.:/-]{0,190}|[a-z]{1,60}(?=[.*`"']|$))""", re.M),
)
_NO_NAME = {"all", "none", "null", "n/a"}
_GENERATED = "[bcdfghjklmnpqrstvwxz2456789]"
_POD_ENDINGS = {
    "Deployment": rf"{_GENERATED}{{5,10}}(-{_GENERATED}{{5}})?",
    "StatefulSet": r"\d+",
    "DaemonSet": rf"{_GENERATED}{{5}}",
    "Job": rf"(\d+-)?{_GENERATED}{{5}}",
    "CronJob": rf"\d{{8}}(-{_GENERATED}{{5}})?",
}


@dataclass(frozen=True)
class Clues:
    labelled: dict[str, list[str]]  # values by what their label means: a kind, `namespace`, `app` and so on
    spoken: dict[str, list[str]]  # the same for "Deployment checkout", where the next word may be anything
    paths: set[tuple[str, str]]
    words: list[str]  # in order
    about_a_node: bool
    clusters: list[str]  # as labelled, in lower case

    def values(self, meaning: str) -> list[str]:
        return [*self.labelled.get(meaning, ()), *self.spoken.get(meaning, ())]


def clues_in(text: str) -> Clues:
    about_a_node = bool(re.search(r"\b(?:Kube)?Node[A-Z]|Kubelet[A-Z]", text))
    text = re.sub(r"[?&]var-", " ", unquote(text).lower())  # a Grafana dashboard's variables
    if re.search(r"exported_namespace\W", text):  # then plain `namespace` is the exporter's own
        text = re.sub(r"(?<![\w])(namespace|pod|service|container)\W{1,6}[\w.-]+", " ", text)
    pairs = [(_label(key), value) for key, value in _PAIR.findall(text)]
    prose = re.sub(r"\w{2,8}://\S+", " ", text)
    words = [word for word in dict.fromkeys(re.findall(_NAME, prose.replace("_", "-"))) if not _EXPORTERS.search(word)]
    spoken = _grouped(_SPOKEN.findall(prose))
    return Clues(_grouped(pairs), spoken, {*_PATH.findall(prose)}, words[:MAX_WORDS], about_a_node, _clusters(text))


def _clusters(text: str) -> list[str]:
    for label in _CLUSTER_LABELS:
        if names := {name.rstrip(".:") for name in label.findall(text) if not name.endswith(":")} - _NO_NAME:
            return sorted(names)
    return []


def made_by(name: str, kind: str, maker: str) -> bool:
    """Whether a pod, ReplicaSet or Job is named as that workload names them. It may be gone by now."""
    ending = name.removeprefix(f"{maker}-")
    return ending != name and kind in _POD_ENDINGS and bool(re.fullmatch(_POD_ENDINGS[kind], ending))


def _label(key: str) -> str:
    if key.endswith(("kubernetes.io/name", "kubernetes.io/instance")):
        return "app"
    key = re.sub(r"^(?:labels?|tags?|kube|k8s|kubernetes|exported|destination)[._]", "", key)
    key = re.sub(r"[._]", "", key)
    return key if key in _LABELS else key.removesuffix("name")


def _grouped(pairs: list[tuple[str, str]]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for label, value in dict.fromkeys(pairs):
        namespace, _, name = value.rpartition("/")
        if label in _LABELS and not _EXPORTERS.search(name):
            found[_LABELS[label]].append(name)
            found["namespace"] += [namespace] if namespace else []
    return {meaning: values for meaning, values in found.items() if values}
