"""An everyday word in a command is a name where the cluster has such an object, and prose where it has not."""

import pytest

from tests import samples


def planned(answer):
    return [step.operation for plan in answer.plans for step in plan.plan.steps]


@pytest.mark.parametrize("name", ["once", "it", "now", "never", "all-the-things", "thanks", "please"])
def test_an_object_may_be_called_anything(bot, lab, namespace, name):
    [created] = planned(bot.ask(f"kubectl create cm {name}", namespace=namespace))
    target = samples.create(lab, namespace, samples.config_map(name))
    samples.create(lab, namespace, samples.config_map("other"))
    assert created.target == target
    assert bot.ask(f"kubectl get cm -o name {name}", namespace=namespace).reply.parts[0].text == f"configmap/{name}"
    for line in (f"delete cm {name}", f"label cm {name} a=b", f"delete cm {name} thx"):
        assert [each.target for each in planned(bot.ask(f"kubectl {line}", namespace=namespace))] == [target], line


def test_the_cluster_decides_whether_a_last_word_is_a_name(bot, lab, namespace):
    web = samples.create(lab, namespace, samples.config_map("web"))
    for prose in ("tomorrow", "but not now", "--ignore-not-found tomorrow", "once it is safe", "now?"):
        assert planned(bot.ask(f"kubectl delete cm web {prose}", namespace=namespace)) == [], prose
    assert [each.target for each in planned(bot.ask("kubectl delete cm web please", namespace=namespace))] == [web]
    tomorrow = samples.create(lab, namespace, samples.config_map("tomorrow"))
    answer = bot.ask("kubectl delete cm web tomorrow", namespace=namespace)
    assert [each.target for each in planned(answer)] == [web, tomorrow]
    assert planned(bot.ask("kubectl delete cm web tomorrow if you can", namespace=namespace)) == []


def test_prose_after_a_name_without_its_kind_is_not_taken_for_a_mistyped_kind(bot, lab, namespace):
    samples.create(lab, namespace, samples.deployment("web", replicas=0))
    answer = bot.ask("kubectl rollout restart web tomorrow", namespace=namespace)
    assert (answer.reply.status, answer.plans) == ("question", ())


@pytest.mark.parametrize("verb", ["get", "delete"])
def test_a_missing_object_with_such_a_name_is_reported_as_missing(bot, namespace, verb):
    reply = bot.ask(f"kubectl {verb} secret once", namespace=namespace).reply
    assert (reply.status, "no secret once" in reply.as_text().lower()) == ("failed", True), reply.as_text()


@pytest.mark.parametrize("last", ["please", "never", "thanks!"])
def test_a_word_after_the_two_dashes_is_an_argument(bot, namespace, last):
    [job] = planned(bot.ask(f"kubectl create job a --image=busybox -- echo {last}", namespace=namespace))
    assert job.body["spec"]["template"]["spec"]["containers"][0]["command"] == ["echo", last]


def test_what_may_be_prose_after_the_two_dashes_is_asked_about(bot, namespace):
    answer = bot.ask("kubectl create job a --image=busybox -- touch tomorrow", namespace=namespace)
    assert (answer.reply.status, answer.plans) == ("question", ())
    [job] = planned(bot.ask(answer.reply.buttons[0].action))
    assert job.target.namespace == namespace
    assert job.body["spec"]["template"]["spec"]["containers"][0]["command"] == ["touch", "tomorrow"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("kubectl create cm a --from-literal=k=Done.", "Done."),
        ("kubectl create cm a --from-literal k=hello!", "hello!"),
        ("please run kubectl create cm a --from-literal=k=v.", "v"),
        ("could you run kubectl create cm a --from-literal=k=v? Thanks", "v"),
    ],
)
def test_closing_punctuation_belongs_to_a_value_unless_a_sentence_led_up_to_it(bot, namespace, text, value):
    assert [each.body["data"] for each in planned(bot.ask(text, namespace=namespace))] == [{"k": value}]
