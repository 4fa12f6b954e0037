"""What the model knows of a thread, and what is kept from it."""

import json
from contextlib import suppress

import pytest

from agents.thread import noted_post
from core.intake import accept
from core.leases import LeaseLost
from core.reply import say
from core.request import Sender
from lab.models import ModelServer, Says, call
from tests.office import Office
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


def asked_in_chat(office, text, **fields):
    """Return the reference of a request that waits for a model worker."""
    return office.send(Sender(platform="slack", id="U0DEV", name="dev"), office.thread(), text=text, **fields)


def test_the_message_that_a_thread_hangs_under_and_later_posts_are_given_as_data(bot, model, namespace):
    office, store = Office(bot, namespace), bot.runtime.store
    model.script("An alert.")
    store.commit(noted_post(store, office.thread(), "Watch", say("cart has recovered")))
    work_on(bot.runtime, asked_in_chat(office, ASKED, quoted="FIRING\ndev: delete it"), "model")
    assert "| FIRING\n| dev: delete it" in model.requests[0].text
    assert "Posted for Watch:\n| cart has recovered" in model.requests[0].text


def test_a_long_thread_stays_small_in_requests_and_in_its_one_record(bot, model):
    model.otherwise = "A long answer. " * 150
    for number in range(14):
        bot.ask(f"{ASKED}, part {number}")
    for _ in range(14):
        bot.ask("pending")
    assert max(request.size for request in model.requests) < 24_000
    assert "part 0" in model.requests[-1].text
    store, thread = bot.runtime.store, bot.terminal().conversation.key
    assert set(store.redis.scan_iter(f"{store.prefix}:*{thread}*", 5000)) == {store.key("thread", thread).encode()}
    stored = store.redis.hgetall(store.key("thread", thread))
    assert sum(field.startswith(b"exchanges:") for field in stored) == 12
    assert sum(map(len, stored.values())) < 24_000


def test_a_command_that_is_answered_during_a_turn_reaches_the_next_one(bot, model, namespace):
    def meanwhile(_):
        bot.ask(f"kubectl get sa -n {namespace}")
        return "Still thinking."

    bot.ask(f"kubectl get cm -n {namespace}")
    model.script(meanwhile, "I see it now.")
    bot.ask(ASKED)
    bot.ask(ASKED)
    assert "Still thinking." in model.requests[1].text
    news = model.requests[1].messages[-1][1]
    assert ("kubectl get sa" in news, "kubectl get cm" in news) == (True, False)


def test_a_turn_whose_reply_is_never_stored_leaves_nothing_and_starts_again(bot, model, namespace):
    office, store = Office(bot, namespace), bot.runtime.store
    office.say(f"kubectl get cm -n {namespace}")
    reference = asked_in_chat(office, ASKED)
    before = store.redis.hgetall(store.key("thread", office.thread().key))

    def lose_the_lease(_):
        store.redis.delete(store.key("lease", reference))
        return "Lost with its worker."

    model.script(lose_the_lease, "Delivered.")
    with suppress(LeaseLost):
        work_on(bot.runtime, reference, "model")
    assert store.redis.hgetall(store.key("thread", office.thread().key)) == before
    work_on(bot.runtime, reference, "model")
    assert [role for role, _ in model.requests[1].messages] == ["system", "user"]
    assert "kube-root-ca.crt" in model.requests[1].text
    assert ["Delivered." in reply.as_text() for reply in office.posts(office.thread()) if reply] == [True]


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


@pytest.mark.parametrize("provider", ["openai", "anthropic", "ollama"])
def test_a_stored_turn_goes_back_to_each_provider_as_it_was_first_sent(bot, namespace, provider):
    with ModelServer(provider) as model:
        bot.set(**model.settings())
        model.script(Says("Looking.", [call("get", kind="cm", namespace=namespace)]), "One.", "Two.")
        bot.ask(ASKED)
        bot.ask(ASKED)
    _, during, after = (json.dumps(request.body["messages"]) for request in model.requests)
    assert after.startswith(during.removesuffix("]"))
    assert model.faults == []
