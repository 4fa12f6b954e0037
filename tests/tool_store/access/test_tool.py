import json

import pytest

from lab.cluster import LabError
from tests import asking, samples
from tests.inside import ModelCalls


@pytest.fixture
def ask(bot, namespace):
    return lambda text, status="answered": asking.ask(bot, text, status, namespace=namespace)


@pytest.fixture
def grant(lab, namespace):
    def grant(name, subject, verbs="", resources="", group="", role=None, **fields):
        common = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": name}}
        rules = [{"verbs": verbs.split(), "resources": resources.split(), "apiGroups": [group], **fields}]
        subject = {"kind": "ServiceAccount", "name": subject} if isinstance(subject, str) else subject
        objects = [] if role else [{**common, "kind": "Role", "rules": rules}]
        reference = {"kind": "ClusterRole", "name": role} if role else {"kind": "Role", "name": name}
        objects.append({**common, "kind": "RoleBinding", "roleRef": reference, "subjects": [subject]})
        lab.apply("\n---\n".join(map(json.dumps, objects)), namespace)

    lab.kubectl("create", "serviceaccount", "ci", "-n", namespace)
    return grant


@pytest.fixture
def dev(bot, namespace):
    """From here on, the asker is a person with no rights but those that the test grants."""
    bot.configure(people={"dev": {"user": namespace, "terminal": "dev", "groups": f"{namespace}-team"}})
    return {"kind": "User", "name": namespace}


def test_can_names_the_binding_that_allows_it(ask, grant, namespace):
    grant("deployer", "ci", "patch", "deployments/scale", "apps")
    reply = ask("can ci scale deployments?")
    assert reply.headline == f"lab · ServiceAccount {namespace}/ci can patch deployments.apps/scale in {namespace}"
    assert "through Role deployer, by RoleBinding deployer" in reply.text
    assert "cannot create pods/exec" in ask(f"can sa:{namespace}/ci exec?").headline


def test_one_s_own_rights_are_those_that_kubectl_reports(lab, ask, grant, dev, namespace):
    grant("view", dev, role="view")
    grant("db", dev, "get", "secrets", resourceNames=["db"])
    as_dev = ["-n", namespace, f"--as={namespace}"]
    for verb, resource in (("get", "po"), ("delete", "deploy"), ("list", "nodes"), ("*", "*"), ("get", "/healthz")):
        expected = lab.kubectl("auth", "can-i", verb, resource, *as_dev, check=False)
        assert ask(f"kubectl auth can-i '{verb}' '{resource}'").body == expected.rstrip("\n")
    listed = lab.kubectl("auth", "can-i", "--list", *as_dev)
    ours = ask("kubectl auth can-i --list").body.partition("\n\n")[0]
    assert {tuple(row.split()) for row in ours.splitlines()} == {tuple(row.split()) for row in listed.splitlines()}
    assert "get secrets (only db)" in ask(f"what can I do in {namespace}?").text


def test_who_can_lists_holders_with_their_limits_and_folds_kubernetes_own(bot, ask, grant, namespace):
    grant("editors", {"kind": "Group", "name": "editors"}, role="edit")
    grant("viewers", {"kind": "Group", "name": "viewers"}, role="view")
    grant("db", "ci", "get", "secrets", resourceNames=["db"])
    grant("lister", {"kind": "User", "name": "lister"}, "list", "secrets")
    assert "lister" not in ask("who can get secrets?").text
    text = ask("who can read secrets?").text
    assert "user lister: Role lister" in text
    assert "group editors: ClusterRole edit, by RoleBinding editors" in text
    assert f"ServiceAccount {namespace}/ci: Role db, by RoleBinding db (only db)" in text
    assert "viewers" not in text
    assert "kube-controller-manager" not in text
    assert "components of Kubernetes itself" in text
    assert f"by RoleBinding db in {namespace}" in asking.ask(bot, "who can get secrets?").text
    bot.lab.kubectl("create", "secret", "generic", "db", "-n", namespace)
    assert "by RoleBinding db" in ask("who can get the db secret?").text


def test_who_can_puts_the_specific_grant_ahead_of_a_crowd_of_administrators(lab, ask, grant, namespace):
    grant("db", "ci", "get", "secrets")
    crowd = [f"--group={namespace}-{number}" for number in range(40)]
    lab.kubectl("create", "clusterrolebinding", namespace, "--clusterrole=cluster-admin", *crowd)
    try:
        first, *_, last = (line for line in ask("who can get secrets?").text.splitlines() if line.startswith("•"))
    finally:
        lab.kubectl("delete", "clusterrolebinding", namespace)
    assert f"ServiceAccount {namespace}/ci" in first
    assert "cluster administrators" in last


def test_an_account_s_rights_include_those_of_its_groups_and_flag_escalation(ask, grant, namespace):
    grant("all", {"kind": "Group", "name": f"system:serviceaccounts:{namespace}"}, "get list watch", "secrets")
    grant("ghost", "ci", role="no-such-role")
    text = ask("what can the ci service account do?").text
    assert "• read secrets" in text
    assert "enough to read Secrets" in text
    assert "ClusterRole no-such-role (which does not exist)" in text


@pytest.mark.parametrize(
    ("slip", "reason"),
    [
        (("get", "deployments", "apps"), "allows get on deployments, but not list"),
        (("list", "deployments", ""), 'under the API group ""; they are in "apps"'),
    ],
)
def test_why_points_at_the_slip_in_a_grant_that_nearly_works(ask, grant, slip, reason):
    grant("nearly", "ci", *slip)
    assert reason in ask("why can't ci list deployments?").text


def test_why_sees_the_wrong_namespace_and_the_missing_subresource(ask, grant, namespace):
    grant("pods", "ci", "get", "pods")
    grant("stranger", {"kind": "ServiceAccount", "name": "ci", "namespace": "other"}, "get", "pods/log")
    text = ask("why can't ci read logs?").text
    assert "pods/log has to be listed by itself" in text
    assert "is bound to ServiceAccount other/ci" in text
    elsewhere = ask(f"why can't {namespace}/ci get pods in default?")
    assert f"allows it only in {namespace}" in elsewhere.text


@pytest.mark.parametrize(
    ("attempt", "more", "rule"),
    [
        (
            "get serviceaccount default",
            "get serviceaccount ci",
            {"apiGroups": [""], "resources": ["serviceaccounts"], "resourceNames": ["default"], "verbs": ["get"]},
        ),
        (
            "get deployments",
            "delete deployment x",
            {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["list"]},
        ),
    ],
)
def test_the_offered_grant_cures_a_real_denial_and_allows_no_more(lab, bot, ask, grant, namespace, attempt, more, rule):
    def as_account(line):
        return lab.kubectl(*line.split(), "-n", namespace, f"--as=system:serviceaccount:{namespace}:ci")

    with pytest.raises(LabError) as denial:
        as_account(attempt)
    reply = asking.ask(bot, str(denial.value))
    assert (reply.findings[0]["kind"], reply.findings[0]["name"]) == ("ServiceAccount", "ci")
    asking.approve(bot, asking.ask(bot, reply.buttons["Propose this grant"], "proposed"))
    made = json.loads(lab.kubectl("get", "roles,rolebindings", "-n", namespace, "-ojson"))["items"]
    role, binding = (each for each in made if each["metadata"]["name"].startswith("ci-"))
    assert role["rules"] == [rule]
    assert binding["subjects"] == [{"kind": "ServiceAccount", "name": "ci", "namespace": namespace}]
    lab.wait_for(lambda: "Yes, through Role" in ask(str(denial.value)).text)
    as_account(attempt)
    with pytest.raises(LabError, match="forbidden"):
        as_account(more)


def test_a_risky_grant_is_flagged_and_none_is_offered_to_anonymous_callers(bot, ask):
    text = ask("why can't the default service account list secrets?").text
    assert "they could read Secrets" in text
    assert "Every pod in" in text
    assert not ask('User "system:anonymous" cannot get path "/metrics"').buttons
    assert "not from RBAC" in ModelCalls(bot).why_denied('pods "a" is forbidden: exceeded quota: small').headline


def test_answers_about_others_go_no_further_than_the_asker_may_read(ask, grant, dev):
    grant("pods", "ci", "get", "pods")
    for question in (
        "can the ci service account get pods?",
        "who can get pods?",
        "what can the ci service account do?",
    ):
        assert "you may not list them" in ask(question, "refused").text
    unchecked = ask("why can't the ci service account list pods?")
    assert "I take the denial as given" in unchecked.text
    assert "Role pods" not in unchecked.text
    assert unchecked.buttons
    grant("reader", dev, "list", "roles rolebindings", "rbac.authorization.k8s.io")
    assert "Worked out from the bindings" in ask("can the ci service account get pods?").text
    assert "Not seen (you may not list them): ClusterRoleBindings" in ask("who can get pods?").text


def test_a_channel_s_scope_holds(bot, ask, namespace):
    people = {"dev": {"user": namespace, "terminal": "dev"}}
    bot.configure(people=people, channels=[{"match": "@terminal", "namespaces": "other"}])
    for question in ("am I allowed to get pods", "who can get pods", "what can I do", "why can't I get pods"):
        assert "limited to other" in ask(f"{question} in {namespace}?", "refused").text


@pytest.mark.parametrize(("words", "message"), [("frobnicate pods", "not a verb"), ("get podz", "Did you mean pods")])
def test_bad_input_names_its_cause(ask, words, message):
    assert message in ask(f"kubectl auth can-i {words}", "failed").text


def test_a_model_that_names_no_verb_is_told_to(bot, namespace):
    assert "Name a verb" in ModelCalls(bot).can_i(namespace, "", "").expecting("failed").text


def test_the_button_proposes_the_grant_and_approval_makes_it(lab, bot, ask, grant, namespace):
    for name in ("web", "cart"):
        samples.create(lab, namespace, samples.deployment(name))
    [button] = ask("why can't ci scale web?").choices
    proposal = ask(button["text"], "proposed")
    assert lab.writes(namespace, user_agent="kubehand/") == []
    asking.approve(bot, proposal)
    lab.wait_for(lambda: " can " in ask("can ci scale web?").headline)
    assert " cannot " in ask("can ci scale cart?").headline
