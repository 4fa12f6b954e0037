"""Where a change differs from kubectl's: the differential test has everything that the two have in common."""

import base64
import json

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests import samples
from tests.asking import approve, ask
from tests.inside import ModelCalls

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def test_no_tool_takes_the_source_of_hidden_values_as_an_argument():
    assert "copied_from" not in ModelCalls.argument_names()


def test_leaving_out_the_names_never_means_everything(bot, namespace):
    reply = ModelCalls(bot).delete_without_names("configmaps", namespace)
    assert "give a name or a selector" in reply.expecting("failed").text
    assert not ask(bot, f"kubectl delete configmaps -n {namespace}", "failed").plans


def test_a_selector_is_resolved_when_the_plan_is_made(bot, lab, namespace):
    first = samples.create(lab, namespace, samples.deployment("first"))
    proposed = ask(bot, f"kubectl delete deploy -l '!keep' -n {namespace}", "proposed")
    later = samples.create(lab, namespace, samples.deployment("later"))
    approve(bot, proposed)
    assert (samples.live(lab, first), bool(samples.live(lab, later))) == (None, True)


def test_a_container_is_never_guessed(bot, lab, namespace):
    web = samples.deployment("web")
    web["spec"]["template"]["spec"]["containers"].append({"name": "proxy", "image": "busybox"})
    samples.create(lab, namespace, web)
    assert (
        "main and proxy" in ask(bot, "set the image of web to lab.local/other:2", "question", namespace=namespace).text
    )


def test_kubectl_can_remove_what_kubehand_applied_after_it(bot, lab, namespace):
    target = samples.create(lab, namespace, samples.config_map(a="1", b="2"))
    same, other = (json.dumps(samples.config_map(a="1", **data)) for data in ({"b": "2"}, {"c": "3"}))
    assert not ask(bot, same, namespace=namespace).plans
    approve(bot, ask(bot, other, "proposed", namespace=namespace))
    assert samples.live(lab, target)["data"] == {"a": "1", "c": "3"}
    samples.create(lab, namespace, samples.config_map(a="1"))
    assert samples.live(lab, target)["data"] == {"a": "1"}


def test_a_typed_secret_is_not_copied_into_the_last_applied_annotation(bot, lab, namespace):
    target = samples.create(lab, namespace, samples.deployment("web"))
    manifest = json.dumps(samples.deployment("web", env=[{"name": "DB_PASSWORD", "value": 'sword"fish'}]))
    bot.approve(bot.ask(manifest, namespace=namespace))
    live = samples.live(lab, target)
    assert live["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"] == 'sword"fish'
    assert "sword" not in str(json.loads(live["metadata"]["annotations"][LAST_APPLIED]))


@pytest.mark.parametrize(("action", "verdict"), [("approve", "Approved"), ("deny", "Denied")])
def test_a_signing_request_is_decided_once(bot, lab, namespace, action, verdict):
    builder = x509.CertificateSigningRequestBuilder().subject_name(x509.Name.from_rfc4514_string("CN=sample"))
    pem = builder.sign(ec.generate_private_key(ec.SECP256R1()), hashes.SHA256()).public_bytes(
        serialization.Encoding.PEM
    )
    spec = {"request": base64.b64encode(pem).decode(), "signerName": "example.com/sample", "usages": ["client auth"]}
    kind = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest"}
    lab.apply(json.dumps(kind | {"metadata": {"name": namespace}, "spec": spec}))
    try:
        command = f"kubectl certificate {action} {namespace}"
        approve(bot, ask(bot, command, "proposed"))
        assert verdict in lab.kubectl("get", "csr", namespace)
        assert f"already {verdict.lower()}" in ask(bot, command, "failed").text
    finally:
        lab.kubectl("delete", "csr", namespace)


def test_what_goes_with_its_owner_is_not_deleted_a_second_time(bot, lab, namespace):
    samples.create(lab, namespace, samples.deployment("web"))
    lab.wait_for(
        lambda: lab.api.get(f"/apis/apps/v1/namespaces/{namespace}/replicasets")["items"], what="the ReplicaSet"
    )
    proposed = ask(bot, f"kubectl delete all --all -n {namespace}", "proposed")
    assert f"LAB · Delete Deployment {namespace}/web\n" in proposed.text
    assert "1 more object will go with the owner" in proposed.text
