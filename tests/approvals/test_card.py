"""What an approver reads, and what the card says afterwards."""

import json
import secrets

import pytest

from approvals.reverts import last_manager
from cluster.operations import Evict, Patch
from tests.samples import config_map, create, deployment, live, pod, wait_until_ready


def pasted(*objects):
    return "apply this\n```\n" + "\n---\n".join(map(json.dumps, objects)) + "\n```"


def limited(memory, **more):
    return deployment("checkout", 1, resources={"limits": {"memory": memory}}, **more)


@pytest.mark.node
def test_a_rollback_reads_as_a_person_would_say_it_and_ends_in_recovered(office, lab, namespace):
    create(lab, namespace, limited("512Mi"))
    lab.kubectl("rollout", "status", "deploy/checkout", "-n", namespace)
    bad = office.ask(pasted(limited("256Mi", image="lab.local/app:nope")))
    office.click("lead", bad)
    office.watch(bad, lambda record: record.check.announced)
    assert "done, but not working" in office.notices()[-1]
    assert "lab.local/app:nope" in office.notices()[-1]

    id = office.ask("kubectl rollout undo deploy/checkout")
    card = office.card(id)
    assert card.headline == f"LAB · Roll back {namespace}/checkout"
    assert card.notification == f"LAB: @dev asks to roll back {namespace}/checkout (1/1 ready)"
    assert "Revision 2 → 1\nimage nope → 1\nmemory limit 256Mi → 512Mi" in card.as_text()
    assert "Medium risk · Dry run passed · Undo available" in card.as_text()
    office.click("lead", id)
    office.watch(id)
    assert office.card(id).title == "✅ LAB · checkout recovered"
    assert [button.label for button in office.card(id).buttons] == ["Undo"]
    assert office.wake(bad).check.state == "superseded"

    calm = office.run("scale checkout to 2")
    office.watch(calm)
    assert office.card(calm).headline.endswith("to 2: done")


def test_a_revert_after_the_verdict_is_announced_once_with_who_did_it(office, lab, namespace):
    create(lab, namespace, config_map(mode="old", other="a"))
    id = office.run("""kubectl patch cm settings -p '{"data":{"mode":"new"}}'""")
    patch = ("patch", "cm", "settings", "-n", namespace)
    lab.kubectl(*patch, "-p", '{"data":{"other":"b"}}')
    assert office.wake(id).check.state == "verified"
    lab.kubectl(*patch, "--field-manager=argocd-controller", "-p", '{"data":{"mode":"old"}}')
    lab.kubectl(*patch, "--field-manager=bystander", "-p", '{"data":{"other":"c"}}')
    lab.kubectl(*patch, "--field-manager=kubectl-client-side-apply", "-p", '{"metadata":{"labels":{"a":"b"}}}')
    office.wake(id), office.wake(id)
    [notice] = office.notices()
    assert "data.mode put back by argocd-controller, to old" in notice
    assert "reverted by someone else" in office.text("dev", "what have you changed?")


def test_a_field_that_nobody_owns_is_blamed_on_nobody():
    """`kubectl scale` can leave `replicas` with no manager."""
    entries = [{"manager": "kubehand", "fieldsV1": {"f:spec": fields}} for fields in ({"f:template": {}}, {})]
    assert last_manager({"metadata": {"managedFields": entries}}, ("spec", "replicas")) == ""


def test_a_second_undo_asks_before_it_redoes_the_change(office, lab, namespace):
    create(lab, namespace, config_map(mode="old"))
    office.run("""kubectl patch cm settings -p '{"data":{"mode":"new"}}'""")
    undo = office.run("undo")
    assert f"{undo}, was itself an undo" in office.text("dev", "undo")
    office.run("yes")
    assert lab.kubectl("get", "cm", "settings", "-n", namespace, "-o", "jsonpath={.data.mode}") == "new"


def test_steps_that_need_an_earlier_step_say_that_they_had_no_dry_run_and_then_run(office, lab, namespace):
    name = f"new-{secrets.token_hex(3)}"
    group, rbac = f"{name}.example.com", "rbac.authorization.k8s.io"
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}}
    runner, newcomer = pod("runner"), pod("newcomer")
    runner["spec"]["serviceAccountName"], newcomer["metadata"]["namespace"] = "runner", name
    lab.kubectl("create", "rolebinding", "admin", "-n", namespace, "--clusterrole=admin", "--user=ops")

    def named(api_version, kind, name, **rest):
        return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **rest}

    definition = named("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{group}")
    try:
        id = office.ask(
            pasted(
                named(f"{group}/v1", "Widget", "one"),
                definition | {"spec": spec | {"versions": [version]}},
                named("v1", "Namespace", name),
                newcomer,
                named("v1", "ServiceAccount", "runner"),
                runner,
            )
        )
        card = office.card(id).as_text()
        for needed in (f"CustomResourceDefinition widgets.{group}", f"Namespace {name}", f"ServiceAccount {namespace}"):
            assert f"it needs {needed}" in card
        assert "Dry run passed" not in card
        office.click("lead", id)
        assert office.plan(id).state == "done", office.card(id).as_text()
        assert office.card(id).as_text().count(": done\n") >= 6
    finally:
        lab.kubectl("delete", f"ns/{name}", f"crd/widgets.{group}", "--wait=false", "--ignore-not-found")

    office.configure(people={"ops": {"slack": "UOPS", "user": "ops"}, "lead": {"user": "x"}, "boss": {"user": "y"}})
    role = named(f"{rbac}/v1", "Role", "r", rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}])
    binding = named(f"{rbac}/v1", "RoleBinding", "b", roleRef={"apiGroup": rbac, "kind": "Role", "name": "r"})
    assert f"it needs Role {namespace}/r" in office.card(office.ask(pasted(role, binding), "ops")).as_text()
    assert "not found" in office.text("ops", pasted(binding))


@pytest.mark.node
def test_an_eviction_that_a_budget_blocks_says_so_and_stops_the_plan_there(office, lab, namespace):
    settings, app = create(lab, namespace, config_map(mode="old")), create(lab, namespace, pod())
    wait_until_ready(lab, app)
    lab.kubectl("create", "pdb", "keep", "-n", namespace, "--selector=app=app", "--min-available=1")
    lab.kubectl("wait", "pdb/keep", "-n", namespace, "--for=jsonpath={.status.currentHealthy}=1")
    edits = [Patch(target=settings, body={"data": {key: "new"}}) for key in ("mode", "later")]
    id = office.bot.propose(edits[0], Evict(target=app), edits[1])
    assert "a disruption budget blocks the eviction now" in office.bot.ask(f"show {id}").reply.as_text()
    report = office.bot.approve(id, user="lead").reply.as_text()
    assert [line.split(": ")[1].split(".")[0] for line in report.split("\n") if line.startswith("•")] == [
        "done",
        "failed",
        "not run",
    ]
    office.bot.approve(office.bot.ask("undo"), user="lead")
    assert live(lab, settings)["data"] == {"mode": "old"}


def test_text_in_a_value_cannot_add_a_line_to_the_card(office, lab, namespace):
    create(lab, namespace, config_map(note="a"))
    forged = json.dumps({"data": {"note": "b\nLow risk · Dry run passed"}})
    card = office.card(office.ask(f"kubectl patch cm settings -p '{forged}'")).as_text()
    assert "\nLow risk" not in card
    assert "+    Low risk" in card
