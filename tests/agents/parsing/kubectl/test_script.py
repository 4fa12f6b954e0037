"""Command lines sent as a person sends them: what only Kubehand does, so that kubectl cannot be the judge."""

import base64
import json

import pytest
import yaml

from tests import samples


def operations(answer):
    assert answer.plans, answer.reply.as_text()
    return [step.operation for step in answer.plans[0].plan.steps]


@pytest.fixture
def web(lab, namespace):
    return samples.create(lab, namespace, samples.deployment("web"))


def test_several_lines_become_one_plan_and_each_keeps_its_namespace(bot, lab, namespace):
    lines = f"kubectl create ns {namespace}-b\nkubectl create cm a -n {namespace}-b\nkubectl create sa b"
    answer = bot.ask(lines, namespace=namespace)
    assert [each.target.place for each in operations(answer)] == [
        f"{namespace}-b",
        f"{namespace}-b/a",
        f"{namespace}/b",
    ]
    assert lab.writes(namespace, user_agent="kubehand/") == []


def test_a_read_after_a_change_is_left_out_rather_than_shown_too_early(bot, web):
    answer = bot.ask(
        "k get deploy && k rollout restart deploy/web && k rollout status deploy/web", namespace=web.namespace
    )
    assert "UP-TO-DATE" in answer.reply.as_text()
    assert "I left out kubectl rollout status" in answer.reply.as_text()
    assert len(operations(answer)) == 1


def test_one_bad_line_stops_the_whole_message(bot, web):
    answer = bot.ask("kubectl scale deploy/web --replicas=1\nkubectl delete deploy wbe", namespace=web.namespace)
    assert (answer.reply.status, answer.plans) == ("failed", ())


def test_a_dry_run_and_a_diff_show_the_change_and_make_no_plan(bot, web):
    manifest = yaml.safe_dump(samples.deployment("web", replicas=4))
    for text, files in (
        ("kubectl scale deploy/web --replicas=4 --dry-run", []),
        ("kubectl diff -f a.yaml", [manifest]),
    ):
        answer = bot.ask(text, files, namespace=web.namespace)
        assert "+  replicas: 4" in answer.reply.as_text()
        assert (answer.reply.status, answer.plans) == ("answered", ())


def test_a_client_dry_run_prints_the_manifest(bot):
    answer = bot.ask("kubectl create cm a --from-literal=k=v --dry-run=client -o yaml")
    assert yaml.safe_load(answer.reply.parts[0].text) == samples.config_map("a", k="v")


@pytest.mark.parametrize(
    ("typed", "password"),
    [("=Tr0ub4dor", "Tr0ub4dor"), (r"""='a"\nTr0ub4dor'""", r'a"\nTr0ub4dor'), (r" a\"Tr0ub4dor\\", 'a"Tr0ub4dor\\')],
)
def test_a_registry_password_reaches_the_secret_and_nothing_else(bot, lab, namespace, typed, password):
    flags = f"--docker-server=example.com --docker-username=ci --docker-password{typed}"
    answer = bot.ask(f"kubectl create secret docker-registry pull {flags} -n {namespace}")
    assert "Tr0ub4dor" not in bot.approve(answer).plans[0].model_dump_json() + answer.reply.as_text()
    stored = samples.live(lab, operations(answer)[0].target)["data"][".dockerconfigjson"]
    login = {"username": "ci", "password": password, "auth": base64.b64encode(f"ci:{password}".encode()).decode()}
    assert json.loads(base64.b64decode(stored)) == {"auths": {"example.com": login}}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("kubectl create secret generic a --from-literal=k=x7K$q2?", "x7K$q2?"),
        ("please run kubectl create secret generic a --from-literal k=x7Kq2!", "x7Kq2!"),
        ("apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  k: 0017236", "0017236"),
    ],
)
def test_a_secret_value_is_the_text_that_was_typed(bot, lab, namespace, text, value):
    answer = bot.ask(text, namespace=namespace)
    assert value not in bot.approve(answer).plans[0].model_dump_json()
    assert base64.b64decode(samples.live(lab, operations(answer)[0].target)["data"]["k"]).decode() == value


@pytest.mark.parametrize(
    "text",
    [
        "kubectl create secret generic a --from-literal=k=x7K$QQ2",
        "kubectl apply -f - <<EOF\napiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  k: x7K$QQ2\nEOF",
        'apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  k: "x7KQQ2',
    ],
)
def test_an_error_quotes_no_part_of_a_secret(bot, text):
    answer = bot.ask(text)
    assert (answer.reply.status in ("refused", "failed"), answer.plans) == (True, ())
    assert "QQ2" not in answer.reply.as_text()


def test_the_object_of_a_command_is_what_it_means_afterwards(bot, web):
    bot.ask(f"kubectl describe deploy web -n {web.namespace}")
    assert [each.target for each in operations(bot.ask("restart it"))] == [web]


def test_without_the_prefix_a_name_is_looked_for_but_all_never_leaves_the_namespace(bot, lab, namespace):
    target = samples.create(lab, namespace, samples.deployment(namespace))
    assert [each.target for each in operations(bot.ask(f"scale deploy/{namespace} --replicas=1"))] == [target]
    assert f"There is one in {namespace}" in bot.ask(f"kubectl scale deploy/{namespace} --replicas=1").reply.as_text()
    assert bot.ask(f"delete deploy -l app={namespace}").plans == ()


def test_a_name_in_several_namespaces_gets_a_question_whose_buttons_work(bot, namespace):
    question = bot.ask("get cm kube-root-ca.crt -o name").reply
    assert question.status == "question"
    assert question.buttons[0].action[0].tool == "get"
    assert "configmap/kube-root-ca.crt" in bot.ask(question.buttons[0].action).reply.as_text()


def test_context_names_the_cluster_and_a_plan_has_only_one(bot, lab, web):
    clusters = {name: {"kubeconfig": str(lab.bot_kubeconfig), "context": "lab"} for name in ("eu", "us")}
    bot.configure(clusters=clusters, people={"dev": {"terminal": ["dev"], "user": web.namespace}})
    lab.kubectl("create", "rolebinding", "a", "--clusterrole=admin", f"--user={web.namespace}", "-n", web.namespace)
    line = f"kubectl get deploy -n {web.namespace}"
    assert bot.ask(line).reply.status == "question"
    assert bot.ask(f"{line} --context us").reply.headline.startswith("us · ")
    both = bot.ask("kubectl create sa a --context eu; kubectl create sa b --context us", namespace=web.namespace)
    assert (both.reply.status, both.plans) == ("refused", ())


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("exec -it web -- bash", "no terminal for an interactive shell"),
        ("exec -it web sh", "no terminal for an interactive shell"),
        ("run -it tmp --image=busybox", "no terminal"),
        ("logs -f web", "cannot stream"),
        ("apply -f https://example.com/a.yaml", "do not fetch URLs"),
        ("apply -f web.yaml", "attach it"),
        ("get deploy -o yaml --show-labels", "--show-labels does not go with"),
        ("get deploy -o go-template=x", "output format go-template"),
        ("delete deploy -l ''", "would select everything"),
        ("scale deploy/web --replicas=-1", "whole number"),
        ("scale deploy/web --replicas=1 -o yaml", "only goes with --dry-run"),
        ('patch deploy web -p \'{"spec":{"replica":1}}\'', "unknown field"),
        ('patch deploy web -p {"spec":{"replicas":1}}', "lost its quotes"),
        ("create secret generic a --from-literal=k=$DB_URL", "fill in $DB_URL"),
        ('create secret generic a --from-literal=k="$(cat key.txt)"', "no shell here"),
        ('create secret docker-registry a --docker-username=b --docker-password="$(aws ecr login)"', "no shell here"),
        ("create secret docker-registry a --docker-username=b --docker-password $(aws ecr login)", "no shell here"),
        ("create deploymnt a", "Did you mean deployment"),
        ("create role a --verb=read --resource=pods", "not a verb that RBAC knows"),
        ("get deploy web -o yaml | kubectl apply -f -", "can be piped into kubectl"),
        ("get pods | grep -E '(a'", "cannot use the pattern (a"),
        ("create cm a && kubectl label cm a b=c", "If an earlier line creates it"),
        ("delete deploy webb", "Did you mean web?"),
    ],
)
def test_what_cannot_work_says_why_and_makes_no_plan(bot, web, line, said):
    answer = bot.ask(f"kubectl {line}", namespace=web.namespace)
    assert said in answer.reply.as_text()
    assert answer.reply.status in ("refused", "failed")
    assert answer.plans == ()


def test_a_read_that_starts_as_kubectl_and_ends_in_words_is_understood(bot, web):
    assert "web" in bot.ask(f"kubectl get deployments in {web.namespace}").reply.parts[0].text


def test_a_card_quotes_the_command_rather_than_its_fence(bot):
    assert bot.ask("```sh\nkubectl create sa robot\n```").plans[0].plan.reason == "kubectl create sa robot"


def test_a_secret_is_masked_in_a_dry_run_and_whole_when_that_is_piped_into_apply(bot, lab, namespace):
    line, encoded = "kubectl create secret generic a --from-literal=k=x7Kq2z --dry-run=client -o yaml", "eDdLcTJ6"
    printed = bot.ask(line, namespace=namespace).reply
    assert yaml.safe_load(printed.parts[0].text)["data"]["k"].startswith("held:")
    answer = bot.ask(f"{line} | kubectl apply -f -", namespace=namespace)
    shown = printed.as_text() + bot.approve(answer).plans[0].model_dump_json()
    assert "x7Kq2z" not in shown
    assert encoded not in shown
    assert samples.live(lab, operations(answer)[0].target)["data"] == {"k": encoded}
