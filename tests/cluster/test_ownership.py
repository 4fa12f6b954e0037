import pytest

from cluster.ownership import Manager, is_named_after, manager_of, owner_reference, owners
from cluster.snapshot import Snapshot

HELM = {"meta.helm.sh/release-name": "shop"}
FLUX = {"helm.toolkit.fluxcd.io/name": "shop"}
TRACKING = "argocd.argoproj.io/tracking-id"
INSTANCE = {"app.kubernetes.io/instance": "shop"}


def test_a_reader_and_a_snapshot_give_the_same_chain_from_a_pod_to_its_release(bot, namespace):
    bot.lab.kubectl("create", "deployment", "web", "--image=lab.local/app:1", "-n", namespace)
    bot.lab.kubectl("annotate", "deployment", "web", "meta.helm.sh/release-name=shop", "-n", namespace)
    reader = bot.context().reader
    pod = bot.lab.wait_for(lambda: next(reader.list("pods", namespace), None))
    for source in (reader, Snapshot(reader, namespace)):
        chain = owners(source, pod)
        assert [each["kind"] for each in chain] == ["ReplicaSet", "Deployment"]
        assert manager_of(chain[-1]) == Manager("Helm", "release", "shop")
    assert (owner_reference(pod)["kind"], owner_reference(pod)["name"]) == ("Deployment", "web")
    assert is_named_after(pod["metadata"]["name"], "Deployment", "web")
    assert not is_named_after(pod["metadata"]["name"], "StatefulSet", "web")


@pytest.mark.parametrize(
    ("metadata", "manager"),
    [
        ({"labels": INSTANCE}, None),
        (
            {"labels": INSTANCE, "managedFields": [{"manager": "argocd-controller"}]},
            Manager("Argo CD", "Application", "shop"),
        ),
        ({"labels": FLUX, "annotations": HELM}, Manager("Flux", "HelmRelease", "shop")),
        (
            {"labels": FLUX, "annotations": {"helm.toolkit.fluxcd.io/driftDetection": "disabled"}},
            Manager("Flux", "HelmRelease", "shop", reconciles=False),
        ),
        ({"annotations": {TRACKING: "team_shop:/Service:prod/web"}}, Manager("Argo CD", "Application", "shop", "team")),
        ({"annotations": {TRACKING: "shop:/Service:staging/web"}}, None),
        ({"annotations": {TRACKING: "shop:apps/Deployment:prod/web", **HELM}}, Manager("Helm", "release", "shop")),
    ],
)
def test_the_outermost_tool_is_the_manager(metadata, manager):
    assert (
        manager_of(
            {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web", "namespace": "prod", **metadata}}
        )
        == manager
    )
