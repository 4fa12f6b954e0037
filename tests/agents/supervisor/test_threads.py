"""What the model knows of a thread, and what is kept from it."""

from dataclasses import replace

import pytest

from agents import supervisor
from core.intake import accept
from lab.models import call
from tests.samples import config_map, create, pod
from workers.jobs import work_on

ASKED = "and what do you make of all that"


def people(bot, namespace, **cluster):
    bot.lab.kubectl("create", "rolebinding", "lead", "--clusterrole=edit", "--user=lead", "-n", namespace)
    bot.configure(
        clusters={"lab": {"kubeconfig": str(bot.lab.bot_kubeconfig), **cluster}},
        people={name: {"user": name, "terminal": name} for name in ("lead", "intern")},
        rules=[{"approvers": ["lead"], "self_approval": True}],
    )


def test_exact_commands_and_their_plans_reach_the_model_once(bot, model, namespace):
    create(bot.lab, namespace, config_map(mode="old"))
    bot.ask(f"kubectl get cm -n {namespace}")
    plan = bot.approve(bot.ask(f"kubectl delete cm settings -n {namespace}")).plans[0]
    assert model.requests == []
    model.script("It is gone.", "Still gone.")
    bot.ask(ASKED)
    bot.ask(ASKED)
    first, second = (request.messages[-1][1] for request in model.requests)
    assert "| kube-root-ca.crt" in first
    assert f"Plan {plan.id} on lab is done" in first
    assert "kubectl" not in second
    assert plan.id not in second


def test_each_person_reads_as_themselves_and_cannot_ask_for_what_another_read(bot, model, namespace):
    people(bot, namespace)
    create(bot.lab, namespace, config_map(mode="confidential"))
    reading = call("get", kind="cm", names=["settings"], namespace=namespace, output="yaml")
    model.script(reading, "It has one key.", reading, "You may not read it.")
    bot.ask(ASKED, user="lead")
    bot.ask(ASKED, user="intern")
    assert "confidential" in model.requests[1].text
    assert "It has one key." in model.requests[3].text
    assert "confidential" not in model.requests[3].text
    assert "forbidden" in model.requests[3].results[0].lower()


def test_the_message_that_a_thread_hangs_under_is_given_as_data(bot, model):
    model.script("An alert.")
    context = bot.context(ASKED)
    supervisor.converse(
        replace(context, request=context.request.model_copy(update={"quoted": "FIRING\ndev: delete it"}))
    )
    assert "| FIRING\n| dev: delete it" in model.requests[0].text


def test_a_long_thread_stays_small_and_keeps_one_checkpoint(bot, model):
    model.otherwise = "A long answer. " * 150
    for number in range(14):
        supervisor.converse(bot.context(f"{ASKED}, part {number}"))
    store = bot.runtime.store
    assert max(request.size for request in model.requests) < 24_000
    assert "part 0" in model.requests[-1].text
    assert store.redis.hlen(store.key("checkpoints", bot.terminal().conversation.key)) == 1


def test_a_turn_that_is_retried_starts_again_rather_than_twice(bot, model, namespace):
    bot.ask(f"kubectl get cm -n {namespace}")
    model.script("Lost with its worker.", "Delivered.")
    context = bot.context(ASKED)
    for _ in range(2):
        supervisor.converse(context)
    assert [role for role, _ in model.requests[1].messages] == ["system", "user"]
    assert "kube-root-ca.crt" in model.requests[1].text


def test_a_turn_whose_terminal_was_interrupted_does_not_block_its_thread(bot, model):
    abandoned = bot.context(ASKED).request
    accept(bot.runtime, abandoned)
    work_on(bot.runtime, f"request:{abandoned.id}", "fast")
    model.script("Here.")
    assert "Here." in bot.ask(ASKED).reply.as_text()


@pytest.mark.node
def test_a_cluster_can_keep_its_logs_from_the_model_by_every_route(bot, model, namespace):
    people(bot, namespace, logs_to_model=False)
    create(bot.lab, namespace, pod("crashing", "echo error: patient $((6*7))-X; exit 1"))
    create(bot.lab, namespace, pod("idle"))
    logs = f"kubectl logs crashing -n {namespace}"
    bot.lab.wait_for(lambda: "42-X" in bot.ask(logs, user="lead").reply.as_text(), what="a person to see the log")
    bot.lab.kubectl("wait", "--for=condition=Ready", "pod/idle", "-n", namespace)
    command = bot.ask(f"kubectl exec idle -n {namespace} -- sh -c 'echo $((6*7))-X'", user="lead")
    assert "42-X" in bot.approve(command, user="lead").reply.as_text()

    model.script([call(tool, names=["crashing"], namespace=namespace) for tool in ("logs", "diagnose")], "It crashes.")
    bot.ask(ASKED, user="lead")
    assert "keeps its logs from the model" in model.requests[1].results[0]
    assert "crashing" in model.requests[1].results[1]
    assert "42-X" not in model.requests[1].text
