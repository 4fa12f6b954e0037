"""A change has the same steps and warnings, and gives the same reason, however it was asked for."""

import json

import pytest

from core.tool_call import call
from lab.models import ModelServer
from lab.models import call as model_call
from tests.approvals.office import NAMES, person
from tests.samples import create, deployment

pytestmark = pytest.mark.node

HUNGRY = "set -e; dd if=/dev/zero of=/dev/null bs=60M count=1; sleep 600"


def stateful_set(**container):
    return deployment("db", 1, **container) | {"kind": "StatefulSet"}


def until_pods_show(lab, namespace, *texts):
    def shown():
        pods = json.dumps(json.loads(lab.kubectl("get", "pods", "-n", namespace, "-o", "json")))
        return any(text in pods for text in texts)

    lab.wait_for(shown, 120, what=str(texts), pause=1)


def roll_out(lab, namespace, workload):
    target = create(lab, namespace, workload)
    lab.kubectl("rollout", "status", f"{target.kind}/{target.name}", "-n", namespace)


def break_db(lab, namespace):
    roll_out(lab, namespace, stateful_set())
    create(lab, namespace, stateful_set(image="lab.local/app:nope"))
    until_pods_show(lab, namespace, "ErrImage", "ImagePullBackOff")


def substance(plan):
    return [(step.operation.type, step.operation.target.name, step.changes) for step in plan.steps], plan.warnings


def test_every_way_of_rolling_back_a_stuck_stateful_set_deletes_its_pod_and_says_why(bot, lab, namespace):
    break_db(lab, namespace)

    def after_diagnosis(thread, request=None):
        where = {"thread": thread, "namespace": namespace}
        buttons = bot.ask("what's wrong with db?", **where).reply.buttons
        return bot.ask(request or buttons[0].action, **where).plans[0].plan

    requests = (None, "fix it", "fix db", "roll back db", "kubectl rollout undo sts/db")
    plans = [after_diagnosis(f"t{index}", each) for index, each in enumerate(requests)]
    with ModelServer() as model:
        bot.set(**model.settings())
        model.script(model_call("rollout", action="undo", kind="sts", names=["db"], namespace=namespace), "There.")
        plans.append(after_diagnosis("model", "sort out the thing we talked about"))
    assert [step.operation.target.name for step in plans[0].steps] == ["db", "db-0"]
    for plan in plans:
        assert substance(plan) == substance(plans[0])
        card = bot.ask(f"show {plan.id}").reply.as_text()
        assert f"Roll back StatefulSet {namespace}/db, deleting 1 stuck pod" in card
        assert "I added the deletion of db-0" in card
        assert "changed the image" in card.partition("Diagnosis at")[2]
        assert '"The ' not in card

    typed = bot.ask("kubectl set image sts/db main=lab.local/app:2", namespace=namespace, thread="fresh")
    assert (len(typed.plans[0].plan.steps), typed.plans[0].plan.diagnosis) == (2, None)
    assert bot.approve(typed, thread="fresh").plans[0].state == "done"
    lab.kubectl("rollout", "status", "sts/db", "-n", namespace)
    assert len(bot.ask("kubectl rollout restart sts/db", namespace=namespace).plans[0].plan.steps) == 1


def test_a_stuck_pod_that_may_not_be_deleted_is_a_warning_and_the_reason_needs_the_logs(office, lab, namespace):
    break_db(lab, namespace)
    lab.kubectl("-n", namespace, "create", "role", "look", "--verb=get", "--resource=sts,controllerrevisions,pods")
    lab.kubectl("-n", namespace, "create", "rolebinding", "look", "--role=look", "--user=lead")
    people = {name: person(name) for name in NAMES} | {"lead": person("lead", ())}
    office.configure(people=people, rules=[{"verbs": ["delete"], "deny": True}, {"approvers": ["lead", "boss"]}])
    office.say("dev", "what's wrong with db?")
    id = office.ask("kubectl rollout undo sts/db")
    assert len(office.plan(id).plan.steps) == 1
    assert "will not take effect until db-0 is deleted" in office.card(id).as_text()
    shown = {name: office.bot.ask(f"show {id}", user=name).reply.as_text() for name in ("lead", "boss")}
    assert "changed the image" in office.card(id).as_text()
    assert "changed the image" in shown["boss"]
    assert "changed the image" not in shown["lead"]
    assert "withheld, since it may quote" in shown["lead"]


def test_a_rollback_to_another_broken_revision_names_the_one_that_works(bot, lab, namespace):
    roll_out(lab, namespace, deployment("web", 1))
    for tag in ("nope", "worse"):
        create(lab, namespace, deployment("web", 1, image=f"lab.local/app:{tag}"))
        until_pods_show(lab, namespace, f"app:{tag}")
    for request in ("kubectl rollout undo deploy/web", "roll back web"):
        [warning] = bot.ask(request, namespace=namespace).plans[0].plan.warnings
        assert "runs revision 2; revision 1 still has ready pods" in warning.text
    offered = bot.ask(warning.offer.calls).plans[0].plan
    assert (offered.steps[0].revisions, offered.warnings) == ((3, 1), ())


def test_letting_the_only_pod_go_first_warns_of_the_outage(bot, lab, namespace):
    target = create(lab, namespace, deployment("web", 1))
    body = {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}}
    for request in (f"kubectl patch deploy web -p '{json.dumps(body)}'", (call("patch", target, patch=body),)):
        [warning] = bot.ask(request, namespace=namespace).plans[0].plan.warnings
        assert "means an outage" in warning.text


def test_running_out_of_memory_is_never_fixed_with_a_lower_limit(bot, lab, namespace):
    for limit in ("24Mi", "32Mi"):
        workload = deployment("web", 1, HUNGRY, resources={"limits": {"memory": limit}})
        workload["spec"]["strategy"] = {"type": "Recreate"}
        create(lab, namespace, workload)
        until_pods_show(lab, namespace, limit)
    until_pods_show(lab, namespace, '"lastState": {"terminated"')
    labels = [button.label for button in bot.ask("what's wrong with web?", namespace=namespace).reply.buttons]
    assert (labels[0], "Propose rollback" in labels) == ("Raise limit to 64Mi", False)
    [change] = bot.ask("fix it", namespace=namespace).plans[0].plan.steps[0].changes
    assert change.after == "64Mi"
    [warning] = bot.ask("roll back web", namespace=namespace).plans[0].plan.warnings
    assert "at a limit of 32Mi, and 24Mi is lower still" in warning.text


def test_a_pod_that_fits_nowhere_is_not_fixed_by_asking_for_still_more(bot, lab, namespace):
    for cpu in ("900", "800"):
        workload = deployment("web", 1, resources={"requests": {"cpu": cpu}})
        workload["spec"]["strategy"] = {"type": "Recreate"}
        create(lab, namespace, workload)
        until_pods_show(lab, namespace, f'"{cpu}"')
    until_pods_show(lab, namespace, "Insufficient cpu")
    reply = bot.ask("what's wrong with web?", namespace=namespace).reply
    assert "more than any node has" in reply.as_text()
    assert "Propose rollback" not in [button.label for button in reply.buttons]


def test_a_change_to_a_paused_rollout_offers_to_resume_it(bot, lab, namespace):
    target = create(lab, namespace, deployment("web", 1))
    lab.kubectl("rollout", "pause", "deploy/web", "-n", namespace)
    pressed = (call("set_containers", target, images={"main": "lab.local/app:2"}),)
    for request in ("kubectl set image deploy/web main=lab.local/app:2", "set web's image to lab.local/app:2", pressed):
        [warning] = bot.ask(request, namespace=namespace).plans[0].plan.warnings
        assert (warning.offer.label, warning.offer.afterwards) == ("Resume web", True)
