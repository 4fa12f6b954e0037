"""A whole kind of step, for `test_steps.py`. It writes to no cluster, and its effect comes later, as a merge does."""

from typing import Literal

from approvals.inspection import StepStatus
from approvals.plan import Outcome, Step
from approvals.steps.handler import Handler, Stale
from cluster.operations import Operation


class Note(Operation):
    type: Literal["note"] = "note"
    text: str


class NoteHandler(Handler[Note], handles=Note):
    changes_target = False
    verb = "patch"

    def _key(self, runtime, state):
        return runtime.store.key("note", state, self.target.name)

    def _accepted(self, runtime):
        return (runtime.store.redis.get(self._key(runtime, "accepted")) or b"").decode()

    def preview(self, context, earlier):
        return Step(operation=self.operation, kind_names=("note",), before={"text": self._accepted(context.runtime)})

    def recheck(self, context, step):
        if self._accepted(context.runtime) != step.before["text"]:
            raise Stale("The note has changed.")

    def run(self, context, step, checked):
        context.runtime.store.redis.set(self._key(context.runtime, "sent"), self.operation.text)
        return Outcome(state="done")

    def verify(self, inspection, step, outcome):
        if self._accepted(inspection.runtime) == self.operation.text:
            return [StepStatus("ready", "The note was accepted")]
        return [StepStatus("watching", "The note waits for review")]

    def no_undo(self, step):
        return ""

    def undo(self, reader, step, outcome):
        return [self.operation.but(text=step.before["text"])]

    def action(self, step):
        return "Leave a note on"

    def brief_lines(self, step):
        return [(f"{step.before['text']} becomes {self.operation.text}",)]

    def diff(self, step, heading, contents):
        return f"{heading}\n+{self.operation.text}"
