"""A step that gives a whole object, which may need what an earlier step of its plan creates."""

import copy
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

from approvals.changes import normalise
from approvals.plan import Step
from approvals.prerequisites import home_of, named_by
from approvals.steps.handler import StepContext
from approvals.steps.shared.editing import EditHandler
from cluster.errors import ClusterError, NotFound, OutOfScope
from cluster.masking import Masker
from cluster.objects import dig
from cluster.operations import Apply, Create
from cluster.writer import Writer
from core.errors import KubehandError
from core.ref import Ref
from core.values import Json
from core.wording import series

SETTLING = 10  # seconds for which a step waits for what an earlier one has set going

ManifestOp = TypeVar("ManifestOp", bound=Create | Apply)


class ManifestHandler(EditHandler[ManifestOp]):
    may_create = True

    @property
    def manifest(self) -> Json:
        return self.operation.body

    def tried(self, context: StepContext, earlier: Sequence[Step]) -> Step:
        writer, target = context.writer, self.target
        if needed := home_of(target, earlier):
            if not (scope := writer.reader.scope).allows(target.namespace):
                raise OutOfScope(f"This channel is limited to {series(scope.namespaces)}; {target} is not.", 403)
            return self._untested(context, needed, valid=self._is_valid_elsewhere(writer))
        try:
            return super().tried(context, earlier)
        except ClusterError as error:
            if (needed := named_by(target, self.manifest, str(error), earlier)) and self.current(writer) is None:
                return self._untested(context, needed)
            raise

    def recheck(self, context: StepContext, step: Step) -> Json | None:
        if not step.untested:
            return super().recheck(context, step)
        with suppress(ClusterError):  # its namespace or its kind may not be there yet
            super().recheck(context, step)
        return None

    def prepare(self, context: StepContext, step: Step) -> None:
        if step.untested:
            _await_prerequisites(context.writer, step)

    def _untested(self, context: StepContext, needed: Ref, valid: bool = False) -> Step:
        after = normalise(Masker(context.runtime.redactor).mask(_named(self.target, self.manifest)), keep_status=True)
        why = f"it needs {needed}, which this plan creates" + ("; its fields are valid" if valid else "")
        return Step(operation=self.operation, after=after, untested=why)

    def _is_valid_elsewhere(self, writer: Writer) -> bool:
        """Return whether it passes a dry run in `default`. Raises only for what would be wrong in any namespace."""
        target = self.target.but(namespace="default")
        try:
            writer.create(Create(target=target, body=_named(target, self.manifest)), dry=True)
        except ClusterError as error:
            if error.status in (400, 422) and "admission" not in str(error).lower():
                raise KubehandError(f"{self.target} is not valid. {error}") from None
            return False
        return True


def _await_prerequisites(writer: Writer, step: Step) -> None:
    """Wait until a new definition is served, or a new namespace has its default account."""
    target, reader, deadline = step.operation.target, writer.reader, time.monotonic() + SETTLING
    account = dig(step.after, "spec", "serviceAccountName", default="default")
    while time.monotonic() < deadline:
        try:
            reader.discovery.of(target.api_version, target.kind)
            if target.kind != "Pod" or reader.find("serviceaccounts", account, target.namespace):
                return
        except NotFound:
            reader.discovery.forget()
        except KubehandError:
            return  # the write will say what is wrong
        time.sleep(0.2)


def _named(target: Ref, manifest: Json) -> Json:
    body = copy.deepcopy(manifest)
    place = {"name": target.name, **({"namespace": target.namespace} if target.namespace else {})}
    named = {"apiVersion": target.api_version, "kind": target.kind}
    return {**named, **body, **named, "metadata": {**(body.get("metadata") or {}), **place}}
