"""An undo restores what its plan changed, and nothing else."""

import copy
import json

from hypothesis import given
from hypothesis import strategies as st

from approvals.changes import changes, normalise
from approvals.plan import Step
from approvals.steps.shared.restoring import restore
from cluster.operations import Patch
from core.ref import Ref
from tests.samples import config_map, create, deployment, live


def env(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def test_undo_keeps_what_others_changed_since_and_goes_back_through_the_thread(office, lab, namespace):
    app = create(lab, namespace, deployment(env=env(A="1", B="2", API_TOKEN="planted-value")))
    probe = {"livenessProbe": {"exec": {"command": ["true"]}}}
    main = {
        "name": "main",
        "image": "lab.local/app:2",
        "env": [{"name": "A", "$patch": "delete"}, *env(C="3")],
        **probe,
    }
    before = live(lab, app)["spec"]["template"]["spec"]["containers"][0]
    edit = office.run(
        f"kubectl patch deploy app -p '{json.dumps({'spec': {'template': {'spec': {'containers': [main]}}}})}'"
    )
    office.run("scale app to 1")
    lab.kubectl("set", "env", "deploy/app", "THEIRS=kept", "-n", namespace)

    office.run("undo")
    assert live(lab, app)["spec"]["replicas"] == 0
    assert office.writes()[-1]["objectRef"]["subresource"] == "scale"
    undo = office.ask("please undo that")
    assert f"asks to undo {edit}" in office.card(undo).as_text()
    assert f"{undo} undoes {edit} already" in office.click("dev", edit, "undo")
    office.click("lead", undo)
    assert live(lab, app)["spec"]["template"]["spec"]["containers"][0] == before | {
        "env": before["env"] + env(THEIRS="kept")
    }
    assert "nothing to undo" in office.click("dev", edit, "undo")


def test_undo_brings_back_what_was_deleted_and_removes_what_was_created(office, lab, namespace):
    app, settings = create(lab, namespace, deployment()), create(lab, namespace, config_map(mode="old"))
    lab.kubectl("expose", "deploy/app", "--port=80", "-n", namespace)
    before = [normalise(live(lab, target)) for target in (app, settings)]
    office.run("kubectl delete deploy/app cm/settings svc/app")
    office.run("undo")
    assert [normalise(live(lab, target)) for target in (app, settings)] == before
    assert lab.kubectl("get", "svc", "-n", namespace, "-o", "name").split() == ["service/app"]

    office.run("kubectl create configmap extra --from-literal=a=b")
    office.run("undo")
    assert "extra" not in lab.kubectl("get", "cm", "-n", namespace)


def test_undo_is_refused_where_the_field_moved_on_or_a_hidden_value_was_lost(office, lab, namespace):
    create(lab, namespace, deployment(env=env(API_TOKEN="planted-value")))
    office.run("kubectl set image deploy/app main=lab.local/app:2")
    lab.kubectl("set", "image", "deploy/app", "main=lab.local/app:3", "-n", namespace)
    assert "image of Deployment" in office.text("dev", "undo")
    id = office.ask("kubectl set env deploy/app API_TOKEN=another-value")
    assert "No undo: it overwrites a hidden value" in office.card(id).as_text()
    office.click("lead", id)
    assert "Undo" not in [button.label for button in office.card(id).buttons]
    assert "overwrites a hidden value" in office.text("dev", "undo")

    office.run("kubectl create configmap extra")
    lab.kubectl("delete", "cm", "extra", "-n", namespace)
    lab.kubectl("create", "cm", "extra", "-n", namespace)
    assert "so I leave it" in office.text("dev", "undo")


def _shapes(inner):
    keyed = st.dictionaries(st.sampled_from(["a", "b/c", "d~"]), inner, max_size=3)
    named = st.lists(st.tuples(st.sampled_from("xyz"), inner), max_size=3, unique_by=lambda pair: pair[0])
    return keyed | named.map(lambda pairs: [{"name": name, "value": value} for name, value in pairs])


SPECS = _shapes(st.recursive(st.sampled_from([0, 2, "s", [1, 2]]), _shapes, max_leaves=6))


def patched(document, steps):
    document = copy.deepcopy(document)
    for step in steps:
        *parents, last = (key.replace("~1", "/").replace("~0", "~") for key in step["path"].split("/")[1:])
        holder = document
        for key in parents:
            holder = holder[int(key) if isinstance(holder, list) else key]
        last = int(last) if isinstance(holder, list) else last
        if step["op"] == "test":
            assert holder[last] == step["value"]
        elif step["op"] == "remove":
            del holder[last]
        elif step["op"] == "add" and isinstance(holder, list):
            holder.insert(last, step["value"])
        else:
            holder[last] = step["value"]
    return document


@given(SPECS, SPECS)
def test_the_reverse_patch_of_any_edit_restores_the_object(old, new):
    target = Ref(api_version="v1", kind="Thing", name="t")
    before, after = {"spec": old}, {"spec": new}
    step = Step(operation=Patch(target=target, body={}), changes=tuple(changes(before, after)))
    now = after | {"theirs": 1}
    assert patched(now, restore(step, before, after, now, (), "")) == before | {"theirs": 1}
