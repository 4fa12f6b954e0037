"""Runs an approved plan, at most once. Only `workers` may import this.

Every target is checked before anything is written. Each write is journalled, then sent once. Whoever finds a plan
`running` has inherited it from a dead worker, and only looks: it never writes.
"""

import time
from contextlib import suppress

from approvals import ledger
from approvals.cascade import with_dependents
from approvals.changes import changes
from approvals.deciding import require_consent
from approvals.effects import has_taken_effect
from approvals.notices import private_output
from approvals.plan import Outcome, PlanRecord, Step
from approvals.preview import ATTEMPTS, Stale, compared, recheck
from approvals.revealing import with_output
from cluster.errors import ClusterError, Conflict, NotFound, OutcomeUnknown
from cluster.objects import dig
from cluster.operations import Exec
from cluster.writer import Writer, open_writer
from core.access import resolve_access
from core.errors import KubehandError
from core.leases import Lease
from core.runtime import Runtime
from core.values import Json
from core.wording import duration

SETTLING = 10  # seconds for which a step waits for what an earlier one has set going
LATEST_START = 10 * 60  # consent given in an incident does not hold for whenever a worker next comes up


def execute(runtime: Runtime, lease: Lease[PlanRecord]) -> None:
    """Run the steps. The plan is left `done` with the lease still held, or ended in any other state and released."""
    record = lease.record
    try:
        writer = _authorised_writer(runtime, record)
        checked = [_checked(writer, step) for step in record.plan.steps]
    except KubehandError as error:
        state = "stale" if isinstance(error, Stale) else "failed"
        ledger.release(runtime, lease, record.but(state=state, note=f"{error} Nothing was changed."))
        return
    record = record.but(state="running", started=time.time(), acted_as=writer.user)
    for step, current in zip(record.plan.steps, checked, strict=True):
        if step.uid is None and step.untested:
            _await_prerequisites(writer, step)
        ledger.save(runtime, lease, record.but(journal=(*record.journal, Outcome(state="sent"))))
        if (outcome := _run(writer, step, current)).private:  # it may hold a Secret's value
            outcome = outcome.but(output=runtime.vault(record.plan.requester).hold(outcome.output))
        record = record.but(journal=(*record.journal, outcome))
        if record.journal[-1].state != "done":
            break
    _conclude(runtime, lease, record)


def recover(runtime: Runtime, lease: Lease[PlanRecord]) -> None:
    """Record what became of the write that was in flight. Later steps stay unrun."""
    record = lease.record
    step, reason = record.plan.steps[len(record.journal) - 1], "The worker stopped while this was being sent."
    try:
        outcome = _observed_outcome(writer_for(runtime, record), step, reason)
    except KubehandError:
        outcome = Outcome(state="unknown", detail=reason)
    _conclude(runtime, lease, record.but(journal=(*record.journal[:-1], outcome)))


def writer_for(runtime: Runtime, record: PlanRecord) -> Writer:
    """Return a writer that acts as the requester, with the identity and scope that the config gives them now."""
    plan = record.plan
    access = resolve_access(runtime, plan.requester, plan.conversation)
    writer = open_writer(runtime, access, plan.cluster, runtime.vault(plan.requester), plan.run_as)
    if writer.server != plan.server:
        raise Stale(f"{plan.cluster} is now {writer.server}, but this was previewed on {plan.server}.")
    return writer


def _authorised_writer(runtime: Runtime, record: PlanRecord) -> Writer:
    plan = record.plan
    requester = resolve_access(runtime, plan.requester, plan.conversation).caller
    terms = require_consent(runtime, record, requester, plan.steps)
    if terms.run_as != plan.run_as:
        raise Stale("The rules now run this as someone else than the card showed.")
    if (waited := time.time() - record.votes[-1].at) > LATEST_START:
        raise Stale(f"No worker took this up until {duration(waited)} after its approval.")
    writer = writer_for(runtime, record)
    require_consent(runtime, record, requester, with_dependents(runtime.config(), writer.reader, plan.steps))
    return writer


def _checked(writer: Writer, step: Step) -> Json | None:
    if step.uid or not step.untested:
        return recheck(writer, step)
    with suppress(ClusterError):  # its namespace or its kind may not be there yet
        recheck(writer, step)
    return None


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


def _run(writer: Writer, step: Step, current: Json | None) -> Outcome:
    try:
        return _write(writer, step, current)
    except OutcomeUnknown as error:
        return _observed_outcome(writer, step, str(error))
    except KubehandError as error:
        return Outcome(state="failed", detail=str(error))


def _write(writer: Writer, step: Step, current: Json | None) -> Outcome:
    operation = step.operation
    if isinstance(operation, Exec):
        assert current is not None
        result = writer.run(operation, current)
        output = result.output + ("\n… the rest of the output was dropped" if result.cut else "")
        private = bool(output) and not result.checked
        if result.exit_code is None:
            detail = f"It had not ended after {operation.timeout} s, and may still be running."
            return Outcome(state="unknown", detail=detail, output=output, private=private)
        detail = f"Exit code {result.exit_code}."
        return Outcome(state="failed" if result.exit_code else "done", detail=detail, output=output, private=private)
    for _ in range(ATTEMPTS):
        try:
            written = writer.write(operation, current)
        except Conflict:  # refused, so nothing happened; most often only the status had moved
            current = recheck(writer, step)
        else:
            return _written(step, current, written)
    raise KubehandError(f"{operation.target} kept changing, so the write was never accepted.")


def _written(step: Step, current: Json | None, result: Json | None) -> Outcome:
    """Return the outcome, with what an undo and the watch for a revert cannot take from the preview."""
    before, after = compared(step.operation, current, result)
    if before and after and tuple(changes(before, after)) != step.changes:
        return Outcome(state="done", actual=(before, after))
    return Outcome(state="done", uid=None if current else dig(result, "metadata", "uid"))


def _observed_outcome(writer: Writer, step: Step, reason: str) -> Outcome:
    try:
        if has_taken_effect(step, writer.current(step.operation)):
            return Outcome(state="done", detail="No answer came back, but the change is there.")
    except KubehandError:
        pass
    return Outcome(state="unknown", detail=f"{reason} I will not send it again; look at the object before retrying.")


def _conclude(runtime: Runtime, lease: Lease[PlanRecord], record: PlanRecord) -> None:
    last = record.journal[-1].state
    if record.plan.conversation.capabilities.pushes and any(outcome.private for outcome in record.journal):
        lease.emit(*private_output(with_output(runtime, record)))
    if last == "done" and len(record.journal) == len(record.plan.steps):
        ledger.save(runtime, lease, record.but(state="done"))
    else:
        note = "The worker stopped half-way, and I never resume a plan." if last == "done" else ""
        ledger.release(runtime, lease, record.but(state="unknown" if last == "unknown" else "failed", note=note))
