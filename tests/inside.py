"""What tests of behaviour need and no message gives. When the inside changes, mend these and leave the tests alone."""

import shlex
from typing import NamedTuple

from bot.cli.terminal import Answer
from core.errors import KubehandError
from core.reply import explain
from core.tool_call import call
from tests.asking import Shown
from tool_store.catalogue import built_in_tools


class Effect(NamedTuple):
    """What one step of a plan would do: change `before` into `after`, remove the object, or run `command` in it."""

    target: str  # Kind/name
    before: dict | None
    after: dict | None
    removes: bool
    command: str | None


def effects(bot, plan):
    """The steps of a plan with whole objects, where its diff shows only the lines around each change."""
    return [
        Effect(
            f"{step.operation.target.kind}/{step.operation.target.name}",
            step.before,
            step.after,
            step.operation.type in ("delete", "evict"),
            shlex.join(step.operation.command) if step.operation.type == "exec" else None,
        )
        for step in bot.plan(plan["id"]).plan.steps
    ]


class ModelCalls:
    """Calls that only a model can make, since the parsers stop the like of them sooner or have no words for them."""

    def __init__(self, bot):
        self.bot = bot

    def _call(self, tool_name, **arguments):
        try:
            reply = self.bot.call(call(tool_name, **arguments)).reply
        except KubehandError as error:
            reply = explain(error)
        return Shown.of(Answer(reply).as_json())

    @staticmethod
    def argument_names():
        return {name for tool in built_in_tools().values() for name in tool.arguments.model_fields}

    def why_denied(self, error):
        return self._call("rbac", ask="why", message=error)

    def delete_without_names(self, kind, namespace):
        return self._call("delete", kind=kind, namespace=namespace)

    def list_within(self, characters, kind, namespace, output):
        return self._call("get", kind=kind, namespace=namespace, output=output, room=characters)

    def events_within(self, characters, namespace):
        return self._call("events", namespace=namespace, room=characters)

    def events(self, namespace, **arguments):
        return self._call("events", namespace=namespace, **arguments)

    def several(self, tool_name, namespace, *names, **arguments):
        return self._call(tool_name, namespace=namespace, names=names, **arguments)

    def logs(self, namespace, name="", selector="", last_lines=None):
        return self._call("logs", namespace=namespace, names=[name] if name else [], selector=selector, tail=last_lines)

    def raw_logs_within(self, characters, namespace, name):
        return self._call("logs", namespace=namespace, names=[name], raw=True, room=characters)

    def raw_logs_of_nothing(self, namespace):
        return self._call("logs", namespace=namespace, raw=True)

    def diagnose(self, namespace="", kind="", name=""):
        """The name goes to the diagnosis as it is, where a parser would have looked it up first."""
        asked = call("diagnose", namespace=namespace, kind=kind, names=[name] if name else [])
        return Shown.of(self.bot.ask((asked,)).as_json())

    def can_i(self, namespace, verb, resource):
        return self._call("rbac", ask="can", namespace=namespace, verb=verb, kind=resource)
