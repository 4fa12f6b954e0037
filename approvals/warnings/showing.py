"""A plan's impact and warnings, as its card shows them."""

from approvals.plan import Plan
from core.reply import TONE_MARKS, Button, Line, bold

MAX_OFFERS = 3


def consequence_lines(plan: Plan) -> list[Line]:
    impact: list[Line] = [(bold("Impact:"), f" {plan.impact}")] if plan.impact else []
    unchecked = [(f"Not checked: {'; '.join(plan.unchecked)}.",)] if plan.unchecked else []
    return [*impact, *((f"{TONE_MARKS['warning']} {each.text}",) for each in plan.warnings), *unchecked]


def offer_buttons(plan: Plan, done: bool = False) -> tuple[Button, ...]:
    """Return the buttons for the fixes that apply before the plan runs or, if it is `done`, those that follow it."""
    offers = (each.offer for each in plan.warnings if each.offer and each.offer.afterwards == done)
    distinct = {offer.model_dump_json(): offer for offer in offers}.values()
    return tuple(Button(label=offer.label, action=offer.calls) for offer in distinct)[:MAX_OFFERS]
