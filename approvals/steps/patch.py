"""Changes some fields of an object. A scale, a restart and a rollback are patches too."""

from approvals.classification import POD_ANNOTATIONS, RESTARTED_AT
from approvals.plan import Step
from approvals.steps.shared.editing import EditHandler
from approvals.steps.shared.restoring import restore
from cluster.kinds import ROLLING
from cluster.objects import dig
from cluster.operations import Patch
from cluster.reader import Reader
from cluster.revisions import revision_of, revisions
from cluster.writer import Writer
from core.config import Verb
from core.values import Json


class PatchHandler(EditHandler[Patch], handles=Patch):
    @property
    def drains(self) -> str | None:
        return self.operation.drains

    @property
    def verb(self) -> Verb:
        if self.operation.subresource == "scale":
            return "scale"
        if self.source and self.target.kind in ROLLING:
            return "rollback"
        stamp = dig(self.body, *POD_ANNOTATIONS, RESTARTED_AT)
        restart = {"spec": {"template": {"metadata": {"annotations": {RESTARTED_AT: stamp}}}}}
        return "restart" if stamp and self.body == restart else "patch"

    @property
    def possible_verbs(self) -> tuple[Verb, ...]:
        return ("patch", "scale", "restart") if self.verb == "patch" else (self.verb,)

    def current(self, writer: Writer) -> Json | None:
        return writer.current(self.target, with_replicas=self.verb == "scale")

    def send(self, writer: Writer, current: Json | None, dry: bool) -> Json | None:
        return writer.patch(self.operation, current, dry)

    def informed(self, reader: Reader, step: Step, current: Json) -> Step:
        if (source := self.source) and self.verb == "rollback":
            goal = revision_of(reader.get(source.kind, source.name, source.namespace))
            step = step.but(revisions=(revisions(reader, current)[-1].number, goal.number))
        return super().informed(reader, step, current)

    def no_undo(self, step: Step) -> str:
        if (subresource := self.operation.subresource) in ("status", "approval"):
            return f"a change of {subresource} cannot be taken back"
        return super().no_undo(step)

    def restoring(self, step: Step, now: Json) -> list[Patch]:
        if self.verb != "scale":
            return [each.but(subresource=self.operation.subresource) for each in super().restoring(step, now)]
        path = ("spec", "replicas")
        before, after = dig(step.before, *path), dig(step.after, *path)
        needed = [*restore(step, before, after, dig(now, *path, default=after), path, "")]
        body = {"spec": {"replicas": before}}
        return [Patch(target=self.target, style="merge", subresource="scale", body=body)] if needed else []

    def action(self, step: Step) -> str:
        return "Decide on" if self.operation.subresource == "approval" else super().action(step)
