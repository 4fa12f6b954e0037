import json
import shlex

import pytest

from cluster.rbac import parse_denial, smallest_grant
from core.errors import KubehandError, Refusal
from lab.cluster import LabError
from tool_store.access.tool import Rbac, rbac


@pytest.fixture
def ask(bot, namespace):
    def ask(question, verb="", resource="", **arguments):
        call = rbac(Rbac(ask=question, verb=verb, resource=resource, **{"namespace": namespace, **arguments}))
        return bot.call(call).reply

    return ask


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
    reply = ask("can", "scale", "deploy", subject="ci")
    assert reply.headline == f"lab · ServiceAccount {namespace}/ci can patch deployments.apps/scale in {namespace}"
    assert "through Role deployer, by RoleBinding deployer" in reply.as_text()
    assert "cannot create pods/exec" in ask("can", "exec", subject=f"sa:{namespace}/ci").headline


def test_one_s_own_rights_are_those_that_kubectl_reports(lab, ask, grant, dev, namespace):
    grant("view", dev, role="view")
    grant("db", dev, "get", "secrets", resourceNames=["db"])
    as_dev = ["-n", namespace, f"--as={namespace}"]
    for verb, resource in (("get", "po"), ("delete", "deploy"), ("list", "nodes"), ("*", "*"), ("get", "/healthz")):
        expected = lab.kubectl("auth", "can-i", verb, resource, *as_dev, check=False)
        assert ask("can", verb, resource, raw=True).parts[0].text == expected
    listed = lab.kubectl("auth", "can-i", "--list", *as_dev)
    ours = ask("list", raw=True).parts[0].text
    assert {tuple(row.split()) for row in ours.splitlines()} == {tuple(row.split()) for row in listed.splitlines()}
    assert "get secrets (only db)" in ask("list").as_text()


def test_who_can_lists_holders_with_their_limits_and_folds_kubernetes_own(ask, grant, namespace):
    grant("editors", {"kind": "Group", "name": "editors"}, role="edit")
    grant("viewers", {"kind": "Group", "name": "viewers"}, role="view")
    grant("db", "ci", "get", "secrets", resourceNames=["db"])
    grant("lister", {"kind": "User", "name": "lister"}, "list", "secrets")
    assert "lister" not in ask("who", "get", "secrets").as_text()
    text = ask("who", "read", "secrets").as_text()
    assert "user lister: Role lister" in text
    assert "group editors: ClusterRole edit, by RoleBinding editors" in text
    assert f"ServiceAccount {namespace}/ci: Role db, by RoleBinding db (only db)" in text
    assert "viewers" not in text
    assert "kube-controller-manager" not in text
    assert "components of Kubernetes itself" in text
    assert f"by RoleBinding db in {namespace}" in ask("who", "get", "secrets", name="db", namespace="").as_text()


def test_who_can_puts_the_specific_grant_ahead_of_a_crowd_of_administrators(lab, ask, grant, namespace):
    grant("db", "ci", "get", "secrets")
    crowd = [f"--group={namespace}-{number}" for number in range(40)]
    lab.kubectl("create", "clusterrolebinding", namespace, "--clusterrole=cluster-admin", *crowd)
    try:
        first, *_, last = ask("who", "get", "secrets").parts[0].lines
    finally:
        lab.kubectl("delete", "clusterrolebinding", namespace)
    assert f"ServiceAccount {namespace}/ci" in str(first)
    assert "cluster administrators" in str(last)


def test_an_account_s_rights_include_those_of_its_groups_and_flag_escalation(ask, grant, namespace):
    grant("all", {"kind": "Group", "name": f"system:serviceaccounts:{namespace}"}, "get list watch", "secrets")
    grant("ghost", "ci", role="no-such-role")
    text = ask("list", subject="sa:ci").as_text()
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
    assert reason in ask("why", "list", "deployments", subject="ci").as_text()


def test_why_sees_the_wrong_namespace_and_the_missing_subresource(ask, grant, namespace):
    grant("pods", "ci", "get", "pods")
    grant("stranger", {"kind": "ServiceAccount", "name": "ci", "namespace": "other"}, "get", "pods/log")
    text = ask("why", "logs", subject="ci").as_text()
    assert "pods/log has to be listed by itself" in text
    assert "is bound to ServiceAccount other/ci" in text
    elsewhere = ask("why", "get", "pods", subject=f"{namespace}/ci", namespace="default")
    assert f"allows it only in {namespace}" in elsewhere.as_text()


@pytest.mark.parametrize(
    ("attempt", "more"),
    [("get serviceaccount default", "get serviceaccount ci"), ("get deployments", "delete deployment x")],
)
def test_the_offered_grant_cures_a_real_denial_and_allows_no_more(lab, ask, grant, namespace, attempt, more):
    def as_account(line):
        return lab.kubectl(*line.split(), "-n", namespace, f"--as=system:serviceaccount:{namespace}:ci")

    with pytest.raises(LabError) as denial:
        as_account(attempt)
    reply = ask("why", message=str(denial.value), namespace="")
    assert (reply.findings[0].kind, reply.findings[0].name) == ("ServiceAccount", "ci")
    made = [json.loads(lab.kubectl(*shlex.split(line)[1:], "-ojson")) for line in reply.buttons[0].action.splitlines()]
    role, binding = smallest_grant(*parse_denial(str(denial.value)))
    assert (made[0]["rules"], made[1]["subjects"]) == (role["rules"], binding["subjects"])
    lab.wait_for(lambda: "Yes, through Role" in ask("why", message=str(denial.value)).as_text())
    as_account(attempt)
    with pytest.raises(LabError, match="forbidden"):
        as_account(more)


def test_a_risky_grant_is_flagged_and_none_is_offered_to_anonymous_callers(ask):
    text = ask("why", "list", "secrets", subject="sa:default").as_text()
    assert "they could read Secrets" in text
    assert "Every pod in" in text
    assert not ask("why", message='User "system:anonymous" cannot get path "/metrics"').buttons
    assert "not from RBAC" in ask("why", message='pods "a" is forbidden: exceeded quota: small').headline


def test_answers_about_others_go_no_further_than_the_asker_may_read(ask, grant, dev):
    grant("pods", "ci", "get", "pods")
    for question in ("can", "who", "list"):
        with pytest.raises(Refusal, match="you may not list them"):
            ask(question, "get", "pods", subject="sa:ci")
    unchecked = ask("why", "list", "pods", subject="sa:ci")
    assert "I take the denial as given" in unchecked.as_text()
    assert "Role pods" not in unchecked.as_text()
    assert unchecked.buttons
    grant("reader", dev, "list", "roles rolebindings", "rbac.authorization.k8s.io")
    assert "Worked out from the bindings" in ask("can", "get", "pods", subject="sa:ci").as_text()
    assert "Not seen (you may not list them): ClusterRoleBindings" in ask("who", "get", "pods").as_text()


def test_a_channel_s_scope_holds(bot, ask, namespace):
    people = {"dev": {"user": namespace, "terminal": "dev"}}
    bot.configure(people=people, channels=[{"match": "@terminal", "namespaces": "other"}])
    for question in ("can", "who", "list", "why"):
        with pytest.raises(Refusal, match="limited to other"):
            ask(question, "get", "pods")


@pytest.mark.parametrize(
    ("verb", "resource", "message"),
    [("", "", "Name a verb"), ("frobnicate", "pods", "not a verb"), ("get", "podz", "Did you mean pods")],
)
def test_bad_input_names_its_cause(ask, verb, resource, message):
    with pytest.raises(KubehandError, match=message):
        ask("can", verb, resource)


def test_the_button_proposes_the_grant_and_approval_makes_it(lab, bot, ask, grant, namespace):
    [button] = ask("why", "scale", "deployments", name="web", subject="ci").buttons
    proposal = bot.ask(button.action)
    assert lab.writes(namespace, user_agent="kubehand/") == []
    bot.approve(proposal)
    lab.wait_for(lambda: " can " in ask("can", "scale", "deployments", name="web", subject="ci").headline)
    assert " cannot " in ask("can", "scale", "deployments", name="cart", subject="ci").headline
