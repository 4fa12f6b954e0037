"""Recognises the words that decide on plans and freeze changes. They are read here, before any agent sees the message,
so no model or tool can say them for a person. A control must account for the whole message."""

import re
from typing import Literal, NamedTuple

from core.request import MAX_CONTROL

Word = Literal[
    "approve", "confirm", "reject", "break-glass", "undo", "refresh", "diff", "reveal", "show", "assent",
    "pending", "freeze", "unfreeze", "frozen", "changes", "stop",
]  # fmt: skip


class Control(NamedTuple):
    word: Word
    plan: str = ""
    reason: str = ""
    place: str = ""  # a cluster or a namespace
    cluster: str = ""
    seconds: int = 0
    namespace: str = ""  # in place of `place`, where it was called one
    every: bool = False  # "unfreeze all"
    ambiguous: bool = False  # where there is no plan, the words may be about something else

    @property
    def is_about_a_plan(self) -> bool:
        return self.word not in ("pending", "freeze", "unfreeze", "frozen", "changes", "stop")


_ID = r"`?(?P<plan>p-[a-z0-9]{4,12})`?"
_LAST = r"(?:last|latest|previous)"
_IT = rf"(?:it|this|that|(?:(?:the|this|that|my|your)(?: {_LAST})?|{_LAST}) (?:plan|change|request|one))"
_PLAN = rf"(?: (?:(?:the )?plan )?{_ID}| {_IT})?"
_REASON = r"(?:(?: ?[:,;.–—]| -+(?= )| (?:because|since|as|reason)(?![\w-]):?) ?(?P<reason>.+))?"
_NAME = r"[a-z0-9*][\w.*-]*(?<![.])"
_MINUTES = r"m(?:in(?:ute)?s?)?"
_SPAN = (
    rf"(?P<number>\d{{1,4}}(?:\.\d\d?)?|an?|one) ?(?P<unit>{_MINUTES}|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)"
    rf"(?: ?(?P<minutes>\d\d?) ?{_MINUTES})?"
)
_WHAT = r"(?: (?:all )?(?:changes|deploys|deployments|writes)| everything| all)?"
_WHERE = (
    r"(?:(?: (?:on|in|to|of))?(?: the)?(?: cluster|(?P<before> namespace))?"
    r" (?!(?:for|until|because|during|an?|one)\b|\d)"
    rf"(?P<place>{_NAME})(?: cluster|(?P<after> namespace))?(?: (?:on|in) (?P<cluster>{_NAME}))?)?"
)
_WHEN = (
    r"(?: (?:(?:in|over|during|for|since) )?(?:"
    r"(?P<named>today|yesterday|this week|recently|so far|overnight|last night|this morning)"
    rf"|(?:the )?(?:last|past) (?:{_SPAN}|(?P<whole>hour|day|week|month))))?"
)
_ME = r"(?:you|kubehand|the bot)"
_YOUR_CHANGES = (
    rf"(?:what (?:did|have|has) {_ME} (?:changed?|do|done)|(?:what|which) changes (?:did|have|has) {_ME} (?:make|made)"
    r"|(?:show (?:me )?)?(?:the )?audit (?:log|trail)|(?:show|list) (?:me )?your changes)"
)
_FREEZE_REASON = r"(?:(?: ?[:,;–—]| -+| because|(?= (?:for|until|during) )) ?(?P<reason>.+))?"
_UNFREEZE = r"(?:un-?freeze|thaw|(?:lift|end|stop|remove) (?:the|all(?: the)?|every) (?:change )?freezes?)"
_IN_PLACE = rf"(?: (?:in|on) (?!(?:the|last|past)\b)(?P<place>{_NAME}))?"
_MINE = r"(?: me|(?: my)? approval)?"
_LIST = r"(?:(?:show|list)(?: me)? )?(?:all |my |the )?"

_PATTERNS: list[tuple[Word, str]] = [
    ("approve", rf"(?:(?:yes|ok|okay|lgtm|looks good),? )?(?:i )?approved?{_PLAN}"),
    ("confirm", rf"(?:yes,? )?(?:i )?confirm(?:ed)?{_PLAN}"),
    ("reject", rf"(?:reject|cancel|deny|decline|withdraw) (?:(?:the )?plan )?{_ID}[ :,.;–—-]*(?P<reason>.*)"),
    ("reject", rf"(?:(?:no|never ?mind),? )?(?:i )?(?:reject(?:ed)?|cancel|deny|decline|withdraw){_PLAN}{_REASON}"),
    ("break-glass", rf"break[ -]?(?:the )?glass(?: (?:on |for )?{_ID})?(?: ?[:,;.–—-]+| because)? ?(?P<reason>.*)"),
    ("undo", rf"(?:undo|revert){_PLAN}"),
    ("undo", rf"(?:undo|revert) what you (?:just )?(?:did|changed)|roll ?back {_ID}"),
    ("refresh", rf"(?:preview|retry|refresh) {_ID}(?: again)?|preview (?:it |that )?again"),
    ("diff", rf"(?:show (?:me )?)?(?:the )?(?:full |whole )?diff(?: (?:of |for )?{_ID})?"),
    ("reveal", rf"(?:reveal|unmask)(?: (?:the )?(?:hidden |masked )?values?(?: (?:of|in|for)(?= ))?)?{_PLAN}"),
    ("show", rf"(?:(?:show(?: me)?|status(?: of)?|what happened to|what is|what's) )?(?:plan )?{_ID}"),
    ("assent", r"lgtm|go ahead|(?:yes,? )?do it|ship it|\+1|yes"),
    ("stop", r"(?:stop|abort|halt)(?: (?:it|that|this|working|thinking))?|never ?mind"),
    ("pending", rf"{_LIST}(?:pending(?: plans| approvals| changes| requests)?|approvals)"),
    ("pending", rf"(?:what's|what is|(?:is (?:there )?)?anything) (?:pending|a?waiting)(?: for)?{_MINE}"),
    ("pending", r"what (?:needs|do i need to|should i) (?:(?:my )?approval|approving|approve)"),
    ("frozen", rf"{_LIST}freezes|freeze status|(?:are we|are changes|is anything|what is) frozen|is there a freeze"),
    ("freeze", rf"(?:freeze|start a (?:change )?freeze){_WHAT}{_WHERE}(?: (?:for )?{_SPAN}\b)?{_FREEZE_REASON}"),
    (
        "unfreeze",
        rf"{_UNFREEZE}{_WHAT}{_WHERE}{_REASON}",
    ),
    ("changes", rf"{_YOUR_CHANGES}{_IN_PLACE}{_WHEN}(?: (?:in|on) (?P<cluster>{_NAME}))?"),
]
_COURTESY = re.compile(
    r"(?i)^(?:(?:hey|hi|please|pls|can you|could you)[ ,]+)+|[ ,]+(?:please|pls|thanks|thank you|now)$"
)
_EVERY = re.compile(r"(?i)\S+ (?:all|every|everything)(?![\w.-])")
_AMBIGUOUS = re.compile(r"(?i)\b(?:cancel|revert)\b")
_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "month": 30 * 86400}
_NAMED_SPANS = {"yesterday": 2 * 86400, "this week": 7 * 86400}
_MAY_BE_ASKED = ("show", "pending", "frozen", "changes", "diff", "undo")  # "approved?" is a question, not consent


def control_in(text: str) -> Control | None:
    if len(text) > MAX_CONTROL:
        return None
    whole = " ".join(text.replace("’", "'").split())
    whole = whole[1:-1] if whole.count("`") == 2 and whole[0] == whole[-1] == "`" else whole
    said = _COURTESY.sub("", whole.rstrip(" .!?"))
    for word, pattern in _PATTERNS:
        if match := re.fullmatch(pattern, said, re.IGNORECASE):
            found = {name: value for name, value in match.groupdict().items() if value}
            if (
                "?" in whole[len(whole.rstrip(" .!?")) :]
                and word not in _MAY_BE_ASKED
                and not (word == "reject" and "reason" in found)
            ):
                return None
            plan, reason, place, cluster = (found.get(name, "") for name in ("plan", "reason", "place", "cluster"))
            every = word == "unfreeze" and _EVERY.match(said) is not None
            ambiguous = not plan and (word in ("assent", "diff", "confirm") or _AMBIGUOUS.search(said) is not None)
            place, namespace = ("", place) if {"before", "after"} & found.keys() else (place, "")
            return Control(word, plan.lower(), reason, place, cluster, _seconds(found), namespace, every, ambiguous)
    return None


def _seconds(found: dict[str, str]) -> int:
    unit = found.get("unit", found.get("whole", "")).lower()
    if not unit:
        return _NAMED_SPANS.get(found.get("named", "").lower(), 0)
    number = found.get("number", "1")
    whole = (1 if number.isalpha() else float(number)) * _SECONDS.get(unit, _SECONDS[unit[0]])
    return int(whole) + 60 * int(found.get("minutes", 0))
