"""What a dead container's last lines mean, once they are set against its mounts and variables."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from cluster.objects import config_references, dig, named
from core.ref import Ref
from core.values import Json
from core.wording import did_you_mean, nearest, series
from tool_store.diagnosis.addresses import variables
from tool_store.diagnosis.case import Case
from tool_store.diagnosis.causes import around, quote
from tool_store.diagnosis.pod_failures import PodFailure
from tool_store.logs.severity import is_error

_PATH = re.compile(r"(?<![\w:/.])/[\w.-]+(?:/[\w.-]*\w)*")
_ABSENT = re.compile(r"(?i)no such file|not found|does not exist|ENOENT|(?:not|n't) (?:find|open)|FileNotFound")
_DENIED = re.compile(r"(?i)permission denied|EACCES")
_FOLDER = re.compile(r"(?i)is a directory|EISDIR")
_ABOUT_A_FILE = re.compile(
    "|".join(each.pattern.removeprefix("(?i)") for each in (_ABSENT, _DENIED, _FOLDER)) + "|read-only file", re.I
)
_UNSET = re.compile(r"(?i)not set|unset|required|missing|KeyError|undefined|not defined|unbound|must be set")
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b")
_BY_THEMSELVES = (
    (r"exec format error", "The image is built for another architecture."),
    (r"read-only file system", "It writes to a read-only file system."),
    (r"address already in use", "Its port is already in use, perhaps by another container of the pod."),
    (r"no space left on device", "A disk or volume is full."),
    (r"OutOfMemoryError|heap out of memory", "It ran out of heap."),
    (r"authentication failed|access denied for user|WRONGPASS|NOAUTH", "What it calls refuses its credentials."),
    (r"certificate (?:has expired|signed by unknown|verify failed)", "It does not trust a certificate that it meets."),
    (
        r"(?:invalid|pars|convert|NumberFormat).{0,300}tcp://[\d.]+:\d+",
        "A variable that Kubernetes sets for each Service clashes with its own; set enableServiceLinks to false.",
    ),
    (r"permission denied|operation not permitted", "It lacks a permission; check its user and capabilities."),
)


class Clue(NamedTuple):
    text: str = ""  # sentences
    culprit: Ref | None = None  # where it is not the workload


class _Mount(NamedTuple):
    path: PurePosixPath
    part: str  # its subPath
    volume: Json
    source: Ref | None  # the ConfigMap or Secret that fills it
    files: Sequence[str] | None  # `None` where they cannot be known

    @property
    def holder(self) -> str:
        return named(self.source) if self.source else ""


def clue_in(case: Case, failing: PodFailure, lines: Sequence[str]) -> Clue:
    overtaken = False  # by a later error, which is then the likelier reason
    for line in reversed(lines):
        if clue := about_file(case, failing, line) or _about_variable(case, failing, line):
            return Clue(clue.text) if overtaken else clue
        overtaken = overtaken or is_error(line)
    text = "\n".join(lines)
    words = next((words for pattern, words in _BY_THEMSELVES if re.search(pattern, text, re.IGNORECASE)), "")
    return Clue(words and f"Going by its log, {words[0].lower()}{words[1:]}")


def about_file(case: Case, failing: PodFailure, line: str) -> Clue | None:
    line = around(line, _ABOUT_A_FILE)
    paths = _PATH.findall(line)[:5]
    if not paths and _FOLDER.search(line):  # many programs do not say which
        paths = [each["mountPath"] for each in failing.container.get("volumeMounts") or () if each.get("subPath")]
    return next(filter(None, (_about_path(case, failing, PurePosixPath(path), line) for path in paths)), None)


def _about_path(case: Case, failing: PodFailure, path: PurePosixPath, line: str) -> Clue | None:
    absent, denied, folder = _ABSENT.search(line), _DENIED.search(line), _FOLDER.search(line)
    read_only = "read-only file system" in line.lower()
    if not (absent or denied or folder or read_only):
        return None
    if "kubernetes.io/serviceaccount" in str(path) and failing.pod["spec"].get("automountServiceAccountToken") is False:
        return Clue("It needs its ServiceAccount's token, and automountServiceAccountToken is false.")
    mounts = [_mount(case, failing, each) for each in failing.container.get("volumeMounts") or ()]
    mount = max((m for m in mounts if path.is_relative_to(m.path)), key=lambda m: len(m.path.parts), default=None)
    if mount is None:
        if absent and (other := next((each for each in mounts if path.name in (each.files or ())), None)):
            return Clue(f"It looks for {quote(path)}, but {other.holder} is mounted at {quote(other.path)}.")
        if read_only and dig(failing.container, "securityContext", "readOnlyRootFilesystem"):
            return Clue(f"It writes {quote(path)}, and readOnlyRootFilesystem gives it a read-only file system.")
        return None
    what = mount.holder or f"the volume {mount.volume.get('name')}"
    if read_only:
        return Clue(f"It writes {quote(path)} on a read-only file system, its mount of {what}.")
    if denied:
        settings = "defaultMode, and the pod's user" if mount.source else "owner, and the pod's fsGroup"
        return Clue(f"{quote(path)} is in its mount of {what}; check that volume's {settings}.")
    if mount.files is None and absent:
        return Clue(f"{quote(path)} is in its mount of {what}, which hides whatever the image has there.")
    return _not_mounted(mount, path)


def _not_mounted(mount: _Mount, path: PurePosixPath) -> Clue | None:
    name = mount.part or next(iter(path.relative_to(mount.path).parts), "")
    if mount.files is None or not name or name in mount.files:
        return None
    hint = did_you_mean(name, mount.files)
    if mount.part:
        return Clue(f"Its subPath {name} is no key of {mount.holder}, so {quote(mount.path)} is an empty folder.{hint}")
    has = f"only {series(mount.files)}" if mount.files else "nothing"
    instead = hint or f" That mount has {has}, and hides whatever the image has in {quote(mount.path)}."
    text = f"It needs {quote(path)}, and {mount.holder} has no key {name}.{instead}"
    return Clue(text, mount.source if hint or PurePosixPath(name).suffix else None)


def _mount(case: Case, failing: PodFailure, mount: Json) -> _Mount:
    volumes = failing.pod["spec"].get("volumes") or ()
    volume: Json = next((each for each in volumes if each["name"] == mount["name"]), {})
    path, part = PurePosixPath(mount["mountPath"]), mount.get("subPath", "")
    settings = volume.get("configMap") or volume.get("secret")
    if not settings:
        return _Mount(path, part, volume, None, None)
    [use] = config_references({"volumes": [volume]})
    found = None if settings.get("items") else case.snapshot.whole(use.kind, use.name, failing.namespace)
    files = [*dig(found, "data", default=()), *dig(found, "binaryData", default=())] if found else None
    return _Mount(path, part, volume, case.snapshot.ref(use.kind, use.name, failing.namespace), files)


def _about_variable(case: Case, failing: PodFailure, line: str) -> Clue | None:
    """Return a clue if the line asks for a variable, and the container has one with nearly that name."""
    wanted = _VARIABLE.findall(around(line, _UNSET)) if _UNSET.search(line) else []
    known = variables(case, failing.container, failing.namespace, deep=True) if wanted else {}
    for name in wanted:
        if name not in known and (close := nearest(name, known, limit=1)):
            return Clue(f"It wants the variable {name}; the nearest that it is given is {close[0]}.")
    return None
