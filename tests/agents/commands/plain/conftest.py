"""A small shop on the lab, and a way to see what a message was taken to mean."""

import json
import re
import secrets

import pytest

from agents import commands
from agents.thread import note_turn
from agents.turn import Turn
from core.errors import KubehandError
from core.reply import explain
from tests.harness import open_bot
from tool_store.tool import ToolCall

DEPLOYMENTS = {"checkout": 2, "cart": 1, "payments": 0, "worker": 2, "shop-api": 0, "web": 0}


def deployment(name, replicas, *sidecars):
    app = {
        "name": "app",
        "image": "lab.local/app:1",
        "env": [{"name": "LOG_LEVEL", "value": "info"}],
        "resources": {"limits": {"memory": "64Mi"}},
    }
    containers = [app, *({"name": each, "image": "busybox:1.36"} for each in sidecars)]
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": containers}}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


class Shop:
    """`shop`, `outlet` and `node-2` in a message stand for this run's own names, and are put back in what it says."""

    def __init__(self, lab, bot):
        self.lab, self.bot, self.calls, self.user = lab, bot, [], f"u{secrets.token_hex(4)}"
        self.real = {"shop": f"n{secrets.token_hex(4)}", "outlet": f"n{secrets.token_hex(4)}"}
        self.real["node-2"] = lab.add_simulated_nodes(1)[0]

    def build(self):
        lab, shop, outlet = self.lab, self.real["shop"], self.real["outlet"]
        for namespace in (shop, outlet):
            lab.create_namespace(namespace)
        database = deployment("db", 0) | {"kind": "StatefulSet"}
        objects = [*(deployment(*each) for each in DEPLOYMENTS.items()), deployment("gateway", 0, "proxy"), database]
        lab.apply("\n---\n".join(map(json.dumps, objects)), shop)
        lab.apply(json.dumps(deployment("web", 0)), outlet)
        for line in (
            "create service clusterip checkout --tcp=80",
            "create cronjob backup --image=busybox --schedule=@yearly",
            "create configmap flags --from-literal=beta=on",
            "create serviceaccount ci",
            "autoscale deployment worker --min=2 --max=4",
            "run debug --image=busybox",
            "set image deploy/checkout deploy/payments app=lab.local/app:2",
        ):
            lab.kubectl("-n", shop, *line.split())
        lab.kubectl("create", "clusterrolebinding", self.user, "--clusterrole=cluster-admin", f"--user={self.user}")
        lab.kubectl("-n", shop, "rollout", "status", "deploy/checkout")
        self.real["cart-7d9f8-x2k4q"] = lab.kubectl("-n", shop, "get", "po", "-lapp=cart", "-oname").strip()[4:]
        self.configure()

    def configure(self, clusters=("lab",), user=None, **channel):
        scope = {"namespaces": [self.real["shop"], self.real["outlet"]], "cluster_kinds": ["*"]}
        self.bot.configure(
            clusters={name: {"kubeconfig": str(self.lab.bot_kubeconfig), "context": "lab"} for name in clusters},
            people={
                "dev": {"user": user or self.user, "terminal": "dev"},
                "lead": {"user": "lead", "terminal": "lead"},
            },
            channels=[{"match": "@terminal", **scope, **channel}],
            rules=[{"approvers": ["lead"]}],
        )

    def remove(self):
        self.lab.kubectl("delete", "node", self.real["node-2"])
        self.lab.kubectl("delete", "clusterrolebinding", self.user)
        self.lab.kubectl("delete", "namespace", self.real["shop"], self.real["outlet"], "--wait=false")

    def localised(self, text):
        for name, real in self.real.items():
            text = re.sub(rf"(?i)(?<![\w-]){name}(?![\w-])", real, text)
        return text

    def neutral(self, text):
        for name, real in self.real.items():
            text = text.replace(real, name)
        return text

    def turn(self, text, thread=None, addressed=True):
        """`None` if it would go to a model."""
        context = self.bot.context(self.localised(text), thread=thread or secrets.token_hex(4))
        if not addressed:
            object.__setattr__(context, "request", context.request.model_copy(update={"addressed": False}))
        self.calls.clear()
        try:
            turn = commands.understand(context)
        except KubehandError as error:
            turn = Turn(explain(error))
        note_turn(context.runtime, context.request, turn or Turn())
        return turn

    def meaning(self, text, thread=None, addressed=True):
        """One line: `plan`, or the reply's status; the tool calls; the plan's targets, or the reply."""
        turn = self.turn(text, thread, addressed)
        if turn is None:
            return "not understood"
        if turn.plan:
            targets = ", ".join(str(step.operation.target) for step in turn.plan.steps)
            return self.neutral(f"plan {' '.join(self.calls)} -> {turn.plan.cluster}: {targets}")
        buttons = " ".join(f"[{button.label}]" for button in turn.reply.buttons)
        return self.neutral(
            f"{turn.reply.status} {' '.join(self.calls)} -> {' '.join(turn.reply.as_text().split())} {buttons}"
        )


@pytest.fixture(scope="session")
def built_shop(lab, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, open_bot(lab, tmp_path_factory.mktemp("plain"), patch) as bot:
        shop = Shop(lab, bot)
        patch.undo()
        try:
            shop.build()
            yield shop
        finally:
            shop.remove()


@pytest.fixture
def shop(built_shop, monkeypatch):
    run = ToolCall.run

    def recorded(call, context):
        given = call.arguments.model_dump(exclude_defaults=True, exclude={"room"})
        words = (
            f"{key}={','.join(value) if isinstance(value, tuple) and key != 'objects' else value}"
            for key, value in given.items()
        )
        built_shop.calls.append(f"{call.tool.name}({' '.join(words)})")
        return run(call, context)

    monkeypatch.setattr(ToolCall, "run", recorded)
    built_shop.configure()
    return built_shop
