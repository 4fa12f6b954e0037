"""The lab has no metrics-server, so its API server serves `metrics.k8s.io` from two CRDs that hold fixed figures.

Discovery, RBAC and selectors are then the real ones, and the real `kubectl top` can read the same figures.
"""

import json
import secrets

import pytest

from tests.asking import ask

GROUP = "metrics.k8s.io"
USAGE = {
    "api": {"app": ("250000001n", "122880Ki"), "proxy": ("3m", "8Mi")},
    "cache": {"app": ("1500m", "2Gi")},
}


def definition(plural, kind, scope):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{GROUP}", "annotations": {"api-approved.kubernetes.io": "unapproved, a test"}},
        "spec": {
            "group": GROUP,
            "scope": scope,
            "names": {"plural": plural, "kind": kind},
            "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}],
        },
    }


def apply(lab, objects, namespace=None):
    lab.apply("\n---\n".join(map(json.dumps, objects)), namespace)


@pytest.fixture(scope="module")
def shop(lab):
    name = f"test-{secrets.token_hex(4)}"
    lab.create_namespace(name)
    pods = []
    for pod, usage in {**USAGE, "new": {"app": None}}.items():
        containers = [{"name": each, "image": "lab.local/app:1"} for each in usage]
        if pod == "api":
            containers[0]["resources"] = {"requests": {"cpu": "100m"}, "limits": {"memory": "128Mi"}}
        spec = {"containers": containers, "schedulerName": "none"}
        pods.append(
            {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": pod, "labels": {"app": pod}}, "spec": spec}
        )
    apply(lab, pods, name)
    yield name
    lab.delete_namespace(name)


def test_with_no_source_it_says_what_is_missing_and_shows_requests_and_limits(bot, shop):
    text = ask(bot, f"memory usage per container in {shop}").text
    assert "no working metrics API" in text
    assert "names no `prometheus`" in text
    assert "api/app: memory request 128Mi, limit 128Mi · CPU request 100m, no limit" in text
    assert "% requested of" in ask(bot, "how busy is node lab-node?").text
    assert "No Prometheus is configured for lab" in ask(bot, "promql `up`", "failed").text


class TestWithTheMetricsApi:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def _served(cls, lab, shop):
        def sample(kind, name, **fields):
            metadata = {"name": name, "labels": {"app": name}}
            return {"apiVersion": f"{GROUP}/v1beta1", "kind": kind, "metadata": metadata, "window": "15s", **fields}

        names = [f"crd/{plural}.{GROUP}" for plural in ("pods", "nodes")]
        apply(lab, [definition("pods", "PodMetrics", "Namespaced"), definition("nodes", "NodeMetrics", "Cluster")])
        try:
            lab.kubectl("wait", "--for=condition=Established", *names)
            samples = [sample("NodeMetrics", "lab-node", usage={"cpu": "1234m", "memory": "1500Mi"})]
            for pod, usage in USAGE.items():
                containers = [{"name": name, "usage": {"cpu": c, "memory": m}} for name, (c, m) in usage.items()]
                samples.append(sample("PodMetrics", pod, containers=containers))
            apply(lab, samples, shop)
            yield
        finally:
            lab.kubectl("delete", *names)

    @pytest.mark.parametrize(
        "line",
        [
            "pods",
            "pods --containers",
            "pods -A --sort-by=cpu",
            "pods -l app=api --no-headers",
            "pod cache",
            "node lab-node",
        ],
    )
    def test_raw_output_is_what_kubectl_top_prints(self, lab, bot, shop, line):
        reply = ask(bot, f"kubectl top {line}", namespace=shop)
        expected = lab.kubectl("top", *line.split(), "-n", shop, "--use-protocol-buffers=false").splitlines()
        assert [row.split() for row in reply.listing(len(expected))] == [row.split() for row in expected]

    def test_a_container_near_its_limit_is_flagged_though_its_pod_has_none(self, bot, shop):
        text = ask(bot, f"top 2 pods by memory in {shop}").text
        assert "Near the memory limit: api/app (94%)" in text
        assert "• cache: memory 2.0Gi (no request or limit) · CPU 1.5 (no" in text
        assert "• api: memory 128Mi (request 128Mi, no limit)" in text
        assert "From metrics.k8s.io. No figures yet for 1 pod. Showing 2 of 3 pods" in text

    def test_someone_who_may_list_pods_but_not_their_metrics_is_refused(self, lab, bot, shop):
        lab.kubectl("create", "role", "pods", "--verb=list", "--resource=pods", "-n", shop)
        lab.kubectl("create", "rolebinding", "pods", "--role=pods", f"--user={shop}", "-n", shop)
        bot.configure(people={"dev": {"user": shop, "terminal": "dev"}})
        assert GROUP in ask(bot, f"memory usage in {shop}", "refused").text
