import base64
import secrets

from tests.asking import approve, ask


def test_choosing_a_cluster_runs_the_message_as_it_was_typed(bot, lab, namespace):
    value, thread = f"Zq{secrets.token_hex(6)}", secrets.token_hex(4)
    lab.kubectl("create", "rolebinding", "dev", "-n", namespace, "--clusterrole=admin", "--user=dev")
    bot.configure(
        clusters={name: {"kubeconfig": str(lab.bot_kubeconfig), "context": "lab"} for name in ("east", "west")},
        people={"dev": {"terminal": "dev", "user": "dev"}},
        rules=[{"approvers": ["dev"], "self_approval": True}],
    )
    command = f"kubectl create secret generic db -n {namespace} --from-literal=password={value}"
    question = ask(bot, command, "question", thread=thread)
    assert [*question.buttons] == ["east", "west"]
    assert value not in repr(question)
    proposed = ask(bot, question.buttons["west"], "proposed", thread=thread)
    assert proposed.plans[0]["cluster"] == "west"
    approve(bot, proposed, thread=thread)
    stored = lab.kubectl("get", "secret", "db", "-n", namespace, "-o=jsonpath={.data.password}")
    assert base64.b64decode(stored).decode() == value
