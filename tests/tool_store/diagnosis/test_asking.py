"""However a question is put, and whoever puts it. The pods here run on no node, so these tests are cheap."""

import json

import pytest

from cluster.errors import Forbidden, NotFound
from core.errors import Question
from lab.incidents import Stage, load_incidents, manifests
from tests.tool_store.diagnosis.trial import problems
from tool_store.diagnosis.diagnose import Diagnose, diagnose


@pytest.fixture(scope="module")
def staged(lab):
    """A Deployment whose claim has no class, behind a Service and an Ingress."""
    with Stage(lab) as stage:
        staged = stage.set_up(load_incidents()["storage-class-missing"])
        staged.put(manifests.app(f"{staged.namespace}-orders-api", spec={"replicas": 0}))
        yield staged


def ask(bot, **arguments):
    return bot.call(diagnose(Diagnose(**arguments))).reply


def person(bot, staged, resources):
    bot.configure(people={"dev": {"terminal": ["dev"], "user": staged.namespace + resources[:3]}})
    name = f"may-{resources[:3]}"
    bot.lab.kubectl("-n", staged.namespace, "create", "role", name, "--verb=get,list", f"--resource={resources}")
    user = f"--user={staged.namespace}{resources[:3]}"
    bot.lab.kubectl("-n", staged.namespace, "create", "rolebinding", name, f"--role={name}", user)
    can = ("auth", "can-i", "list", resources.split(",")[0], "-n", staged.namespace, user.replace("user", "as"))
    bot.lab.wait_for(lambda: "yes" in bot.lab.kubectl(*can, check=False))


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("", "web"),
        ("deploy", "web"),
        ("svc", "web"),
        ("ingress", "shop"),
        ("service", "shop"),
        ("pod", "web"),
        ("", "data"),
        ("pods", ""),
    ],
)
def test_every_way_in_leads_to_the_one_cause(bot, staged, kind, name):
    reply = ask(bot, kind=kind, name=name, namespace=staged.namespace)
    assert problems(reply) == [f"StorageClass/{staged.namespace}-fast"]


def test_a_pod_and_a_namespace_are_found_by_their_bare_names(bot, staged):
    pod = bot.lab.kubectl("get", "pods", "-n", staged.namespace, "-l", "app=web", "-o", "name").split()[0]
    for name in (pod.removeprefix("pod/"), staged.namespace):
        assert problems(ask(bot, name=name)) == [f"StorageClass/{staged.namespace}-fast"]


def test_part_of_a_name_is_enough(bot, staged):
    assert f"{staged.namespace}-orders-api" in ask(bot, name="orders", namespace=staged.namespace).headline


def test_a_misspelt_name_gets_the_nearest(bot, staged):
    with pytest.raises(NotFound, match="Did you mean bystander"):
        ask(bot, name="bystnder", namespace=staged.namespace)


def test_a_name_in_the_wrong_namespace_says_where_it_is(bot, staged):
    with pytest.raises(NotFound, match=f"There is one in {staged.namespace}"):
        ask(bot, name=f"{staged.namespace}-orders-api", namespace="kube-public")


def test_a_namespace_that_does_not_exist_is_not_called_healthy(bot):
    with pytest.raises(NotFound, match="no namespace nowhere-at-all"):
        ask(bot, namespace="nowhere-at-all")


def test_a_name_in_two_namespaces_is_asked_about_and_each_choice_works(bot, staged, namespace):
    name = f"{staged.namespace}-orders-api"
    bot.lab.kubectl("create", "deployment", name, "--image=busybox", "--replicas=0", "-n", namespace)
    with pytest.raises(Question) as asked:
        ask(bot, name=name)
    bot.lab.kubectl("delete", "deployment", name, "-n", namespace)
    assert set(asked.value.choices) == {staged.namespace, namespace}
    assert f"{staged.namespace}/{name}" in bot.ask(asked.value.choices[staged.namespace]).reply.headline


@pytest.mark.parametrize("name", ["web", ""])
def test_the_evidence_button_gives_the_detail(bot, staged, name):
    [button] = [each for each in ask(bot, name=name, namespace=staged.namespace).buttons if each.label == "Evidence"]
    text = bot.ask(button.action).reply.as_text()
    assert f"StorageClass {staged.namespace}-fast does not exist" in text
    assert "Ruled out:" in text


def test_lint_shows_only_with_the_evidence(bot, staged):
    staged.put({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "forgotten"}})
    assert "forgotten" not in str(ask(bot, namespace=staged.namespace).findings)
    text = ask(bot, namespace=staged.namespace, detailed=True).as_text()
    assert "ConfigMap forgotten is empty" in text
    assert "No workload mounts ConfigMap forgotten" in text


def test_what_may_not_be_seen_is_said_to_be_unchecked_and_never_missing(bot, staged):
    person(bot, staged, "deployments,replicasets,pods,services")
    reply = ask(bot, name="web", namespace=staged.namespace)
    assert "persistentvolumeclaims" in reply.as_text().partition("Not checked:")[2]
    assert "does not exist" not in reply.as_text()
    assert problems(reply) == ["Deployment/web"]


def test_someone_who_sees_only_the_namespace_still_learns_of_the_class_from_its_events(bot, staged):
    staged.until("ProvisioningFailed", "Event")
    person(bot, staged, "events,deployments,replicasets,pods,persistentvolumeclaims")
    assert problems(ask(bot, name="web", namespace=staged.namespace)) == [f"StorageClass/{staged.namespace}-fast"]
    with pytest.raises(Forbidden, match="Name a namespace"):
        ask(bot)


def test_a_channel_sees_only_its_own_namespaces(bot, staged, namespace):
    bot.lab.kubectl("create", "clusterrolebinding", namespace, "--clusterrole=view", f"--user={namespace}")
    try:
        people = {"dev": {"terminal": ["dev"], "user": namespace}}
        bot.configure(people=people, channels=[{"match": "@terminal", "namespaces": [namespace]}])
        reply = ask(bot, namespace="*")
        assert staged.namespace not in reply.model_dump_json()
        assert "outside this channel's scope" in reply.as_text()
        with pytest.raises(Forbidden, match="limited to"):
            ask(bot, name="web", namespace=staged.namespace)
    finally:
        bot.lab.kubectl("delete", "clusterrolebinding", namespace)


@pytest.mark.parametrize("kind", ["CronJob", "Job"])
def test_what_is_suspended_can_be_resumed_by_its_button(bot, namespace, kind):
    bot.lab.apply(json.dumps(manifests.app("nightly", kind, run="true", spec={"suspend": True})), namespace)
    [button] = [
        each for each in ask(bot, name="nightly", namespace=namespace).buttons if each.label == "Propose resume"
    ]
    assert bot.approve(bot.ask(button.action)).plans[0].state == "done"
    assert bot.lab.kubectl("get", kind, "nightly", "-n", namespace, "-o", "jsonpath={.spec.suspend}") == "false"
