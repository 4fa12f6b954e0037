"""How each plan fared, in the words that the list of changes, the write-up, digests and the Home page share."""

from collections.abc import Iterable

from core.audit import Entry

_ENDINGS = {"failed": "failed", "unknown": "outcome unknown", "stale": "not run"}
_CHECKS = {
    "verified": "verified",
    "written": "effect not fully checked",
    "partial": "only partly done",
    "failing": "not working afterwards",
    "cleared": "working later, perhaps for another reason",
    "reverted": "reverted by someone else",
    "superseded": "changed again since",
}


def verdicts(entries: Iterable[Entry]) -> dict[str, str]:
    """Return a verdict for each plan that has ended, from entries in the order of time. A failed check stays in it."""
    checks: dict[str, list[str]] = {}
    endings: dict[str, str] = {}
    for entry in entries:
        if entry.event == "check":
            checks.setdefault(entry.plan, []).append(_CHECKS.get(entry.state, "not verified"))
        elif entry.event == "outcome":
            endings[entry.plan] = _ENDINGS.get(entry.state, "not verified yet")
    return endings | {plan: ", then ".join(dict.fromkeys(words)) for plan, words in checks.items()}
