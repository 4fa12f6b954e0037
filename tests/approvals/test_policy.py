"""Rules judge what a change does, however it is phrased."""

import json
import shlex

import pytest

from approvals.programs import allows
from cluster.operations import Apply, Delete, Patch
from core.directory import publish_members
from core.errors import Refusal
from core.ref import Ref
from core.request import Sender
from tests.approvals.office import ADMINS, NAMES, channel, person, private, sender
from tests.samples import config_map, create, deployment, live, pod

LEADS = {"approvers": ["lead", "boss"]}


def test_a_rule_on_scaling_holds_for_every_way_of_moving_replicas(office, lab, namespace):
    app = create(lab, namespace, deployment(replicas=1))
    office.configure(rules=[{"verbs": "scale", "deny": True, "reason": "The autoscaler owns this."}, LEADS])
    for text in (
        "kubectl scale deploy/app --replicas=2",
        """kubectl patch deploy app -p '{"spec":{"replicas":2}}'""",
        """kubectl patch deploy app --type json -p '[{"op":"replace","path":"/spec/replicas","value":2}]'""",
        f"apply this\n```\n{json.dumps(deployment(replicas=2, image='lab.local/app:2'))}\n```",
    ):
        assert "does not allow anyone to scale" in (answer := office.text("dev", text))
        assert "The autoscaler owns this." in answer
    assert office.ask("kubectl set image deploy/app main=lab.local/app:2")

    office.configure(rules=[{"risk": "high", "deny": True}, {"verbs": "scale", **LEADS}])
    zero = [{"op": "replace", "path": "/spec/replicas", "value": 0}]
    for operation in (Patch(target=app, style="json", body=zero), Apply(target=app, body=deployment(replicas=0))):
        with pytest.raises(Refusal, match="Rule 1"):
            office.bot.propose(operation)
    assert office.bot.propose(Patch(target=app, body={"spec": {"replicas": 3}}))
    with pytest.raises(Refusal, match="No rule"):
        office.bot.propose(Patch(target=app, body={"spec": {"replicas": 3, "paused": True}}))


def test_a_rule_knows_a_kind_by_every_name(office, lab, namespace):
    app = create(lab, namespace, deployment())
    for kind in ("Deployment", "deployments", "deploy", "deployments.apps", "Deployment.apps", "*.apps"):
        office.configure(rules=[{"kinds": kind, "deny": True}, LEADS])
        with pytest.raises(Refusal, match="Rule 1"):
            office.bot.propose(Delete(target=app))
    office.configure(rules=[{"kinds": "deployments.example.com", "deny": True}, LEADS])
    assert office.bot.propose(Delete(target=app))


def test_an_indirect_deletion_answers_to_the_rules_on_what_goes(office, lab, namespace):
    whole = Delete(target=Ref(api_version="v1", kind="Namespace", name=namespace))
    office.configure(rules=[{"kinds": ["pvc", "cm"], "verbs": "delete", "deny": True}, LEADS])
    with pytest.raises(Refusal, match=r"can delete \w+ objects, which rule 1"):
        office.bot.propose(whole)
    owner = {"apiVersion": "v1", "kind": "Pod", "name": "gone", "uid": "1"}
    orphaning = Patch(target=create(lab, namespace, config_map()), body={"metadata": {"ownerReferences": [owner]}})
    with pytest.raises(Refusal, match="can delete configmap"):
        office.bot.propose(orphaning)

    office.configure(rules=[{"kinds": "Secret", "approvers": "boss"}, {"approvers": "lead"}])
    assert office.plan(office.bot.propose(whole)).needs == "1 of lead and 1 of boss"
    elsewhere = [{"kinds": "Node", "deny": True}, {"kinds": "pvc", "namespaces": "other", "deny": True}]
    office.configure(rules=[*elsewhere, {"kinds": "Pod", "approvers": "dev", "self_approval": True}, LEADS])
    assert office.plan(office.bot.propose(whole)).needs == "1 of lead, boss"


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        *((each, True) for each in ("ls -l /", "/bin/ls", "env", "nginx -t", "redis-cli info memory", "/app/check x")),
        *((each, False) for each in ("/tmp/ls", "./ls", "/bin/../tmp/ls", "lsof", "env rm x", "sh -c ls", "nginx")),
        *((each, False) for each in ("nginx -t -s stop", "redis-cli flushall", "check x", "python3.12 -c 1")),
    ],
)
def test_a_list_of_programs_is_not_widened_by_paths_or_launchers(command, allowed):
    listed = ["ls", "env", "sh", "python3.12", "nginx -t", "redis-cli info *", "/app/check"]
    assert allows(listed, shlex.split(command)) is allowed


def test_a_catch_all_does_not_lift_a_list_of_programs(office, lab, namespace):
    create(lab, namespace, pod())
    harmless = {"verbs": "exec", "programs": ["ls"], "approvers": "lead"}
    office.configure(rules=[harmless, LEADS])
    assert "allow only ls" in office.text("dev", "kubectl exec app -c main -- sh -c ls")
    office.configure(rules=[harmless, {"verbs": "exec", "approvals": 2, **LEADS}])
    assert office.plan(office.ask("kubectl exec app -c main -- sh -c ls")).needs == "2 of lead, boss"
    assert "No dry run" in office.card(office.ask("kubectl exec app -c main -- ls")).as_text()


def test_two_approvals_take_two_people_whatever_the_platform_and_never_the_requester(office, lab, namespace):
    create(lab, namespace, deployment())
    office.configure(rules=[{"approvers": ["dev", "lead", "boss"], "approvals": 2}])
    id = office.ask("scale app to 1")
    assert "your own request" in office.click(sender("dev", "teams"), id, where=channel(platform="teams"))
    assert "is noted" in office.click("lead", id)
    assert "approved this already" in office.click(sender("lead", "teams"), id, where=channel(platform="teams"))
    assert "approved this already" in office.bot.approve(id, user="lead").reply.as_text()
    assert "cannot approve this; it needs 2 of dev, lead, boss" in office.click("ops", id)
    assert office.writes() == []
    office.click("boss", id)
    assert len(office.writes()) == 1


def test_a_user_group_gives_rights_to_colleagues_but_not_to_guests_bots_or_outsiders(office, lab, namespace):
    create(lab, namespace, deployment())
    office.configure(groups={"sre": {"slack": "S1", "groups": ADMINS}}, rules=[{"approvers": "sre"}])
    publish_members(office.runtime.store, "S1", ["UNEW"])
    id = office.ask("scale app to 1")
    for outsider in ("guest", "bot", "external"):
        assert "only if the config names UNEW" in office.click(
            Sender(platform="slack", id="UNEW", outsider=outsider), id
        )
    assert "do not know who you are" in office.click("stranger", id)
    assert office.writes() == []
    office.click("new", id)
    assert office.plan(id).state == "done"
    assert office.inbox("new")


def test_run_as_lends_the_write_but_shows_nothing_beyond_the_requester_or_the_channel(office, lab, namespace):
    app = create(lab, namespace, deployment())
    lab.kubectl("create", "rolebinding", "view", "-n", namespace, "--clusterrole=view", "--user=dev")
    lab.kubectl("create", "secret", "generic", "db", "-n", namespace, "--from-literal=name-of-key=value")
    people = {name: person(name) for name in NAMES} | {"dev": person("dev", ()), "ops": person("ops", ())}
    lent = {"verbs": ["scale", "delete"], "run_as": {"user": "deployer", "groups": ADMINS}, **LEADS}
    channels = [{"match": ["*", "@terminal"], "namespaces": namespace}]
    office.configure(people=people, rules=[lent, LEADS], channels=channels)

    assert "forbidden" in office.text("dev", "kubectl set image deploy/app main=lab.local/app:2")
    assert "forbid" in office.text("dev", """kubectl patch deploy app -p '{"spec":{"paused":true}}'""")
    hidden = [
        Ref(api_version="v1", kind="Secret", namespace=namespace, name="db"),
        Ref(api_version="v1", kind="ServiceAccount", namespace="default", name="default"),
        Ref(api_version="v1", kind="Node", name="lab-node"),
    ]
    for target, user in zip(hidden, ("dev", "lead", "lead"), strict=True):
        with pytest.raises(Refusal, match=r"forbidden|limited to"):
            office.bot.propose(Delete(target=target), user=user)
    with pytest.raises(Refusal, match="forbidden"):
        office.bot.propose(Apply(target=app, body=deployment(replicas=1)), user="ops")

    id = office.ask("""kubectl patch deploy app -p '{"spec":{"replicas":1}}'""")
    assert "Runs as deployer" in office.card(id).as_text()
    office.click("lead", id)
    assert [write["impersonatedUser"]["username"] for write in office.writes()] == ["deployer"]
    assert office.audit(events=("write",))[0].user == "deployer"


def test_read_only_refuses_new_plans_and_those_that_wait(office, lab, namespace):
    create(lab, namespace, deployment())
    id = office.ask("scale app to 1")
    office.configure(read_only=True, break_glass={"people": "lead"})
    assert "read-only" in office.text("dev", "scale app to 2")
    assert "read-only" in office.click("lead", id)
    assert "read-only" in office.text("lead", "break-glass: the site is down")
    assert "app" in office.text("dev", "get deployments")
    office.say("dev", "cancel")
    assert (office.plan(id).state, office.writes()) == ("cancelled", [])


def test_a_freeze_is_for_approvers_and_reaches_as_far_as_its_channel(office, lab, namespace):
    app = create(lab, namespace, deployment())
    narrow, other = channel("shop"), channel("other")
    scopes = [{"match": "shop", "namespaces": namespace}, {"match": "other", "namespaces": "default"}]
    office.configure(channels=[*scopes, {"match": "ops", "default_namespace": namespace}])
    id = office.ask("scale app to 1")
    assert "Only lead or boss" in office.text("dev", "freeze")
    assert "no namespace" in office.text("lead", f"freeze {namespace}x")
    assert "limited to" in office.text("lead", f"freeze {namespace}", other)
    assert office.say("lead", "freeze", addressed=False) == []

    assert "default on lab are frozen" in office.text("lead", "freeze", other)
    assert office.ask("scale app to 2")
    office.say("lead", "freeze for 2h: the sale")
    assert "the sale" in office.text("dev", "scale app to 3")
    assert "the sale" in office.click("boss", id)
    assert "froze changes to lab" in office.text("dev", "pending", private("dev"))
    assert "Only lead or boss" in office.text("dev", "unfreeze")
    assert "Still in force" in office.text("lead", "unfreeze", narrow)
    assert office.writes() == []

    assert "no longer frozen" in office.text("boss", "lift all freezes")
    office.click("boss", id)
    assert live(lab, app)["spec"]["replicas"] == 1
    assert [entry.actor.name for entry in office.audit(events=("freeze", "unfreeze"))] == [*["lead"] * 2, *["boss"] * 2]


def test_break_glass_is_off_until_configured_needs_a_reason_and_tells_the_approvers(office, lab, namespace):
    create(lab, namespace, deployment())
    office.ask("scale app to 1")
    assert "not enabled" in office.text("dev", "break-glass: nobody is awake")
    office.say("dev", "cancel")
    office.configure(break_glass={"people": "dev"}, rules=[{"verbs": "delete", "deny": True}, LEADS])
    office.say("lead", "freeze")
    assert "does not allow" in office.text("dev", "kubectl delete deploy app")
    id = office.ask("scale app to 2")
    assert "only `break-glass" in office.card(id).as_text()
    assert "needs a reason" in office.text("dev", "break glass")
    assert "may not break" in office.text("ops", "break-glass: nobody is awake")
    assert office.writes() == []

    office.say("dev", "break the glass, nobody is awake")
    assert len(office.writes()) == 1
    for told in (office.inbox("lead")[-1], office.inbox("boss")[-1], office.card(id)):
        assert "nobody is awake" in told.as_text()
    assert [entry.text for entry in office.audit(events=("break-glass",))] == ["nobody is awake"]
    assert "break-glass by dev" in office.text("ops", "what did you change today?")


def test_entries_that_map_to_one_kubernetes_user_are_one_person(office, lab, namespace):
    create(lab, namespace, deployment())
    people = {"sam": {"terminal": "sam", "user": "slack:UNEW", "groups": ADMINS}, "dev": person("dev")}
    sre = {"sre": {"slack": "S1", "groups": ADMINS}}
    office.configure(people=people, groups=sre, rules=[{"approvers": ["sam", "sre"]}])
    publish_members(office.runtime.store, "S1", ["UNEW"])

    from_the_terminal = office.bot.ask("scale app to 1", user="sam", namespace=namespace).plans[0].id
    assert "one Kubernetes user" in office.click("new", from_the_terminal)
    assert "your own request" in office.bot.approve(office.ask("scale app to 1", "new"), user="sam").reply.as_text()

    office.configure(people=people, groups=sre, rules=[{"approvers": ["sam", "sre"], "approvals": 2}])
    id = office.ask("scale app to 2")
    office.click("new", id)
    assert "approved this already" in office.bot.approve(id, user="sam").reply.as_text()
    assert office.writes() == []


def test_the_reason_for_a_high_risk_is_what_the_change_does(office, lab, namespace):
    create(lab, namespace, deployment())
    privileged = {"containers": [{"name": "main", "securityContext": {"privileged": True}}]}
    for spec, why in (({"serviceAccountName": "default"}, "changes a service account"), (privileged, "gives pods")):
        id = office.ask(f"kubectl patch deploy app -p '{json.dumps({'spec': {'template': {'spec': spec}}})}'")
        assert f"High risk ({why}" in office.card(id).as_text()
    for text in ("kubectl create configmap flags --from-literal=privileged=no", "kubectl label deploy app hostPath=no"):
        assert "Medium risk" in office.card(office.ask(text)).as_text()
