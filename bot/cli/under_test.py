"""Adapts the terminal for the evaluation, so that `ask` and `approve` need no new process for each call."""

import secrets
from collections.abc import Mapping
from pathlib import Path

from agents.models.providers import Choice, connect
from bot.cli.terminal import Terminal
from core.request import Request
from core.runtime import open_runtime
from core.settings import Settings
from core.values import Json
from core.yaml_text import dump
from lab.cluster import Lab
from lab.evaluation.judging import Judge
from tool_store.generated.registry import Registry

_LEAD = "lead"


class EvaluatedBot:
    """A fresh installation for one task, so that no task profits from another's memory, tools or cache.

    Only how to use a model is taken from the caller's settings. Their cluster, Redis and config never are.
    """

    def __init__(self, lab: Lab, settings: Settings, namespace: str) -> None:
        config = Path(lab.state_dir, f"{namespace}.yaml")
        people = {name: {"terminal": name, "user": name} for name in (namespace, _LEAD)}
        clusters = {"lab": {"kubeconfig": str(lab.bot_kubeconfig)}}
        channels = [{"match": "@terminal"}]
        rules = [{"approvers": [_LEAD], "notify": False}]
        config.write_text(dump({"clusters": clusters, "people": people, "channels": channels, "rules": rules}))
        own: Mapping[str, object] = {
            "config": config,
            "redis_url": lab.redis_url,
            "redis_prefix": namespace,
            "secret_key": secrets.token_hex(16),
        }
        runtime = open_runtime(Settings(**{**settings.model_dump(), **own}))
        self._asker = Terminal(runtime, namespace, namespace=namespace)
        self._lead = Terminal(runtime, _LEAD)

    def ask(self, text: str) -> Json:
        return self._asker.send(text).as_json()

    def approve(self, plan: str) -> Json:
        """Approve as the lead. Return the answer, with any command's output, which only the asker may read."""
        answer = self._lead.approve(plan, confirm=True)
        ran = self._asker.plan(plan)
        printed = [each.output for each in ran.journal if each.output]
        return answer.as_json() | {"text": "\n".join([answer.reply.as_text(), *printed])}

    def tools(self) -> list[str]:
        request = Request(id="tools", sender=self._asker.sender, conversation=self._asker.conversation)
        return Registry(self._asker.runtime, request).names()


def open_judge(choice: Choice, timeout: float) -> Judge:
    model = connect(choice, timeout)
    return lambda prompt: str(model.invoke(prompt).text)
