"""What the API server and its admission plugins warned of in a dry run."""

import re
from collections.abc import Sequence

from approvals.plan import Plan, PlanWarning, Step
from core.wording import count, series, shorten

CHECK = "the API server"
MAX_SHOWN = 6
MAX_LENGTH = 600

_TRUE_ANYWHERE = re.compile(r"(?:spec|metadata)\.|\S+ \S+ is deprecated")


def server_warnings(given: Sequence[tuple[Step, str]]) -> tuple[PlanWarning, ...]:
    """Return a warning for each distinct text, naming the objects that it was given for."""
    targets: dict[str, dict[str, None]] = {}
    for step, text in given:
        if not step.untested or _TRUE_ANYWHERE.match(text):  # such a step was tried in another namespace
            targets.setdefault(shorten(" ".join(text.split()), MAX_LENGTH), {})[str(step.operation.target)] = None
    texts = [f"The API server warns of {series([*names], limit=3)}: {text}" for text, names in targets.items()]
    if len(texts) > MAX_SHOWN + 1:
        texts[MAX_SHOWN:] = [f"It gave {count(len(texts) - MAX_SHOWN, 'more warning')}; a smaller change shows each."]
    return tuple(PlanWarning(check=CHECK, text=text) for text in texts)


def without_server_text(plan: Plan) -> Plan:
    """Return the plan for someone who may not read its objects, which the server's warnings can quote."""
    others = tuple(each for each in plan.warnings if each.check != CHECK)
    if len(others) == len(plan.warnings):
        return plan
    withheld = PlanWarning(check=CHECK, text="The API server warns of this; its words are withheld with the contents.")
    return plan.but(warnings=(withheld, *others))
