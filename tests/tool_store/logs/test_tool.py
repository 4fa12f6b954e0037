import json
import secrets

import pytest

from core.errors import KubehandError, Refusal
from tool_store.logs.tool import Logs, logs

pytestmark = pytest.mark.node

WEB = """
for i in $(seq 300); do
  echo "GET /cart/$i 200 in ${i}ms"
  [ $i = 40 ] && [ $(hostname) = web-1 ] && printf 'ERROR ledger is corrupt\\n\\tat Ledger.load(Ledger.java:9)\\n'
done
echo "connecting with $DB"; echo; echo "  last line"; sleep 3600
"""


def container(name, script, **fields):
    return {"name": name, "image": "busybox:1.36", "command": ["sh", "-c", script], **fields}


def manifests():
    def pod(name, **spec):
        spec = {"terminationGracePeriodSeconds": 0, **spec}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"app": name}}, "spec": spec}

    web = pod("web", containers=[container("app", WEB, envFrom=[{"secretRef": {"name": "db"}}])])
    spec = {"replicas": 3, "podManagementPolicy": "Parallel", "selector": {"matchLabels": {"app": "web"}}}
    spec["template"] = {"metadata": web["metadata"], "spec": web["spec"]}
    service = {"selector": {"app": "web"}, "clusterIP": "None"}
    return [
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"DB": "plum-orchard"}},
        {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "web"}, "spec": spec},
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "front"}, "spec": service},
        pod("pair", containers=[container(name, f"echo I am {name}; sleep 3600") for name in ("one", "two")]),
        pod(
            "stuck", initContainers=[container("migrate", "echo no schema; exit 1")], containers=[container("app", "")]
        ),
        pod("crash", containers=[container("app", "echo goodbye; exit 1")]),
        pod("unplaced", nodeSelector={"no": "where"}, containers=[container("app", "")]),
    ]


@pytest.fixture(scope="module")
def shop(lab):
    name = f"test-{secrets.token_hex(4)}"
    lab.create_namespace(name)
    lab.apply("\n---\n".join(map(json.dumps, manifests())), name)
    for target, text, times in (
        ("-lapp=web", "last line", 3),
        ("-lapp=pair", "I am", 2),
        ("crash", "goodbye", 1),
    ):
        lab.wait_for(
            lambda: lab.kubectl("logs", target, "--all-containers", "-n", name, check=False).count(text) == times,  # noqa: B023
            120,
        )
    lab.wait_for(lambda: "no schema" in lab.kubectl("logs", "stuck", "-c", "migrate", "-n", name, check=False), 120)
    yield name
    lab.kubectl("delete", "namespace", name, "--wait=false")


@pytest.fixture
def read(bot, shop):
    def read(**arguments):
        return bot.call(logs(Logs(**{"namespace": shop, **arguments}))).reply

    return read


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        ("pair", {"name": "pair"}),
        ("pair -c two --timestamps", {"name": "pair", "container": "two", "timestamps": True}),
        ("pair --prefix", {"name": "pod/pair", "prefix": True}),
        ("web-0 --tail=2", {"name": "web-0", "tail": 2}),
        ("svc/front --tail=1 --since=1h", {"name": "svc/front", "tail": 1, "since": 3600}),
        ("-l app=web --tail=2 --prefix", {"selector": "app=web", "tail": 2, "prefix": True}),
        ("sts/web --all-pods --tail=1", {"name": "sts/web", "all_pods": True, "tail": 1}),
        ("pair --all-containers", {"name": "pair", "all_containers": True}),
    ],
)
def test_raw_logs_are_what_kubectl_prints(lab, shop, read, line, arguments):
    [listing] = read(raw=True, **arguments).parts
    expected = lab.kubectl("logs", *line.split(), "-n", shop)
    # kubectl takes several containers in no fixed order.
    assert sorted(listing.text.split("\n")) == sorted(expected.split("\n"))


def test_replicas_are_folded_and_the_one_error_is_kept_with_its_pod(read):
    text = read(name="web").as_text()
    assert "900× GET /cart/<*> 200 in <*>  (3 pods)" in text
    assert "1× ERROR ledger is corrupt  (web-1, at " in text
    assert "at Ledger.load(Ledger.java:9)" in text
    assert len(text) < 600


def test_one_pod_shows_its_last_lines_and_the_errors_before_them(read):
    reply = read(name="web-1")
    assert reply.parts[-1].text.endswith("\n\n  last line\n")
    assert "ledger is corrupt" in reply.parts[1].text
    assert "255 lines not shown" in reply.as_text()


def test_filters_search_every_replica(read):
    [errors] = read(name="front", errors=True).parts
    assert errors.text == "[1] ERROR ledger is corrupt\n[1] \tat Ledger.load(Ledger.java:9)\n"
    assert read(name="web", contains="CART/7 |cart/8 ").parts[0].text.count("\n") == 6


def test_a_secret_is_hidden_and_cannot_be_searched_for(read):
    assert "connecting with hidden:" in read(name="web-0", raw=True).as_text()
    assert "Nothing matches in 303 lines." in read(name="web-0", contains="plum").as_text()


def test_a_pod_stuck_in_init_shows_that_container(read):
    assert "no schema" in read(name="stuck").as_text()


def test_a_restarted_container_offers_its_previous_log(lab, bot, shop, read):
    [button] = lab.wait_for(lambda: read(name="crash").buttons)
    assert button.action == f"kubectl logs crash --previous --tail=100 -c app -n {shop} --context lab"
    lab.wait_for(lambda: "goodbye" in read(name="crash", previous=True).as_text())


def test_pods_that_cannot_be_read_are_named_beside_those_that_can(read):
    text = read(selector="app in (pair,stuck)", raw=True).as_text()
    assert "I am one" in text
    assert "Could not read stuck" in text
    assert "no pod has been given a node" in read(name="unplaced").as_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "webb"}, "Did you mean web"),
        ({"name": "pair", "container": "three"}, "it has one and two"),
        ({"name": "pair", "previous": True}, "previous terminated container"),
        ({"name": "secret/db"}, "A Secret has no pods"),
        ({"name": "web", "selector": "a=b"}, "not both"),
        ({"name": "web", "tail": -5}, "negative"),
        ({"raw": True}, "Whose logs"),
        ({"selector": "a=b", "namespace": "defualt"}, "no namespace defualt"),
    ],
)
def test_bad_input_names_its_cause(read, arguments, message):
    with pytest.raises(KubehandError, match=message):
        read(**arguments)


def test_logs_follow_the_person_s_rights_and_the_channel_s_scope(lab, bot, shop, read):
    people = {"dev": {"user": shop, "terminal": "dev"}}
    lab.kubectl("create", "role", "pods", "--verb=get,list", "--resource=pods", "-n", shop)
    lab.kubectl("create", "rolebinding", "pods", "--role=pods", f"--user={shop}", "-n", shop)
    bot.configure(people=people)
    with pytest.raises(Refusal, match="pods/log"):
        read(name="pair")
    bot.configure(people=people, channels=[{"match": "@terminal", "namespaces": "other"}])
    with pytest.raises(Refusal, match="limited to other"):
        read(name="pair")


def test_a_pipe_searches_the_whole_log(bot, shop):
    assert "\n300\n" in bot.ask(f"kubectl logs web-0 -n {shop} | grep cart | wc -l").reply.as_text() + "\n"
