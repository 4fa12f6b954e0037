import itertools
import json
import random

import pytest

from cluster.rbac import (
    Permission,
    Subject,
    allows,
    describe_rules,
    escalations,
    has_wildcard,
    is_admin,
    parse_denial,
)


def rule(verbs, resources, groups="", **fields):
    return {"verbs": verbs.split(), "resources": resources.split(), "apiGroups": groups.split(" "), **fields}


def test_rules_match_as_they_do_in_the_api_server(lab, bot, namespace):
    choose, objects, roles = random.Random(7).choice, [], {}
    for name in "abcdefgh":
        roles[name] = [
            rule(
                choose(["get", "get create", "*"]),
                choose(["pods", "pods/log", "*", "*/scale", "pods/*", "deployments deployments/scale"]),
                choose(["", "apps", "*"]),
                resourceNames=choose([[], [], ["web"]]),
            )
            for _ in range(2)
        ]
        common = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": name}}
        binding = {"roleRef": {"kind": "Role", "name": name}, "subjects": [{"kind": "User", "name": name}]}
        objects += [{**common, "kind": "Role", "rules": roles[name]}, {**common, "kind": "RoleBinding", **binding}]
    lab.apply("\n---\n".join(map(json.dumps, objects)), namespace)
    reader, verdicts = bot.context().reader, set()
    things = [("pods", ""), ("pods/log", ""), ("deployments", "apps"), ("deployments/scale", "apps")]
    for user, verb, thing, name in itertools.product(roles, ("get", "create"), things, ("", "web")):
        permission = Permission(verb, *thing, name, namespace)
        expected = reader.review_access(permission.attributes, {"user": user})["allowed"]
        assert allows(roles[user], permission) == expected, (roles[user], permission)
        verdicts.add(expected)
    assert verdicts == {True, False}


def test_rules_are_put_in_plain_words_with_the_strongest_first():
    rules = [
        rule("get list", "pods services"),
        rule("watch", "pods services"),
        rule("get", "secrets", resourceNames=["db"]),
        rule("*", "*", "apps"),
    ]
    assert describe_rules(rules) == [
        "do anything to everything in the apps API group",
        "read pods and services",
        "get secrets (only db)",
    ]


def test_admin_wildcards_and_escalation_are_told_apart():
    assert is_admin([rule("*", "*", "*")])
    assert not is_admin([rule("get", "*", "*"), rule("*", "*", "apps")])
    assert has_wildcard([rule("get", "*")])
    assert not has_wildcard([{"verbs": ["*"], "nonResourceURLs": ["/healthz"]}])
    assert escalations([rule("get list watch", "pods pods/log configmaps")]) == []
    assert escalations([rule("list", "secrets"), rule("get", "nodes/proxy")]) == [
        "read Secrets",
        "control the kubelets",
    ]
    assert escalations([rule("get", "nodes/proxy")], cluster_wide=False) == []
    binder = rule("bind", "clusterroles", "rbac.authorization.k8s.io", resourceNames=["cluster-admin"])
    assert escalations([binder]) == ["grant itself any right (only some, by name)"]


DENIAL = 'secrets "db" is forbidden: User "system:serviceaccount:ci:bot" cannot get resource "secrets" in API group "" '
DENIAL += 'in the namespace "shop"'


@pytest.mark.parametrize(
    "text",
    [DENIAL, json.dumps({"err": DENIAL}), DENIAL.replace('"', "”"), DENIAL.replace(" cannot", "\n  cannot")],
)
def test_a_denial_is_found_however_it_was_pasted(text):
    assert parse_denial(text) == (
        Subject("ServiceAccount", "bot", "ci"),
        Permission("get", "secrets", "", "db", "shop"),
    )


def test_denials_of_paths_and_of_the_cluster_scope_are_read_too():
    assert parse_denial('forbidden: User "ann" cannot get path "/metrics"')[1] == Permission("get", "/metrics")
    nodes = 'nodes is forbidden: User "ann" cannot list resource "nodes" in API group "" at the cluster scope'
    assert parse_denial(nodes) == (Subject("User", "ann"), Permission("list", "nodes"))
    assert parse_denial('pods "a" is forbidden: exceeded quota') is None
