"""What a model's calls add to kubectl's: the differential test has everything that the two have in common."""

import base64
import json

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from cluster.masking import LAST_APPLIED
from core.errors import KubehandError, Question
from tests import samples
from tool_store.catalogue import built_in_tools
from tool_store.changing.apply import Apply, apply
from tool_store.changing.certificate import Certificate, certificate
from tool_store.changing.editing import Delete, delete
from tool_store.changing.set_containers import SetContainers, set_containers


def test_no_tool_takes_the_source_of_hidden_values_as_an_argument():
    assert not [tool.name for tool in built_in_tools().values() if "copied_from" in tool.arguments.model_fields]


def test_leaving_out_the_names_never_means_everything(bot, namespace):
    with pytest.raises(KubehandError, match="give a name or a selector"):
        bot.call(delete(Delete(kind="configmaps", namespace=namespace)))


def test_a_selector_is_resolved_when_the_plan_is_made(bot, lab, namespace):
    first = samples.create(lab, namespace, samples.deployment("first"))
    plan = bot.call(delete(Delete(kind="deploy", selector="!keep", namespace=namespace))).plan
    later = samples.create(lab, namespace, samples.deployment("later"))
    bot.approve(plan.id)
    assert (samples.live(lab, first), bool(samples.live(lab, later))) == (None, True)


def test_a_container_is_never_guessed(bot, lab, namespace):
    web = samples.deployment("web")
    web["spec"]["template"]["spec"]["containers"].append({"name": "proxy", "image": "busybox"})
    samples.create(lab, namespace, web)
    with pytest.raises(Question, match="main and proxy"):
        bot.call(set_containers(SetContainers(names=("web",), namespace=namespace, image="lab.local/app:2")))


def test_kubectl_can_remove_what_kubehand_applied_after_it(bot, lab, namespace):
    target = samples.create(lab, namespace, samples.config_map(a="1", b="2"))
    same, other = (
        Apply(objects=(samples.config_map(**data),)) for data in ({"a": "1", "b": "2"}, {"a": "1", "c": "3"})
    )
    assert bot.call(apply(same), namespace=namespace).plan is None
    bot.approve(bot.call(apply(other), namespace=namespace).plan.id)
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


def test_the_keys_that_an_apply_cannot_take_out_of_a_secret_are_named(bot, lab, namespace):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}}
    samples.create(lab, namespace, secret | {"stringData": {"new": "a", "old": "b"}})
    turn = bot.call(apply(Apply(objects=(secret | {"stringData": {"new": "c"}},), namespace=namespace)))
    assert "also has old, which this YAML leaves out" in turn.reply.as_text()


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
        call = certificate(Certificate(action=action, names=(namespace,)))
        assert bot.approve(bot.call(call).plan.id).plans[0].state == "done"
        assert verdict in lab.kubectl("get", "csr", namespace)
        with pytest.raises(KubehandError, match=f"already {verdict.lower()}"):
            bot.call(call)
    finally:
        lab.kubectl("delete", "csr", namespace)


def test_what_goes_with_its_owner_is_not_deleted_a_second_time(bot, lab, namespace):
    web = samples.create(lab, namespace, samples.deployment("web"))
    lab.wait_for(lambda: lab.kubectl("get", "rs", "-n", namespace), what="the ReplicaSet")
    turn = bot.call(delete(Delete(kind="all", all=True, namespace=namespace)))
    assert [step.operation.target for step in turn.plan.steps] == [web]
    assert "1 more object will go with the owner" in turn.reply.as_text()
