"""A changed object that names another which will not be there. A dry run accepts nearly all of these."""

from collections.abc import Iterator

from approvals.fixes import SuggestedFix, create_account_call
from approvals.warnings.configuration import entries
from approvals.warnings.context import Edit, PlanContext, WarningText, check
from cluster import relations
from cluster.objects import Use, dig, name_of, named
from core.secret_names import HIDDEN
from core.wording import did_you_mean

_MADE_WITH_A_NAMESPACE = (("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"))


@check("references", lambda edit: edit.starts_pods)
def missing_for_pods(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    needs = [
        (edit, use)
        for edit in edits
        for use in dict.fromkeys(relations.uses(edit.after))
        if (not use.optional or use.via == "imagePullSecrets") and (use.kind, use.name) not in _MADE_WITH_A_NAMESPACE
        if not HIDDEN.search(use.name + use.key) and not _is_ephemeral(edit, use)
    ]
    context.now.load(*{use.kind for _, use in needs})
    for edit, use in needs:
        subject, outcome = named(edit.after), f"its new pods {'may' if use.optional else 'will'} not start"
        if context.then.lacks(use.kind, use.name, edit.namespace):
            create = create_account_call(context.reader.cluster, edit.namespace, use.name)
            fix = SuggestedFix(label=f"Create ServiceAccount {use.name}", calls=(create,))
            hint = context.then.nearest(use.kind, use.name, edit.namespace)
            text = f"{subject} needs {use.kind} {use.name}, which does not exist, so {outcome}.{hint}"
            yield text, fix if use.kind == "ServiceAccount" and not hint else None
        source = context.then.whole(use.kind, use.name, edit.namespace) if use.key else None
        if source and use.key not in entries(source):
            hint = did_you_mean(use.key, entries(source))
            yield f"{subject} needs key {use.key}, which {named(source)} does not have, so {outcome}.{hint}"


def _named_by(edit: Edit, after: bool) -> set[tuple[str, str]]:
    spec = dig(edit.after if after else edit.before, "spec", default={})
    if edit.kind == "Ingress":
        # cert-manager creates the Secret from the annotation.
        issued = any(key.startswith("cert-manager.io/") for key in dig(edit.obj, "metadata", "annotations", default=()))
        secrets = [("Secret", each.get("secretName")) for each in spec.get("tls") or () if not issued]
        wanted = [("IngressClass", spec.get("ingressClassName")), *secrets]
    else:
        claims = [each["spec"] for each in spec.get("volumeClaimTemplates") or ()] or [spec]
        wanted = [("StorageClass", each.get("storageClassName")) for each in claims if not each.get("volumeName")]
    return {(kind, name) for kind, name in wanted if name}


@check("references", lambda edit: edit.after and edit.kind in ("Ingress", "PersistentVolumeClaim", "StatefulSet"))
def missing_for_others(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    for edit in edits:
        for kind, name in sorted(_named_by(edit, after=True) - _named_by(edit, after=False)):
            if context.then.lacks(kind, name, edit.namespace) and not (
                kind == "StorageClass" and _has_volumes(context, name)
            ):
                hint = context.then.nearest(kind, name, edit.namespace)
                yield f"{named(edit.after)} names {kind} {name}, which does not exist.{hint}"


def _has_volumes(context: PlanContext, storage_class: str) -> bool:
    """Return whether any volume has this class name, which volumes made by hand may use without a class object."""
    return any(dig(each, "spec", "storageClassName") == storage_class for each in context.then.all("PersistentVolume"))


def _is_ephemeral(edit: Edit, use: Use) -> bool:
    """Return whether the claim is an ephemeral volume's, which is created with its pod."""
    volumes = dig(edit.after, "spec", "volumes", default=())
    return any("ephemeral" in each and use.name == f"{name_of(edit.after)}-{each['name']}" for each in volumes)
