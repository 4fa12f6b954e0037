"""Changing or removing something that workloads use: a ConfigMap, a Secret, a claim, an account or a class."""

from collections.abc import Iterator

from approvals.warnings.context import Edit, PlanContext, WarningText, check, listed, pods_wanted
from approvals.warnings.rollouts import rolls_out
from cluster import relations
from cluster.kinds import LONG_RUNNING, ROLLING, TOP_LEVEL
from cluster.objects import Use, config_references, containers, controller_of, dig, name_of, named, pod_spec
from core.values import Json

_CONFIGURATION = ("ConfigMap", "Secret")
_USED = (*_CONFIGURATION, "PersistentVolumeClaim", "ServiceAccount", "PriorityClass", "RuntimeClass")
_USERS = ("Pod", "ReplicaSet", *TOP_LEVEL)


def entries(obj: Json) -> Json:
    """Return a ConfigMap's or Secret's data. A Secret's values are markers, which differ when the values do."""
    return {
        key: value for field in ("data", "binaryData", "stringData") for key, value in (obj.get(field) or {}).items()
    }


def _loses_something(edit: Edit) -> bool:
    return edit.kind in _USED and (not edit.after or bool(entries(edit.before).keys() - entries(edit.after).keys()))


@check("what uses it", _loses_something, _USERS)
def still_needed(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    for edit in edits:
        subject, users = named(edit.obj), relations.users_of(context.then, edit.obj)
        if edit.after:
            for key in sorted(entries(edit.before).keys() - entries(edit.after).keys()):
                needing = [w for w in users if any(use.key == key and not use.optional for use in _uses(w, edit))]
                if needing:
                    yield f"Key {key} of {subject} is needed by {listed(needing)}; new pods will not start without it."
        elif edit.kind == "PersistentVolumeClaim":
            if users:
                yield f"{subject} is used by {listed(users)}: it stays Terminating while mounted, and blocks new pods."
        elif needing := [each for each in users if any(not use.optional for use in _uses(each, edit))]:
            yield f"{subject} is needed by {listed(needing)}; new pods will not start without it."
        elif pulling := [each for each in users if any(use.via == "imagePullSecrets" for use in _uses(each, edit))]:
            yield f"{subject} is how {listed(pulling)} pulls images; new pods may not start without it."
        if edit.kind == "Secret" and not edit.after and (served := _serving_with(context, edit)):
            yield f"{subject} is the TLS certificate of {listed(served)}."


def _serving_with(context: PlanContext, edit: Edit) -> list[Json]:
    return [
        ingress
        for ingress in context.then.all("Ingress", edit.namespace)
        if any(each.get("secretName") == name_of(edit.obj) for each in dig(ingress, "spec", "tls", default=()))
    ]


def _changed_keys(edit: Edit) -> set[str]:
    if edit.kind not in _CONFIGURATION or not (edit.before and edit.after):
        return set()
    old, new = entries(edit.before), entries(edit.after)
    return {key for key in {*old, *new} if old.get(key) != new.get(key)}


@check("what uses it", _changed_keys, _USERS)
def needs_restart(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    for edit in edits:
        keys = _changed_keys(edit)
        frozen: list[Json] = []
        refreshed: list[Json] = []
        for user in relations.users_of(context.then, edit.after):
            uses = [use for use in _uses(user, edit) if use.via != "imagePullSecrets" and use.key in ("", *keys)]
            breaks = any(use.key and not use.optional and use.key not in entries(edit.after) for use in uses)
            if uses and not breaks and _keeps_its_pods(context, user, edit):
                live = all(use.via == "volume" for use in uses) and not _mounts_by_subpath(user, edit)
                (refreshed if live else frozen).append(user)
        subject = named(edit.after)
        sentences = [
            frozen and f"{subject} is read only at start by {listed(frozen)}, so this needs a restart to take effect.",
            refreshed
            and f"{subject} is mounted by {listed(refreshed)}: the files update within a minute or two, but "
            "a program that does not reload them needs a restart.",
        ]
        restartable = [each for each in (*frozen, *refreshed) if each["kind"] in ROLLING]
        label = f"Restart {name_of(restartable[0]) if len(restartable) == 1 else f'{len(restartable)} workloads'}"
        fix = context.fix(label, "rollout", *restartable, action="restart", afterwards=True) if restartable else None
        yield from ((sentence, fix) for sentence in sentences if isinstance(sentence, str))


def _renews_pods(edit: Edit) -> bool:
    if edit.kind == "Pod":
        return not edit.after and not edit.evicts and dig(controller_of(edit.before), "kind") in LONG_RUNNING
    grows = pods_wanted(edit.after) > pods_wanted(edit.before)
    return edit.kind in LONG_RUNNING and bool(edit.before) and (rolls_out(edit) or grows)


@check("configuration changed since the pods started", _renews_pods)
def changed_since_start(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    """Warn if new pods will read configuration that the running ones did not start with."""
    for edit in edits:
        uses = [use for use in config_references(pod_spec(edit.obj)) if use.name != "kube-root-ca.crt"]
        pods = context.running_pods(context.live(edit) if edit.kind == "Pod" else edit.before) if uses else []
        statuses = (status for pod in pods for status in dig(pod, "status", "containerStatuses", default=()))
        starts = [start for status in statuses if (start := dig(status, "state", "running", "startedAt"))]
        for kind, name in dict.fromkeys((use.kind, use.name) for use in uses if starts):
            source = context.now.get(kind, name, edit.namespace)
            if source and not context.edit_of(source) and _last_written(source) > min(starts):
                yield (
                    f"{kind} {name} was changed after {named(edit.obj)} started running. New pods start with its "
                    "present contents, which this card does not show."
                )


def _last_written(source: Json) -> str:
    """Return when a writer of the data last wrote to a ConfigMap or Secret. Kubernetes keeps no time for each key."""
    times = (
        entry.get("time", "")
        for entry in dig(source, "metadata", "managedFields", default=())
        if entry.get("fieldsV1", {}).keys() & {"f:data", "f:binaryData", "f:stringData"}
    )
    return str(max([source["metadata"]["creationTimestamp"], *times]))


def _uses(workload: Json, edit: Edit) -> list[Use]:
    found = [use for use in relations.uses(workload) if (use.kind, use.name) == (edit.kind, name_of(edit.obj))]
    return found or [Use(edit.kind, name_of(edit.obj), "env")]  # only its pods show it, as when it was injected


def _keeps_its_pods(context: PlanContext, workload: Json, edit: Edit) -> bool:
    """Return whether the workload's pods outlive the edit. A restart earlier in the plan reads the old values."""
    notes = dig(workload, "metadata", "annotations", default={})
    reloaded = notes.get(f"{edit.kind.lower()}.reloader.stakater.com/reload", "").split(",")
    if notes.get("reloader.stakater.com/auto") == "true" or name_of(edit.obj) in reloaded:
        return False
    later = context.edits[context.edits.index(edit) :]
    if (own := context.edit_of(workload)) and (not own.before or (own.retemplates and own in later)):
        return False
    pods = context.running_pods(workload) if workload["kind"] not in ("Job", "CronJob") else []
    return not all(map(context.removes, pods))


def _mounts_by_subpath(workload: Json, edit: Edit) -> bool:
    """Return whether the workload mounts the object with a subPath, which the kubelet never refreshes."""
    spec = pod_spec(workload)
    volumes = {
        volume["name"]
        for volume in spec.get("volumes") or ()
        if any(use.name == name_of(edit.obj) for use in config_references({"volumes": [volume]}))
    }
    mounts = (mount for each in containers(spec) for mount in each.get("volumeMounts") or ())
    return any(mount["name"] in volumes and (mount.get("subPath") or mount.get("subPathExpr")) for mount in mounts)
