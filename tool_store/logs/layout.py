"""How logs are shown: line by line, or as patterns with their counts."""

from collections.abc import Sequence

from core.reply import Listing, Part, bold, paragraph
from core.wording import count, shorten
from tool_store.logs.patterns import SHOWN_LENGTH, LogPattern, merged
from tool_store.logs.reading import Log

_FREQUENT = 6
_RARE_ERRORS = 8
_RARE_OTHERS = 4


def one_after_another(logs: Sequence[Log], timestamps: bool, prefix: bool) -> list[str]:
    """Return each log's lines in turn, as kubectl prints them."""
    return [
        (f"[pod/{log.source.pod}/{log.source.container}] " if prefix else "") + _stamped(when, text, timestamps)
        for log in logs
        for when, text in log.latest
    ]


def interleaved(logs: Sequence[Log], timestamps: bool) -> list[str]:
    """Return the lines in order of time, each marked with just enough to tell where it came from."""
    pods, containers = {log.source.pod for log in logs}, {log.source.container for log in logs}
    endings = {pod: pod.rpartition("-")[2] for pod in pods}
    alike = len(set(endings.values())) == len(pods) and len({pod.rpartition("-")[0] for pod in pods}) == 1
    lines = []
    for log in logs:
        pod = endings[log.source.pod] if alike else log.source.pod
        mark = "/".join([*([pod] if len(pods) > 1 else []), *([log.source.container] if len(containers) > 1 else [])])
        lines += [(when, f"[{mark}] {_stamped(when, text, timestamps)}") for when, text in log.latest]
    return [line for _, line in sorted(lines, key=lambda each: each[0])]


def _stamped(when: str, text: str, timestamps: bool) -> str:
    return f"{when} {text}" if timestamps and when else text


def folded(logs: Sequence[Log]) -> tuple[list[Part], int]:
    """Return the patterns of errors and then of other lines, and the number of lines that they leave out."""
    patterns = merged(pattern for log in logs for pattern in log.patterns)
    several = len({log.source.pod for log in logs}) > 1
    parts: list[Part] = []
    left_out = sum(log.forgotten for log in logs)
    others = "Other lines" if any(pattern.error for pattern in patterns) else "Lines, none that looks like an error"
    for title, error, rare in (("Errors", True, _RARE_ERRORS), (others, False, _RARE_OTHERS)):
        group = [pattern for pattern in patterns if pattern.error == error]
        shown = group[:_FREQUENT] + _rarest(group[_FREQUENT:], rare)
        left_out += sum(pattern.count for pattern in group) - sum(pattern.count for pattern in shown)
        if group:
            some = f"{len(shown)} of " if len(shown) < len(group) else ""
            summary = f": {sum(pattern.count for pattern in group):,}, in {some}{count(len(group), 'pattern')}"
            parts += [paragraph(bold(title), summary), _listing(shown, several)]
    return parts, left_out


def earlier_errors(log: Log) -> list[Part]:
    """Return the errors that are in the window but not among the lines shown."""
    first_shown = log.latest[0][0] if log.latest else ""
    errors = merged(pattern for pattern in log.patterns if pattern.error and pattern.last < first_shown)
    shown = errors[:2] + _rarest(errors[2:], 4)
    more = f" ({len(shown)} of {len(errors)} kinds)" if len(shown) < len(errors) else ""
    return [paragraph(bold("Errors before these lines"), more), _listing(shown, False)] if errors else []


def _rarest(patterns: list[LogPattern], limit: int) -> list[LogPattern]:
    newest_first = sorted(patterns, key=lambda pattern: pattern.last, reverse=True)
    return sorted(newest_first, key=lambda pattern: pattern.count)[:limit][::-1]


def _listing(patterns: list[LogPattern], several: bool) -> Listing:
    lines = []
    for pattern in patterns:
        where = count(len(pattern.pods), "pod") if len(pattern.pods) > 1 else next(iter(pattern.pods))
        when = f"{'last' if pattern.count > 1 else 'at'} {pattern.last[11:19]}" if pattern.last else ""
        about = ", ".join(filter(None, [where if several else "", when if pattern.error or pattern.count == 1 else ""]))
        text = shorten(pattern.text, SHOWN_LENGTH[pattern.error])
        lines.append(f"{pattern.count:,}× {text}" + (f"  ({about})" if about else ""))
        lines += [f"    {shorten(frame, 120)}" for frame in pattern.frames]
    return Listing(text="\n".join(lines))
