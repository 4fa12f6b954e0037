"""Approving and rejecting. Anyone can click, so who clicked and what they were shown are both checked here."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from approvals import ledger
from approvals.plan import PlanRecord, Vote
from approvals.policy import Terms, terms_for
from core.access import Caller, identify
from core.errors import KubehandError, Refusal
from core.leases import Lease, leased
from core.records import load
from core.request import Decision, Sender
from core.runtime import Runtime
from core.wording import shorten

_LEASE_WAIT = 20  # longer than a dead holder's lease lasts
_HEAD_START = 1  # seconds for which the deciding worker may run the plan itself before the sweeper wakes another


def find_plan(runtime: Runtime, decision: Decision) -> PlanRecord:
    record = load(runtime.store, PlanRecord, decision.plan)
    if record is None:
        raise KubehandError(f"There is no plan {shorten(decision.plan, 40)}; its id is at the foot of its card.")
    if decision.digest and decision.digest != record.plan.digest:
        raise Refusal(f"That button does not belong to {record.id} as it is stored, so I did nothing.")
    return record


def approve(runtime: Runtime, sender: Sender, decision: Decision) -> PlanRecord:
    voter = identify(runtime, sender)
    with _open_for_decision(runtime, decision) as lease:
        record = lease.record
        terms, requester = terms_of(runtime, record), identify(runtime, record.plan.requester)
        if not terms.counts(voter, requester):
            own = "You cannot approve your own request" if terms.is_approver(voter) else "You cannot approve this"
            raise Refusal(f"{own}; it needs {terms.needs}.")
        earlier = voters(runtime, record)
        if voter.name in {each.name for each in earlier}:
            raise Refusal(f"You have approved this already; it needs {terms.needs}.")
        record = record.but(votes=(*record.votes, Vote(sender=sender, at=time.time(), digest=record.plan.digest)))
        if terms.satisfied_by([*earlier, voter], requester):
            ledger.release(runtime, lease, record.but(state="approved"), time.time() + _HEAD_START)
        else:
            ledger.release(runtime, lease, record, record.expires)
        return lease.record


def reject(runtime: Runtime, sender: Sender, decision: Decision) -> PlanRecord:
    """An approver rejects; the requester cancels."""
    person = identify(runtime, sender)
    with _open_for_decision(runtime, decision) as lease:
        record = lease.record
        if terms_of(runtime, record).is_approver(person):
            state = "rejected"
        elif person.name == identify(runtime, record.plan.requester).name:
            state = "cancelled"
        else:
            raise Refusal(f"Only the requester or an approver ({record.needs}) can reject this.")
        ledger.release(runtime, lease, record.but(state=state, ended_by=sender, note=shorten(decision.reason, 500)))
        return lease.record


def expire_if_due(runtime: Runtime, lease: Lease[PlanRecord]) -> bool:
    if time.time() < lease.record.expires:
        return False
    ledger.release(
        runtime, lease, lease.record.but(state="expired", note="Nobody approved it in time, so nothing was changed.")
    )
    return True


def terms_of(runtime: Runtime, record: PlanRecord) -> Terms:
    """What the config asks for now, which may not be what it asked for when the plan was made."""
    return terms_for(runtime.config(), record.plan.cluster, [step.operation for step in record.plan.steps])


def voters(runtime: Runtime, record: PlanRecord) -> list[Caller]:
    """Those who approved exactly this plan, and whom the config still knows."""
    known = []
    for vote in record.votes:
        try:
            known += [identify(runtime, vote.sender)] if vote.digest == record.plan.digest else []
        except Refusal:
            continue
    return known


@contextmanager
def _open_for_decision(runtime: Runtime, decision: Decision) -> Iterator[Lease[PlanRecord]]:
    deadline = time.monotonic() + _LEASE_WAIT
    while time.monotonic() < deadline:
        _require_proposed(find_plan(runtime, decision))  # without queueing behind the worker that is running it
        with leased(runtime.store, PlanRecord, decision.plan, wait=0.1) as lease:
            if lease:
                if lease.record.state == "proposed":
                    expire_if_due(runtime, lease)
                _require_proposed(lease.record)
                yield lease
                return
    raise KubehandError(f"{decision.plan} is busy; try again in a moment.")


def _require_proposed(record: PlanRecord) -> None:
    if record.state != "proposed":
        what = "was approved already" if record.votes and not record.ended_by else f"is {record.state}"
        raise Refusal(f"{record.id} {'has expired' if record.state == 'expired' else what}, so I did nothing.")
