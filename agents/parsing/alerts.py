"""What an alert's text suggests that it is about. These are only guesses, which the resolver checks against a cluster.

Alertmanager, Grafana, Datadog and PagerDuty lay their messages out differently, and teams template them further, but
all of them pass on `label = value` pairs, `namespace/name`, or at least the name as a word.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from urllib.parse import unquote

from agents.parsing.english.vocabulary import FILLER
from agents.parsing.english.words import PAUSE, split
from agents.parsing.text import straighten, without_closing

MAX_WORDS = 600

_Values = dict[str, list[str]]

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
# The parts that names such as `staging-eu` are made of, each with its usual spelling.
_STAGES = {
    spelling: spellings.split()[0]
    for spellings in (
        *("prod production prd", "staging stage stg", "dev development", "test testing"),
        *("qa", "uat", "sandbox", "preprod", "nonprod", "demo"),
    )
    for spelling in spellings.split()
}
_ORDINARY_WORDS = {"stage", "test", "testing", "demo", "development"}  # "the load test failed"
_AREA = r"eu|us|uk|ap|sa|ca|emea|apac|asia|europe|(?:north|south)?(?:east|west)|north|south|central"
_PLATFORM = r"cluster|k8s|eks|gke|aks"
_TAG = re.compile(r"\[([^\[\]\n]{1,120})\]|\(([\w.-]+)\)|^\W*([\w.-]+) ?(?:[:|·–—]|- )|\b(?:on|in|from) ([\w.-]+)")
_OPENING_TAGS = re.compile(r"(?m)^[^\w\[\n]{0,10}((?:\[[^\[\]\n]{1,120}\] ?){1,8})")
_TOKEN = re.compile(r"[a-z0-9](?:[\w.-]{0,100}[a-z0-9])?")
_WONDERING = frozenset(
    """why it its one alert alarm page monitor error incident issue problem thing above firing fired fire triggered
    paging paged happening happened happen wrong broken broke failing failed down cause caused causing root rca explain
    diagnose investigate debug triage analyse analyze dig figure work mean means come deal story matter make think
    legit serious bad worry worried concerned should care not off went""".split()  # noqa: SIM905
)
_ONLY_A_NAME = r"(?:(?:use|on|it's|it is|that's|i mean) )?(?:the )?(?:cluster )?{}(?: cluster)?[.!]?"
_WITHIN_A_MESSAGE = r"(?<!not )(?<!n't )(?:\b(?:on|use|switch to)(?: the| cluster)? |--context[= ]){}(?![\w-]|\.\w)"


@dataclass(frozen=True)
class AlertClues:
    labelled: _Values  # values by what their label means: a kind, `namespace`, `app` and so on
    spoken: _Values  # the same for "Deployment checkout", where the next word may be anything
    paths: set[tuple[str, str]]
    words: list[str]  # in order
    about_a_node: bool
    clusters: list[str]  # as labelled, in lower case
    places: dict[str, bool]  # the words of its title, tags and `env` label, and whether each looks like an environment

    def values(self, meaning: str) -> list[str]:
        return [*self.labelled.get(meaning, ()), *self.spoken.get(meaning, ())]


def clues_in(text: str) -> AlertClues:
    about_a_node = bool(re.search(r"\b(?:Kube)?Node[A-Z]|Kubelet[A-Z]", text))
    text = re.sub(r"[?&]var-", " ", unquote(text).lower())  # a Grafana dashboard's variables
    if re.search(r"exported_namespace\W", text):  # then plain `namespace` is the exporter's own
        text = re.sub(r"(?<![\w])(namespace|pod|service|container)\W{1,6}[\w.-]+", " ", text)
    labelled = _grouped([(_label(key), value) for key, value in _PAIR.findall(text)])
    prose = re.sub(r"\w{2,8}://\S+", " ", text)
    words = [word for word in dict.fromkeys(re.findall(_NAME, prose.replace("_", "-"))) if not _EXPORTERS.search(word)]
    spoken, paths = _grouped(_SPOKEN.findall(prose)), {*_PATH.findall(prose)}
    places = _places(prose, labelled, spoken)
    return AlertClues(labelled, spoken, paths, words[:MAX_WORDS], about_a_node, _clusters(text), places)


def is_environment_of(word: str, cluster: str) -> bool:
    """Return whether `staging`, say, describes a cluster. One whose name has no stage in it passes for production."""
    parts = _parts(cluster)
    return _parts(word) <= parts | ({"prod"} if parts.isdisjoint(_STAGES.values()) else set())


def only_wonders(text: str) -> bool:
    """Return whether a message asks about the alert above it and names nothing itself. A bare mention does."""
    words = {word.key for word in split(text)}
    if words <= {"help", "thanks", "ok", "okay", "you", "hi", "hello", PAUSE}:
        return not text.strip(" ?!^")
    return words <= FILLER | _WONDERING | {PAUSE, "^"}


def cluster_in_reply(text: str, clusters: Sequence[str], alone: bool) -> str | None:
    """Return the one cluster that a person's message names, `alone` ("it's prod-eu") or in passing ("on prod-eu")."""
    find, pattern = (re.fullmatch, _ONLY_A_NAME) if alone else (re.search, _WITHIN_A_MESSAGE)
    text = without_closing(straighten(text)).strip()
    found = [name for name in clusters if find(pattern.format(re.escape(name)), text, re.I)]
    return found[0] if len(found) == 1 else None


def _places(prose: str, labelled: _Values, spoken: _Values) -> dict[str, bool]:
    """Return `AlertClues.places`. What the alert calls an object, or labels as a namespace, is left out."""
    title = prose.strip().partition("\n")[0]
    opening = " ".join([*_OPENING_TAGS.findall(prose), *labelled.get("environment", ())])
    tags = _TOKEN.findall(" ".join([*map("".join, _TAG.findall(title)), opening]))
    named = [values for meaning, values in labelled.items() if meaning != "environment"]
    named += [values for meaning, values in spoken.items() if meaning not in ("environment", "app", "namespace")]
    named.append([name for _, name in _PATH.findall(re.sub(r"\[[^\[\]\n]*\]", " ", prose))])  # `[eu/dev]` is no object
    objects = set(chain(*named)) - {*labelled.get("environment", ())}
    words = dict.fromkeys([*tags, *_TOKEN.findall(title)][:MAX_WORDS])
    return {word: _looks_like_an_environment(word, word in tags) for word in words if word not in objects}


def _clusters(text: str) -> list[str]:
    for label in _CLUSTER_LABELS:
        if names := {name.rstrip(".:") for name in label.findall(text) if not name.endswith(":")} - _NO_NAME:
            return sorted(names)
    return []


def _looks_like_an_environment(word: str, is_tag: bool) -> bool:
    """Return true for a tag with one telling part, as in `[shop-staging]`, or any word that has only such parts."""
    parts = _parts(word)
    stage, platform = not parts.isdisjoint(_STAGES.values()), any(re.fullmatch(_PLATFORM, each) for each in parts)
    areas = {each for each in parts if re.fullmatch(_AREA, each)}
    nothing_else = all(each in _STAGES or re.fullmatch(rf"{_AREA}|{_PLATFORM}|\d+|[a-f]", each) for each in parts)
    if is_tag:
        return stage or (platform and len(parts) > 1) or (bool(areas) and nothing_else)
    return nothing_else and word not in _ORDINARY_WORDS and (stage or len(areas) > 1)


def _parts(name: str) -> set[str]:
    return {_STAGES.get(each, each) for each in re.findall(r"k8s|[a-z]+|\d+", name.lower())}


def _label(key: str) -> str:
    if key.endswith(("kubernetes.io/name", "kubernetes.io/instance")):
        return "app"
    key = re.sub(r"^(?:labels?|tags?|kube|k8s|kubernetes|exported|destination)[._]", "", key)
    key = re.sub(r"[._]", "", key)
    return key if key in _LABELS else key.removesuffix("name")


def _grouped(pairs: list[tuple[str, str]]) -> _Values:
    found = defaultdict(list)
    for label, value in dict.fromkeys(pairs):
        namespace, _, name = value.rpartition("/")
        if label in _LABELS and not _EXPORTERS.search(name):
            found[_LABELS[label]].append(name)
            found["namespace"] += [namespace] if namespace else []
    return {meaning: values for meaning, values in found.items() if values}
