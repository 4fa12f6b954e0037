"""Runs every check on a drafted plan. Warnings inform the approver: none of them, and no bug in one, stops a plan."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from approvals.plan import Plan, PlanWarning
from approvals.warnings import (
    autoscaling,
    budgets,
    capacity,
    configuration,
    deletion,
    grants,
    ownership,
    quotas,
    references,
    remedies,
    rollouts,
    selection,
    traffic,
)
from approvals.warnings.context import Edit, PlanContext, WarningRule
from approvals.warnings.impact import impact
from cluster.errors import ClusterError
from cluster.reader import Reader
from core.wording import count, shorten

MAX_PER_CHECK = 4
MAX_WARNING_LENGTH = 600

# The gravest first, which is their order on the card.
CHECKS: tuple[WarningRule, ...] = (
    deletion.namespace_contents,
    deletion.custom_objects,
    deletion.dependants,
    deletion.volumes,
    deletion.bare_pods,
    grants.granted,
    grants.dangling,
    configuration.still_needed,
    references.missing_for_pods,
    references.missing_for_others,
    selection.stranded_by_pods,
    selection.selects_nothing,
    selection.isolation,
    traffic.no_pods_left,
    traffic.ports,
    traffic.routes,
    budgets.disruptions,
    budgets.no_slack,
    quotas.quota,
    quotas.limit_ranges,
    capacity.room_for_pods,
    capacity.nowhere_to_go,
    autoscaling.overridden_scale,
    autoscaling.idle_autoscaler,
    ownership.owner_needs_the_edit,
    ownership.managed_elsewhere,
    rollouts.held_back,
    remedies.unproven_revision,
    remedies.less_memory,
    remedies.all_may_stop,
    configuration.needs_restart,
)

_log = logging.getLogger(__name__)


def with_consequences(plan: Plan, reader: Reader) -> Plan:
    """Return the plan with its impact and warnings. `reader` acts as the requester, since the card shows them."""
    warnings = [*plan.warnings]
    gaps: list[str] = []
    summary, losses = "", {}
    with _noting("what surrounds this change", gaps):
        context, due = PlanContext(plan, reader), []
        for check in CHECKS:
            with _noting(check.name, gaps):
                due += [(check, edits)] if (edits := list(filter(check.concerns, context.edits))) else []
        context.now.load(*{kind for check, _ in due for kind in check.reads})
        for check, edits in due:
            with _noting(check.name, gaps):
                warnings += _warnings(check, context, edits)
        with _noting("its impact", gaps):
            summary = impact(context)
        for edit in context.edits:
            with _noting("what data is lost", gaps):
                losses[edit.step.operation.target] = deletion.loss(context, edit)
        gaps[:0] = context.unseen()
    steps = tuple(step.but(loss=losses.get(step.operation.target, "")) for step in plan.steps)
    unchecked = tuple(dict.fromkeys(gaps))
    return plan.but(impact=summary, warnings=tuple(warnings), unchecked=unchecked, steps=steps)


def _warnings(check: WarningRule, context: PlanContext, edits: list[Edit]) -> list[PlanWarning]:
    offers = dict((each, None) if isinstance(each, str) else each for each in check.look(context, edits))
    found = [
        PlanWarning(check=check.name, text=shorten(text, MAX_WARNING_LENGTH), offer=offers[text]) for text in offers
    ]
    if len(found) <= MAX_PER_CHECK + 1:
        return found
    rest = f"And {count(len(found) - MAX_PER_CHECK, 'more warning')} about {check.name}; a smaller change shows each."
    return [*found[:MAX_PER_CHECK], PlanWarning(check=check.name, text=rest)]


@contextmanager
def _noting(what: str, gaps: list[str]) -> Iterator[None]:
    try:
        yield
    except ClusterError:
        gaps.append(f"{what} (the cluster did not answer)")
    except Exception:
        _log.exception("Could not check %s", what)
        gaps.append(f"{what} (a bug in Kubehand; its log has the details)")
