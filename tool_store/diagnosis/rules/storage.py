"""Claims that get no volume, and why."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from cluster.objects import dig, name_of, named, namespace_of
from cluster.quantities import parse_quantity
from cluster.relations import users_of, uses
from cluster.selectors import selector_text, selects
from core.ref import Ref
from core.values import Json
from core.wording import series
from tool_store.diagnosis.case import Case
from tool_store.diagnosis.causes import Cause, Rank, present, quoted_from
from tool_store.diagnosis.pod_failures import PodFailure, live_pods, phase
from tool_store.diagnosis.verdicts import CLEAR, Verdict

_SYMPTOM = "Waiting for storage"
_BY_HAND = "kubernetes.io/no-provisioner"
_DEFAULT = "storageclass.kubernetes.io/is-default-class"
_PROVISIONING = 2 * 60
_UNANSWERED = 15


def waiting_for_claim(case: Case, failing: PodFailure) -> Iterator[Cause]:
    if phase(failing.pod) != "Pending":
        return
    for name in (use.name for use in uses(failing.pod) if use.kind == "PersistentVolumeClaim"):
        claim, who = case.snapshot.get("PersistentVolumeClaim", name, failing.namespace), named(failing.workload)
        culprit = case.snapshot.ref("PersistentVolumeClaim", name, failing.namespace)
        if case.snapshot.lacks(culprit.kind, name, culprit.namespace):
            hint = case.snapshot.nearest(culprit.kind, name, culprit.namespace)
            cause = failing.cause(
                "missing",
                _SYMPTOM,
                f"{named(culprit)} does not exist, and {who} cannot start without it.{hint}",
                case.elsewhere(culprit),
                culprit=culprit,
            )
            yield replace(cause, fields=("volumes",), next_step="Create the claim, or correct its name.")
        elif claim and "deletionTimestamp" in claim["metadata"]:
            yield failing.cause(
                "deleting",
                _SYMPTOM,
                f"{named(culprit)} is being deleted, so new pods of {who} cannot use it.",
                culprit=culprit,
            )
        elif claim:
            yield from (cause for cause in case.explain(claim) if cause.is_problem or cause.code == "provisioning")


def unbound(case: Case, claim: Json) -> Iterator[Verdict]:
    if phase(claim) == "Bound":
        yield CLEAR
    elif phase(claim) == "Lost":
        yield _cause(claim, "lost", f"{named(claim)} has lost its volume {claim['spec'].get('volumeName')}.")
    elif phase(claim) == "Pending":
        yield from _by_name(case, claim) if claim["spec"].get("volumeName") else _by_class(case, claim)


def resizing(case: Case, claim: Json) -> Iterator[Cause]:
    wanted, has = dig(claim, "spec", "resources", "requests", "storage"), dig(claim, "status", "capacity", "storage")
    if has and parse_quantity(wanted) > parse_quantity(has):
        words = quoted_from("Controller", case.message([claim], "VolumeResizeFailed", "FileSystemResizeFailed"))
        text = f"{named(claim)} asks for {wanted} and still has {has}."
        yield Cause("resize", Rank.DEGRADED if words else Rank.ADVICE, Ref.of(claim), text, present(words))


def volume_phase(case: Case, volume: Json) -> Iterator[Cause]:
    if phase(volume) == "Failed":
        words = quoted_from("Controller", dig(volume, "status", "message"))
        yield Cause("failed", Rank.DEGRADED, Ref.of(volume), f"{named(volume)} could not be reclaimed.", present(words))
    elif phase(volume) == "Released":
        yield Cause(
            "released",
            Rank.ADVICE,
            Ref.of(volume),
            f"{named(volume)} is Released: it keeps its data, and no new claim can use it.",
        )


def lint(case: Case, obj: Json) -> Iterator[Cause]:
    size = dig(obj, "spec", "capacity", "storage") or dig(obj, "spec", "resources", "requests", "storage")
    if size and parse_quantity(size) < 1024**3:
        yield Cause("small", Rank.LINT, Ref.of(obj), f"{named(obj)} is only {size}.")


def class_lint(case: Case, storage_class: Json) -> Iterator[Cause]:
    defaults = [
        name_of(each)
        for each in case.snapshot.all("StorageClass")
        if dig(each, "metadata", "annotations", _DEFAULT) == "true"
    ]
    if len(defaults) > 1 and name_of(storage_class) == defaults[0]:
        text = f"{series(defaults)} are each the default StorageClass; the newest is used."
        yield Cause("defaults", Rank.ADVICE, Ref.of(storage_class), text)
    if storage_class["provisioner"].startswith("kubernetes.io/"):
        what = (
            "makes no volumes by itself"
            if storage_class["provisioner"] == _BY_HAND
            else "uses a deprecated in-tree provisioner"
        )
        yield Cause("provisioner", Rank.LINT, Ref.of(storage_class), f"{named(storage_class)} {what}.")


def _by_name(case: Case, claim: Json) -> Iterator[Cause]:
    name = claim["spec"]["volumeName"]
    if case.snapshot.lacks("PersistentVolume", name):
        text = f"PersistentVolume {name} does not exist, and {named(claim)} asks for it by name."
        yield replace(_cause(claim, "missing", text), culprit=case.snapshot.ref("PersistentVolume", name))
    elif (volume := case.snapshot.get("PersistentVolume", name)) and (why := _misfit(claim, volume)):
        yield _cause(claim, "unbound", f"{named(claim)} asks for {named(volume)}, which {why}.")


def _by_class(case: Case, claim: Json) -> Iterator[Cause]:
    snapshot, name = case.snapshot, claim["spec"].get("storageClassName") or ""
    found, failure = snapshot.get("StorageClass", name), case.message([claim], "ProvisioningFailed")
    pods = [pod for user in users_of(snapshot, claim) for pod in live_pods(case, user)]
    if found and found.get("volumeBindingMode") == "WaitForFirstConsumer":
        chosen = dig(claim, "metadata", "annotations", "volume.kubernetes.io/selected-node")
        if not pods or not (chosen or found["provisioner"] == _BY_HAND):
            return
    volumes = [
        each for each in snapshot.all("PersistentVolume") if (each["spec"].get("storageClassName") or "") == name
    ]
    if any(not _misfit(claim, volume) for volume in volumes):
        return
    if name and not found and not volumes and (snapshot.sees("StorageClass") or "not found" in failure):
        yield _no_class(case, claim, name)
    elif found and found["provisioner"] != _BY_HAND:
        yield _not_provisioned(case, claim, found, failure)
    elif snapshot.sees("PersistentVolume") and (found or snapshot.sees("StorageClass")):
        yield _no_volume(claim, name, volumes)


def _no_class(case: Case, claim: Json, name: str) -> Cause:
    names = [name_of(each) for each in case.snapshot.all("StorageClass")]
    text = f"StorageClass {name} does not exist, so {named(claim)} gets no volume."
    step = "Create the class, or make the claim again with another; a claim's class cannot be changed."
    cause = _cause(claim, "missing", text, f"The cluster has {series(names, limit=5)}" if names else "")
    return replace(cause, culprit=case.snapshot.ref("StorageClass", name), next_step=step)


def _not_provisioned(case: Case, claim: Json, storage_class: Json, failure: str) -> Cause:
    provisioner = storage_class["provisioner"]
    if failure:
        return _cause(
            claim, "unbound", f"{provisioner} cannot make a volume for {named(claim)}.", quoted_from("It says", failure)
        )
    at_work = case.events([claim], "Provisioning", normal_too=True) or case.snapshot.get("CSIDriver", provisioner)
    if case.age_of(claim) < (_PROVISIONING if at_work else _UNANSWERED):
        return Cause(
            "provisioning",
            Rank.ADVICE,
            Ref.of(claim),
            f"{named(claim)} is waiting for {provisioner} of {named(storage_class)} to make its volume.",
        )
    text = f"The provisioner of {named(storage_class)}, {provisioner}, has made no volume for {named(claim)}."
    return replace(
        _cause(claim, "no-provisioner", text),
        culprit=Ref.of(storage_class),
        next_step="Check that it is installed and running.",
    )


def _no_volume(claim: Json, name: str, volumes: Sequence[Json]) -> Cause:
    nearest = sorted(volumes, key=lambda volume: phase(volume) != "Available")[:3]
    why = f"no volume of class {name} fits it" if name else "it has no storage class, and no volume fits it"
    cause = _cause(
        claim, "unbound", f"{named(claim)} is Pending: {why}.", *(f"{named(v)} {_misfit(claim, v)}" for v in nearest)
    )
    return replace(cause, next_step="Make a volume that fits, or use a class that provisions them.")


def _misfit(claim: Json, volume: Json) -> str:
    wants, has = claim["spec"], volume["spec"]
    size, holder = dig(wants, "resources", "requests", "storage"), has.get("claimRef") or {}
    if holder and (
        phase(volume) == "Released"
        or (holder.get("namespace"), holder.get("name")) != (namespace_of(claim), name_of(claim))
    ):
        return (
            "was released by an earlier claim and still names it"
            if phase(volume) == "Released"
            else "belongs to another claim"
        )
    if parse_quantity(has["capacity"]["storage"]) < parse_quantity(size):
        return f"has {has['capacity']['storage']}, less than the {size} asked for"
    if lacking := set(wants.get("accessModes") or ()) - set(has.get("accessModes") or ()):
        return f"does not offer {series(sorted(lacking))}"
    for field in ("volumeMode", "storageClassName"):
        if (wants.get(field) or "") != (has.get(field) or ""):
            return f"has another {field}"
    fits = selects(wants.get("selector") or {}, dig(volume, "metadata", "labels", default={}))
    return "" if fits else f"is not labelled `{selector_text(wants['selector'])}`"


def _cause(claim: Json, code: str, text: str, *evidence: str) -> Cause:
    return Cause(code, Rank.DOWN, Ref.of(claim), text, present(*evidence), _SYMPTOM)
