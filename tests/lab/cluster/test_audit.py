"""Other tests prove "nothing was written" with `lab.writes`, so it is checked against what really happened."""

import json

import pytest
import urllib3


@pytest.fixture
def send(lab, namespace):
    pool = urllib3.PoolManager(ca_certs=str(lab.ca_file))
    headers = {"Authorization": f"Bearer {lab.token_file.read_text()}", "User-Agent": "witness/1"}

    def request(method, path, body=None):
        url = f"{lab.server}/api/v1/namespaces/{namespace}/{path}"
        assert pool.request(method, url, json=body, headers=headers).status < 300

    return request


@pytest.mark.parametrize(
    ("query", "body", "deletes"),
    [
        ("", None, True),
        ("?dryRun=All", None, False),
        ("", {"dryRun": ["All"]}, False),
        ("?dryRun=All", {"gracePeriodSeconds": 0}, True),
    ],
)
def test_a_delete_counts_as_a_write_exactly_when_it_deletes(lab, namespace, send, query, body, deletes):
    lab.kubectl("-n", namespace, "create", "configmap", "settings")
    send("DELETE", f"configmaps/settings{query}", body)
    assert ("settings" not in lab.kubectl("-n", namespace, "get", "configmaps")) == deletes
    assert len(lab.writes(namespace, user_agent="witness/")) == deletes


def test_reads_dry_runs_and_controllers_are_not_writes(lab, namespace, send):
    pod = {"metadata": {"name": "app"}, "spec": {"containers": [{"name": "app", "image": "busybox"}]}}
    pod["spec"]["schedulerName"] = "none"
    send("POST", "pods?dryRun=All", pod)
    send("POST", "pods", pod)
    send("GET", "pods")
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "app"}}
    send("POST", "pods/app/eviction", {**eviction, "deleteOptions": {"dryRun": ["All"]}})
    send("POST", "pods/app/eviction", eviction)
    assert len(lab.audit_events(namespace, user_agent="witness/")) == 5
    assert [write["objectRef"].get("subresource") for write in lab.writes(namespace)] == [None, "eviction"]


def test_secret_values_never_reach_the_log(lab, namespace, send):
    send("POST", "secrets", {"metadata": {"name": "db"}, "data": {"password": "aHVudGVyMg=="}})
    send("DELETE", "secrets/db")
    assert len(lab.writes(namespace)) == 2
    assert "aHVudGVyMg" not in json.dumps(lab.audit_events(namespace))


def test_the_bot_can_act_only_as_someone_else_and_the_log_names_both(lab, namespace):
    ada = f"ada-{namespace}"
    lab.kubectl("-n", namespace, "create", "rolebinding", "ada", "--clusterrole=edit", f"--user={ada}")
    bot = (f"--kubeconfig={lab.bot_kubeconfig}", "-n", namespace)
    assert lab.kubectl(*bot, "auth", "can-i", "list", "pods", check=False).strip() == "no"
    lab.wait_for(lambda: "yes" in lab.kubectl(*bot, f"--as={ada}", "auth", "can-i", "create", "secrets", check=False))

    lab.kubectl(*bot, f"--as={ada}", "--as-group=devs", "create", "configmap", "hers")

    [write] = lab.writes(user=ada)
    assert (write["user"]["username"], write["impersonatedUser"]["username"]) == ("kubehand", ada)
    assert write["responseStatus"]["code"] == 201
