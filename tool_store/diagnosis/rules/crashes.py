"""Containers that start and then die, or never get through their init containers."""

import re
from collections.abc import Iterator
from dataclasses import replace

from cluster.objects import dig
from cluster.quantities import format_memory, parse_quantity
from core.wording import count, duration
from tool_store.diagnosis.ailments import Ailment, is_failing
from tool_store.diagnosis.case import Case
from tool_store.diagnosis.causes import Cause, Rank, present, quote, said
from tool_store.diagnosis.fixes import container_patch
from tool_store.diagnosis.output import ERROR
from tool_store.diagnosis.rules.kubelet import innermost
from tool_store.diagnosis.rules.logs import behind_the_errors

_EXIT_CODES = {
    126: "its command is not executable",
    127: "a command was not found",
    132: "illegal instruction",
    134: "it aborted",
    135: "bus error",
    137: "it was killed",
    139: "segmentation fault",
    143: "it was told to stop",
}
_IN_THE_LOG = (
    (r"exec format error", "The image is built for another architecture."),
    (r"[Rr]ead-only file system", "It writes to a read-only file system."),
    (r"[Aa]ddress already in use", "Its port is already in use, perhaps by another container of the pod."),
    (r"[Nn]o space left on device", "A disk or volume is full."),
    (r"OutOfMemoryError|heap out of memory", "It ran out of heap."),
    (r"[Pp]ermission denied|Operation not permitted", "It lacks a permission; check its user and capabilities."),
)
_SLOW_INIT = 2 * 60
_SMALLEST_LIMIT = 32 * 1024**2


def cannot_start(case: Case, ailment: Ailment) -> Iterator[Cause]:
    if not _failing(case, ailment):
        return
    hook = case.message(ailment.pods, "FailedPostStartHook") if dig(ailment.container, "lifecycle", "postStart") else ""
    if hook or ailment.reason == "PostStartHookError":
        text = f"The postStart hook of {ailment.who} fails, so the container is killed each time it starts."
        words = said("Kubelet", ailment.message if ailment.reason == "PostStartHookError" else "")
        yield replace(ailment.cause("hook", "Crashing", text, ailment.tally, words), fields=("lifecycle", "image"))
    elif ailment.reason == "RunContainerError" or ailment.ended.get("reason") in ("StartError", "ContainerCannotRun"):
        message = innermost(ailment.ended.get("message") or ailment.message)
        if re.search(r"OOM-killed|memory limit too low|memory\.limit", message):
            yield _memory(case, ailment)
            return
        why = (
            "a volume cannot be mounted at its path" if "error mounting" in message else "the runtime reports an error"
        )
        if command := re.search(r'exec: "([^"]*)"', message):
            fault = "is not in the image" if re.search(r"no such file|not found", message) else "is not executable"
            why = f"its command {quote(command[1])} {fault}"
        cause = ailment.cause(
            "cannot-start",
            "Not starting",
            f"{ailment.who} cannot start: {why}.",
            ailment.tally,
            said("Runtime", message),
        )
        yield replace(cause, fields=("*",))


def out_of_memory(case: Case, ailment: Ailment) -> Iterator[Cause]:
    if _failing(case, ailment) and ailment.ended.get("reason") == "OOMKilled":
        yield _memory(case, ailment)


def exiting(case: Case, ailment: Ailment) -> Iterator[Cause]:
    if not (_failing(case, ailment) and ailment.ended):
        return
    output, code = ailment.output(case), ailment.ended.get("exitCode", 0)
    if code == 137 and dig(ailment.container, "resources", "limits", "memory"):
        # The runtime can miss the kernel's notice, above all when it is a child process that is killed.
        cause = _memory(case, ailment)
        yield replace(
            cause,
            text=cause.text.replace(" needs ", " probably needs "),
            evidence=(f"Killed with exit code 137; {ailment.tally}",),
        )
        return
    if deeper := behind_the_errors(case, ailment.workload, ailment.pod, output):
        crash = f"{ailment.who} exits with code {code}: {ailment.tally}"
        for cause in deeper:
            evidence, shown = (*cause.evidence, crash), cause.output or output
            yield replace(cause, symptom="Crashing", since=ailment.since, evidence=evidence, output=shown)
        return
    meaning = f" ({_EXIT_CODES[code]})" if code in _EXIT_CODES else ""
    hint = next(
        (f" {words}" for pattern, words in _IN_THE_LOG if re.search(pattern, "\n".join(output.lines[-10:]))), ""
    )
    looping = ailment.pod["spec"].get("restartPolicy") != "Never"
    text = f"{ailment.who} {'keeps crashing' if looping else 'failed'} with exit code {code}{meaning}.{hint}"
    step = "" if output.lines else "It printed nothing; check its command and arguments."
    if code == 0:
        text = f"{ailment.who} keeps finishing with exit code 0, and is restarted because it is expected to stay up."
        step = "Keep its main process in the foreground, or make it a Job."
    error = next((line for line in output.lines[-20:] if ERROR.search(line)), "")
    first_error = f"First error: {quote(error)}" if error and error not in output.lines[-4:] else ""
    evidence = (ailment.tally, first_error, said("Its last message", ailment.ended.get("message")))
    cause = ailment.cause("crash", "Crashing" if looping else "Failing", text, *evidence)
    yield replace(cause, output=output, fields=("*",), next_step=step)


def stuck_in_init(case: Case, ailment: Ailment) -> Iterator[Cause]:
    """A migration may take long, so time alone counts for little; a log that repeats itself says more."""
    started = dig(ailment.status, "state", "running", "startedAt")
    if not (ailment.is_init and started):
        return
    output, waited = ailment.output(case, ended=False), case.age(started)
    if deeper := behind_the_errors(case, ailment.workload, ailment.pod, output, waiting=True):
        yield from (replace(cause, symptom="Not starting", since=ailment.since) for cause in deeper)
        return
    repeating = waited > 15 and len(output.lines) >= 3 and output.lines.count(output.lines[-1]) >= 3
    text = f"{ailment.who} has not finished after {duration(waited)}, and the other containers wait for it."
    cause = replace(ailment.cause("init", "Not starting", text, ailment.tally), output=output, fields=("*",))
    yield cause if repeating or waited > _SLOW_INIT else replace(cause, rank=Rank.ADVICE)


def _failing(case: Case, ailment: Ailment) -> bool:
    return bool(ailment.status) and is_failing(case, ailment.pod, ailment.status)


def _memory(case: Case, ailment: Ailment) -> Cause:
    limit = dig(ailment.container, "resources", "limits", "memory")
    killed = ailment.tally.replace(pods := count(len(ailment.pods), "pod"), f"{pods} OOMKilled")
    why = f"needs more than its memory limit of {limit}" if limit else "has no memory limit, and its node ran out"
    cause = ailment.cause("oom", "Running out of memory", f"{ailment.who} {why}.", killed)
    fix = None
    if limit:
        raised = format_memory(max(2 * parse_quantity(limit), _SMALLEST_LIMIT))
        fields = {"resources": {"limits": {"memory": raised}}}
        fix = container_patch(
            case.snapshot.reader.cluster, f"Raise limit to {raised}", ailment.workload, ailment.status["name"], fields
        )
    step = "Raise the limit." if limit else "Give it a memory request and limit."
    return replace(cause, output=ailment.output(case), fixes=present(fix), fields=("*",), next_step=step)
