"""A plan's impact and warnings, as its card shows them."""

from approvals.plan import Plan
from core.reply import TONE_MARKS, Button, Line, bold

MAX_OFFERS = 3


def consequence_lines(plan: Plan) -> list[Line]:
    impact: list[Line] = [(bold("Impact:"), f" {plan.impact}")] if plan.impact else []
    unchecked = [(f"Not checked: {'; '.join(plan.unchecked)}.",)] if plan.unchecked else []
    return [*impact, *((f"{TONE_MARKS['warning']} {each.text}",) for each in plan.warnings), *unchecked]


def offer_buttons(plan: Plan, done: bool = False) -> tuple[Button, ...]:
    """A step that only works after the plan, such as the restart that loads a new ConfigMap, waits until it is done."""
    offers = dict.fromkeys(each.offer for each in plan.warnings if each.offer and each.offer.afterwards == done)
    return tuple(Button(label=offer.label, action=offer.command) for offer in offers)[:MAX_OFFERS]
