"""From operations to a plan. This is the only way in: drafting reads and dry-runs, and stores no plan."""

import re
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress

from approvals.cascade import with_dependents
from approvals.freezes import require_unfrozen
from approvals.kinds import names_of
from approvals.plan import Plan, PlanRecord, Step
from approvals.policy import candidates, may_break_glass, require_writable, terms_for
from approvals.steps.handler import StepContext, handler_of
from approvals.visibility import leaves
from approvals.warnings.review import with_consequences
from cluster.errors import Forbidden, NotFound, OutOfScope
from cluster.operations import Operation
from cluster.reader import Reader
from cluster.writer import Writer, masked_strings, open_writer
from core.access import Access
from core.config import Config, Identity
from core.errors import KubehandError, Refusal
from core.records import load
from core.request import Request
from core.runtime import Runtime
from core.wording import count, shorten

MAX_OPERATIONS = 250  # a full node's pods, for a drain
_FENCE = re.compile(r"```(?:\w++$)?", re.MULTILINE)
_MANIFEST_START = re.compile(r"(?m)```|^(?:---|[#{]|(?:apiVersion|kind|metadata|spec|data|stringData) ?:)")
_ID_LETTERS = "23456789abcdefghjkmnpqrstuvwxyz"


def draft(runtime: Runtime, request: Request, access: Access, cluster: str, operations: Sequence[Operation]) -> Plan:
    """Return a plan of the operations, previewed. Steps that would change nothing are left out, so it may have none."""
    config, vault = runtime.config(), runtime.vault(request.sender)
    if len(operations) > MAX_OPERATIONS:
        raise Refusal(f"That is {len(operations):,} changes, and a plan holds at most {MAX_OPERATIONS}; narrow it.")
    require_writable(config, cluster)
    operations = [handler_of(operation).with_values_held(vault) for operation in operations]
    own = open_writer(runtime, access, cluster, vault)
    untried, tried = _identities(config, own.reader, operations), []
    while untried:
        tried.append(run_as := untried.pop(0))
        writer = open_writer(runtime, access, cluster, vault, run_as) if run_as else own
        try:
            steps = _previews(runtime, writer, operations, own.reader if run_as else None)
        except Forbidden as error:
            if untried and not isinstance(error, OutOfScope):
                continue
            raise
        if not may_break_glass(config, cluster, access.caller):  # only now, or anyone could ask after any freeze
            require_unfrozen(runtime.store, cluster, operations, request)
        plan = Plan(
            id=_new_id(runtime),
            cluster=cluster,
            server=writer.server,
            steps=with_dependents(config, writer.reader, steps),
            run_as=run_as,
            requester=request.sender,
            conversation=request.conversation,
            reason=shorten(_quotation(request), 200),
            created=time.time(),
        )
        plan = with_consequences(plan, own.reader)
        if not steps or (wanted := terms_for(config, cluster, plan.steps).run_as) == run_as:
            return plan
        untried = [] if wanted in tried else [wanted]
    raise Forbidden(f"The rules run this change as {wanted.user if wanted else 'you'}, which {cluster} forbids.", 403)


def _identities(config: Config | None, reader: Reader, operations: Sequence[Operation]) -> list[Identity | None]:
    found: list[Identity | None] = []
    for operation in operations if config and any(rule.run_as for rule in config.rules) else ():
        with suppress(NotFound):  # a kind that the plan itself defines, or a mistake that the preview reports
            found += candidates(config, reader.cluster, operation, names_of(reader.discovery, operation.target))
    return list(dict.fromkeys(found)) or [None]


def _previews(
    runtime: Runtime, writer: Writer, operations: Sequence[Operation], own: Reader | None
) -> tuple[Step, ...]:
    """Return the steps that change something. `own` is the requester's reader, where the writer is someone else.

    Anyone can ask for a preview, so `run_as` lends the right to write and not the right to look.
    """
    steps: list[Step] = []
    for operation in operations:
        handler, target = handler_of(operation), operation.target
        if own and not handler.may_create:
            own.find(own.discovery.of(target.api_version, target.kind), target.name, target.namespace)
        step = handler.preview(StepContext(runtime, writer), steps)
        if own and step.uid and handler.may_create:
            own.find(own.discovery.of(target.api_version, target.kind), target.name, target.namespace)
        if step.changes or not (step.before and step.after):
            _require_independent(step, steps)
            steps.append(_with_supplied(step, writer))
    return tuple(steps)


def _with_supplied(step: Step, writer: Writer) -> Step:
    """Return the step with the operation's own text for each string that its preview masks."""
    if step.untested:  # its `after` is the operation's body, masked
        pairs = masked_strings(step.after, handler_of(step).body)
        supplied = {masked: text if isinstance(text, str) else "***" for masked, text in pairs}
    else:
        supplied = {masked: writer.supplied[masked] for masked in leaves(step.after) if masked in writer.supplied}
    return step.but(supplied=supplied)


def _require_independent(step: Step, earlier: list[Step]) -> None:
    """Raise if the step overlaps an earlier one, since each is previewed against the cluster as it is now."""
    target = step.operation.target
    for other in earlier:
        if other.operation.target != target or not handler_of(step).changes_target:
            continue
        nested = (a.path[: len(b.path)] == b.path[: len(a.path)] for a in step.changes for b in other.changes)
        if not step.changes or not other.changes or any(nested):
            raise KubehandError(f"That changes {target} twice; combine the two, or ask for them one after the other.")


def _quotation(request: Request) -> str:
    """Return the first line of the person's own words, or the size of their manifest if they sent only that."""
    text = "\n".join((request.text, *request.files))
    objects = len(re.findall(r"""(?m)^(?:```| {2}(?="))?"?kind"? ?:""", text))
    words = _MANIFEST_START.split(request.text, maxsplit=1)[0] if objects else _FENCE.sub("\n", request.text)
    first = next(filter(None, map(str.strip, words.splitlines())), "")
    return first or (f"a manifest of {count(objects, 'object')}" if objects else "")


def _new_id(runtime: Runtime) -> str:
    while True:
        id = "p-" + "".join(secrets.choice(_ID_LETTERS) for _ in range(6))
        if load(runtime.store, PlanRecord, id) is None:
            return id
