"""A diagnosis as a reply for a phone: the likeliest cause in full, the others a line each."""

import re
from collections.abc import Iterator, Sequence

from cluster.health import assess
from cluster.kinds import WORKLOADS
from cluster.objects import dig, name_of, pod_spec
from core.reply import Bullets, Button, Line, Listing, Paragraph, Part, Reply, Tone, bold, code, paragraph
from core.values import Json
from core.wording import clock, count, duration, series, shorten
from tool_store.diagnosis.causes import SHOWN_LINES, Cause, ObjectName, present
from tool_store.diagnosis.investigation import Diagnosis

_MAX_OTHERS = 6
_MAX_ADVICE = 3
_MAX_IN_DETAIL = 20
_MAX_FIXES = 3


def report(diagnosis: Diagnosis, detailed: bool = False) -> Reply:
    parts = _in_detail(diagnosis) if detailed else _in_brief(diagnosis)
    return Reply(
        tone=_tone(diagnosis),
        headline=f"{diagnosis.snapshot.reader.cluster} · {_headline(diagnosis)}",
        parts=(*parts, *_limits(diagnosis, detailed)),
        buttons=tuple(_buttons(diagnosis, detailed)),
        footer=(f"As of {clock(diagnosis.time)} · rules, no model",),
        findings=tuple(cause.as_finding() for cause in diagnosis.causes),
    )


def styled(text: str) -> Line:
    return tuple(code(piece) if index % 2 else piece for index, piece in enumerate(text.split("`")) if piece)


def _tone(diagnosis: Diagnosis) -> Tone:
    if diagnosis.problems:
        return "problem"
    if "Pod" in diagnosis.snapshot.unseen:
        return "warning"
    return "working" if _unsettled(diagnosis) else "plain" if diagnosis.causes else "success"


def _headline(diagnosis: Diagnosis) -> str:
    verdict = count(len(diagnosis.problems), "problem") if diagnosis.problems else "no problems found"
    if not diagnosis.subjects:
        return ": ".join(present(diagnosis.snapshot.namespace, verdict))
    subject, names = diagnosis.subjects[0], sorted({name_of(each) for each in diagnosis.subjects})
    ref, health = ObjectName.of(subject), assess(subject) if pod_spec(subject) else None
    if len(names) > 1:
        return f"{ref.namespace}/{series(names, most=3)}: {verdict}"
    if not (health and (replicas := re.match(r"(\d+)/(\d+) ready", health.summary))):
        return f"{ref.kind} {ref.place}: {verdict}"
    ready, wanted = map(int, replicas.groups())
    but = f", but {verdict}" if diagnosis.problems and ready >= wanted else ""
    return f"{ref.place}: {ready} of {wanted} ready{but}"


def _in_brief(diagnosis: Diagnosis) -> Iterator[Part]:
    found, advice = diagnosis.problems, diagnosis.causes[len(diagnosis.problems) :]
    if found:
        yield from _explained(diagnosis, found[0], "Likely cause", SHOWN_LINES)
    else:
        yield paragraph(_all_clear(diagnosis))
    yield from _listed(diagnosis, "Also wrong", found[1:], _MAX_OTHERS)
    yield from _listed(diagnosis, "Worth knowing", advice, 0 if found else _MAX_ADVICE)


def _in_detail(diagnosis: Diagnosis) -> Iterator[Part]:
    if not diagnosis.problems:
        yield paragraph(_all_clear(diagnosis))
    for cause in diagnosis.causes[:_MAX_IN_DETAIL]:
        yield from _explained(diagnosis, cause, "Problem" if cause.is_problem else "Advice", 20)
        if cause.fixes:
            yield Listing(text="\n".join(f"# {fix.label}\n{fix.command}" for fix in cause.fixes))
    yield from _listed(diagnosis, "And", diagnosis.causes[_MAX_IN_DETAIL:], 100)


def _explained(diagnosis: Diagnosis, cause: Cause, title: str, log_lines: int) -> Iterator[Part]:
    if cause.symptom and cause.is_problem:
        yield paragraph(f"{_symptom(diagnosis, cause)}{_since(cause.since, diagnosis.time)}.")
    elsewhere = _namespace_prefix(diagnosis, cause) if diagnosis.snapshot.namespace else ""
    yield paragraph(bold(f"{title}:"), " ", *styled(elsewhere + cause.text))
    lines = cause.output.lines[-log_lines:] if cause.output else ()
    only_line = cause.output.last_line if cause.output and len(lines) == 1 else ""
    news = any(each.name not in cause.text for each in cause.affected)
    if evidence := present(*cause.evidence, only_line, cause.reach if news else ""):
        yield Bullets(lines=tuple(map(styled, evidence)))
    if len(lines) > 1:
        yield Listing(text="\n".join(shorten(line, 200) for line in lines), keep="end")
    if cause.next_step and not cause.fixes:
        yield paragraph(bold("Next:"), " ", *styled(cause.next_step))


def _listed(diagnosis: Diagnosis, title: str, causes: Sequence[Cause], most: int) -> Iterator[Part]:
    if not causes or not most:
        return
    lines = [styled(f"{_namespace_prefix(diagnosis, cause)}{cause.text}") for cause in causes[:most]]
    more = [(f"{len(causes) - most:,} more; ask about one namespace or name",)] if len(causes) > most else []
    yield paragraph(bold(f"{title}:"))
    yield Bullets(lines=(*lines, *more))


def _limits(diagnosis: Diagnosis, detailed: bool) -> Iterator[Part]:
    lines: list[Line] = []
    unexplained = not diagnosis.problems or diagnosis.problems[0].code == "unexplained"
    if diagnosis.ruled_out and (detailed or (unexplained and (diagnosis.subjects or diagnosis.problems))):
        lines.append((f"Ruled out: {series(diagnosis.ruled_out, most=40 if detailed else 16)}.",))
    if diagnosis.not_checked:
        lines.append((f"Not checked: {'; '.join(diagnosis.not_checked[:5])}.",))
    if lines:
        yield Paragraph(lines=tuple(lines))


def _all_clear(diagnosis: Diagnosis) -> str:
    if unsettled := _unsettled(diagnosis):
        states = [f"{ObjectName.of(obj).name} ({summary})" for obj, summary in unsettled]
        return f"Still under way, with nothing failing so far: {series(states, most=4)}."
    if "Pod" in diagnosis.snapshot.unseen:
        return "I found nothing wrong, but I could not see the pods."
    if diagnosis.subjects:
        serving = any(pod_spec(obj) and dig(obj, "status", "readyReplicas") for obj in diagnosis.subjects)
        beyond = " If users see errors, the cause is in the application or outside the cluster."
        return "Kubernetes reports nothing failing." + (beyond if serving and not diagnosis.causes else "")
    kinds = {obj["kind"] for obj in diagnosis.examined}
    if running := [obj for obj in diagnosis.examined if pod_spec(obj)]:
        return f"I looked at {count(len(running), 'workload')}. Every pod that should be running is ready."
    if len(kinds) == 1:
        return f"I looked at {count(len(diagnosis.examined), f'{kinds.pop()} object')}."
    return "No workloads run here, and nothing else reports trouble." if kinds else "There are none to look at."


def _unsettled(diagnosis: Diagnosis) -> list[tuple[Json, str]]:
    workloads = {
        ObjectName.of(obj): obj for obj in diagnosis.examined if pod_spec(obj) and not dig(obj, "spec", "suspend")
    }
    judged = ((obj, assess(obj)) for obj in workloads.values())
    return [(obj, health.summary) for obj, health in judged if health and health.state == "progressing"]


def _buttons(diagnosis: Diagnosis, detailed: bool) -> Iterator[Button]:
    """Only the first cause's fixes, so that no button is a surprise."""
    first, cluster = dig(diagnosis.causes, 0), diagnosis.snapshot.reader.cluster
    for index, fix in enumerate(first.fixes[:_MAX_FIXES] if first else ()):
        yield Button(
            label=fix.label, action=fix.command, style="default" if index or not first.is_problem else "primary"
        )
    if first and first.output:
        yield Button(label="Logs", action=first.output.command)
    if first and not detailed:
        yield Button(label="Evidence", action=f"evidence for {_what(diagnosis)} on {cluster}")


def _what(diagnosis: Diagnosis) -> str:
    if not diagnosis.subjects:
        return f"namespace/{diagnosis.snapshot.namespace}" if diagnosis.snapshot.namespace else "everything"
    ref = ObjectName.of(diagnosis.subjects[0])
    return f"{ref.kind.lower()}/{ref.name}" + (f" in {ref.namespace}" if ref.namespace else "")


def _since(since: float | None, now: float) -> str:
    if since is None:
        return ""
    return f" since {clock(since)}" if now - since < 20 * 3600 else f" for {duration(now - since)}"


def _symptom(diagnosis: Diagnosis, cause: Cause) -> str:
    """Where no name was asked about, it also says who suffers."""
    if diagnosis.subjects:
        return cause.symptom
    victim = next((ref for ref in (cause.culprit, *cause.affected) if ref.kind in WORKLOADS), cause.culprit)
    place = victim.name if diagnosis.snapshot.namespace else victim.place
    return f"{place}: {cause.symptom if cause.symptom[1].isupper() else cause.symptom[0].lower() + cause.symptom[1:]}"


def _namespace_prefix(diagnosis: Diagnosis, cause: Cause) -> str:
    namespace = cause.culprit.namespace
    return f"{namespace}: " if namespace and namespace != diagnosis.snapshot.namespace else ""
