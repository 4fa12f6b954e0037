"""What a person is shown of pods, custom resources and ConfigMaps, and what an apply leaves in a Secret."""

import base64
import json

import pytest
import yaml

from cluster.operations import Exec
from tests.samples import config_map, create, deployment, live, pod, target, wait_until_ready

VALUE = "Zq7xPlanted9"
ENCODED = base64.b64encode(VALUE.encode()).decode()
RECORD = "kubectl.kubernetes.io/last-applied-configuration"


def secret(name="db", field="stringData", **values):
    if field == "data":
        values = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, field: values}


def shown(answer):
    return answer.reply.as_text() + json.dumps(answer.as_json(), default=str)


def applied(bot, namespace, obj, flags=""):
    """Returns the answer that proposed it."""
    proposal = bot.ask(f"kubectl apply {flags} -f -\n```\n{yaml.safe_dump(obj)}```", namespace=namespace)
    assert bot.approve(proposal).plans[0].state == "done"
    return proposal


@pytest.fixture
def limit_to(lab, namespace, bot):
    def limit(resources):
        lab.kubectl("create", "role", "look", "--verb=get,list,create", f"--resource={resources}", "-n", namespace)
        lab.kubectl("create", "rolebinding", "look", "--role=look", f"--user={namespace}", "-n", namespace)
        bot.configure(
            clusters={"lab": {"kubeconfig": str(lab.kubeconfig)}},
            people={"dev": {"terminal": "dev", "user": namespace}},
        )

    return limit


@pytest.mark.node
def test_a_pods_secret_variables_are_hidden_from_someone_who_may_not_read_them(
    lab, namespace, bot, limit_to, writer_for, tmp_path
):
    create(lab, namespace, secret(DSN=VALUE, NOTE=f"first\nand {VALUE}"))
    create(lab, namespace, config_map(MODE="fast"))
    variables = [
        {"name": "SOURCE", "valueFrom": {"secretKeyRef": {"name": "db", "key": "DSN"}}},
        {"name": "LINK", "value": "to-$(SOURCE)"},
    ]
    sources = [{"secretRef": {"name": "db"}}, {"configMapRef": {"name": "settings"}}]
    script = "env; export; echo starting dsn=$DSN link=$LINK port=80; echo last; sleep 999"
    app = pod(command=script, env=variables, envFrom=sources)
    ending = {"name": "first", "command": ["sh", "-c", "echo gave up on source=$SOURCE > /dev/termination-log"]}
    app["spec"]["initContainers"] = [app["spec"]["containers"][0] | ending]
    wait_until_ready(lab, create(lab, namespace, app))
    lab.wait_for(lambda: "last" in lab.kubectl("logs", "app", "-n", namespace).split())
    about = {"kind": "Pod", "name": "app", "namespace": namespace}
    probe = {"reason": "Unhealthy", "message": f"Liveness probe failed: no answer from source={VALUE}\n"}
    event = {"apiVersion": "v1", "kind": "Event", "metadata": {"name": "probe"}, "involvedObject": about, **probe}
    (tmp_path / "event.json").write_text(json.dumps(event))
    lab.kubectl("create", "-n", namespace, "-f", str(tmp_path / "event.json"))
    operation = Exec(target=target(app, namespace), container="main", command=("env",))

    def run():
        writer = writer_for()
        return writer.run(operation, writer.current(operation.target))

    assert run().checked
    limit_to("pods,pods/log,pods/exec,configmaps,events")
    result = run()
    assert not result.checked
    assert VALUE not in result.output
    assert "MODE=fast" in result.output
    lines = lab.kubectl("logs", "app", "-n", namespace).splitlines()
    inside = lines[::-1].index(f"and {VALUE}'") + 1  # it starts below the variable's name
    for message, kept in {
        f"kubectl logs app --tail={inside}": "port=80",
        "kubectl logs app": "MODE=fast",
        "kubectl get pod app -o yaml": "gave up on source=hidden:",
        "kubectl get pods -o jsonpath={..message}": "gave up on source=hidden:",
        "kubectl get events": "no answer from source=hidden:",
        "kubectl events": "no answer from source=hidden:",
        "kubectl describe pod app": "gave up on source=hidden:",
    }.items():
        text = shown(bot.ask(message, namespace=namespace))
        assert kept in text, message
        assert VALUE not in text, message


@pytest.fixture
def bundles(lab, namespace):
    """The name of a custom kind whose columns show credentials."""
    paths = {
        "Login": ".spec.password",
        "Code": ".spec.dbPass",
        "Inner": ".spec.resources[0].data.a",
        "Whole": ".spec.resources[0].data",
        "Owner": ".spec.user",
    }
    columns = [{"name": name, "type": "string", "jsonPath": path} for name, path in paths.items()]
    columns[0]["description"] = "It hides the path."
    spec = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    spec["properties"] = {"dbPass": {"type": "string", "maxLength": 4, "pattern": "^x"}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema, "additionalPrinterColumns": columns}
    group, names = f"{namespace}.example.com", {"plural": "bundles", "kind": "Bundle"}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"bundles.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [version]},
    }
    lab.apply(json.dumps(definition))
    lab.kubectl("wait", "--for=condition=Established", f"crd/bundles.{group}")
    yield f"bundles.{group}"
    lab.kubectl("delete", "crd", f"bundles.{group}", "--wait=false")


def test_a_custom_resources_credentials_are_hidden_in_every_view(lab, namespace, bot, bundles, limit_to):
    spec = {
        "password": "swordfish",
        "user": "swordfish2",
        "dbPass": "xQ7",
        "resources": [secret(field="data", a=VALUE)],
    }
    kind = {"apiVersion": f"{namespace}.example.com/v1", "kind": "Bundle"}
    create(lab, namespace, kind | {"metadata": {"name": "one"}, "spec": spec})
    refused = bot.ask(
        f"""kubectl patch {bundles} one --type merge -p '{{"spec":{{"dbPass":"zQ8"}}}}'""", namespace=namespace
    )
    assert "should match" in refused.reply.as_text()
    assert "zQ8" not in refused.reply.as_text()
    limit_to(bundles)
    for view in ("get §", "get § one", "get § -o yaml", "describe § one", "get § -o custom-columns=A:.spec",
                 "get § one -o jsonpath={.spec}", "get § --show-labels --sort-by=.spec.user"):  # fmt: skip
        text = shown(bot.ask("kubectl " + view.replace("§", bundles), namespace=namespace))
        assert "swordfish2" in text, text
        assert not any(each in text.replace("swordfish2", "") for each in ("swordfish", "xQ7", VALUE, ENCODED)), text


def test_an_edit_beside_a_hidden_value_reads_well_and_no_marker_is_written(lab, namespace, bot):
    file = f"# the cache\nmaxmemory 1gb\nrequirepass {VALUE}\nappendonly yes\n"
    settings = create(lab, namespace, config_map(file=file, mode="slow"))
    edit = bot.ask("""kubectl patch cm settings -p '{"data":{"mode":"fast"}}'""", namespace=namespace)
    bot.approve(edit)
    assert bot.approve(bot.ask(f"undo {edit.plans[0].id}", namespace=namespace)).plans[0].state == "done"
    assert live(lab, settings)["data"] == {"file": file, "mode": "slow"}

    larger = applied(bot, namespace, config_map(file=file.replace("1gb", "2gb"), mode="slow"))
    after = bot.plan(larger.plans[0].id).plan.steps[0].after["data"]["file"]
    assert after.startswith("# the cache\nmaxmemory 2gb\nrequirepass hidden:")
    assert VALUE not in shown(edit) + shown(larger)
    assert not bot.ask(f"undo {larger.plans[0].id}", namespace=namespace).plans
    pasted = bot.ask(f"```\n{yaml.safe_dump(config_map(file=after))}```", namespace=namespace)
    assert "only stands for a hidden value" in pasted.reply.as_text()
    assert live(lab, settings)["data"]["file"] == file.replace("1gb", "2gb")


def test_a_rollback_restores_a_file_that_holds_a_credential(lab, namespace, bot):
    for word in (VALUE, "another"):
        app = create(lab, namespace, deployment(env=[{"name": "CONFIG", "value": f"a: 1\npassword: |\n  {word}\n"}]))
        lab.kubectl("rollout", "status", "deploy/app", "-n", namespace)
    proposal = bot.ask("kubectl rollout undo deploy/app", namespace=namespace)
    assert VALUE not in shown(proposal) + shown(bot.approve(proposal))
    variables = live(lab, app)["spec"]["template"]["spec"]["containers"][0]["env"]
    assert variables[0]["value"] == f"a: 1\npassword: |\n  {VALUE}\n"


@pytest.mark.parametrize(
    ("first_by", "first", "then", "flags"),
    [
        ("kubectl", "data", "data", ""),
        ("kubectl", "stringData", "stringData", ""),
        ("kubectl", "data", "stringData", "--server-side"),
        ("kubehand", "stringData", "stringData", ""),
        ("kubehand", "data", "stringData", ""),
    ],
)
def test_a_key_that_is_left_out_of_a_secret_is_revoked(lab, namespace, bot, first_by, first, then, flags):
    original = secret(field=first, stays="first-value", revoked=VALUE)
    create(lab, namespace, original) if first_by == "kubectl" else applied(bot, namespace, original)
    lab.kubectl("patch", "secret", "db", "-n", namespace, "-p", '{"stringData":{"foreign":"theirs"}}')

    proposal = applied(bot, namespace, secret(field=then, stays="second-value"), flags)
    found = live(lab, target(original, namespace))
    assert found["data"] == secret(field="data", stays="second-value", foreign="theirs")["data"]
    assert "data.revoked" in proposal.reply.as_text()
    assert "keeps foreign" in proposal.reply.as_text()
    assert json.loads(found["metadata"]["annotations"][RECORD])[then] == {"stays": "***"}
    assert not any(each in shown(proposal) for each in (VALUE, ENCODED, "first-value", "second-value"))

    create(lab, namespace, secret(field=then, stays="third-value"))
    assert (
        live(lab, target(original, namespace))["data"]
        == secret(field="data", stays="third-value", foreign="theirs")["data"]
    )


def test_a_rotated_value_leaves_the_record_and_the_same_value_changes_nothing(lab, namespace, bot):
    db = create(lab, namespace, secret(key=VALUE))
    assert not bot.ask(f"```\n{yaml.safe_dump(secret(key=VALUE))}```", namespace=namespace).plans
    applied(bot, namespace, secret(key="rotated-value"))
    assert VALUE not in str(live(lab, db))


def test_a_key_is_removed_from_a_config_map_whose_record_holds_a_credential(lab, namespace, bot):
    settings = create(lab, namespace, config_map(key=f"-----BEGIN PRIVATE KEY-----\n{VALUE}", mode="fast"))
    assert VALUE not in shown(applied(bot, namespace, config_map(mode="fast")))
    assert live(lab, settings)["data"] == {"mode": "fast"}
