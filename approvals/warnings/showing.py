"""A plan's impact and warnings, as its card shows them."""

from approvals.plan import Plan
from core.reply import TONE_MARKS, Button, Line, bold
from core.wording import series

MAX_OFFERS = 3


def consequence_lines(plan: Plan) -> list[Line]:
    """Return the workloads' present health, the expected effects, the warnings and what was not checked."""
    healths = {
        f"{step.operation.target.name} ({step.health})": None
        for step in sorted(plan.steps, key=lambda step: not step.unwell)
        if step.health and step.operation.target.kind != "Pod"
    }
    lines: list[Line] = [(bold("Now:"), f" {series(list(healths), limit=3)}")] if healths else []
    lines += [(bold("Impact:"), f" {plan.impact}")] if plan.impact else []
    lines += [(text,) for text in plan.effects]
    lines += [(f"{TONE_MARKS['warning']} {each.text}",) for each in plan.warnings]
    return lines + ([(f"Not checked: {'; '.join(plan.unchecked)}.",)] if plan.unchecked else [])


def offer_buttons(plan: Plan, done: bool = False) -> tuple[Button, ...]:
    """Return the buttons for the fixes that apply before the plan runs or, if it is `done`, those that follow it."""
    offers = (each.offer for each in plan.warnings if each.offer and each.offer.afterwards == done)
    distinct = {offer.model_dump_json(): offer for offer in offers}.values()
    return tuple(Button(label=offer.label, action=offer.calls) for offer in distinct)[:MAX_OFFERS]
