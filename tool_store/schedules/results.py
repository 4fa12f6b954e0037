"""How schedules are shown."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from core.reply import Bullets, Button, Line, Paragraph, Part, Reply, bold, joined, paragraph, say
from core.tool_call import ToolCall, call
from core.wording import count
from tool_store.context import Context
from tool_store.result import Facts, Result
from tool_store.schedules.record import ScheduleRecord

NONE_HERE = (
    "Nothing is scheduled in this channel. "
    'Set one with, for example, "every weekday at 9am Berlin time, post a digest here".'
)
MAX_WITH_BUTTONS = 8


@dataclass(frozen=True, kw_only=True)
class ScheduleList(Result):
    records: list[ScheduleRecord]
    now: float

    def render(self) -> Reply:
        if not self.records:
            return say(NONE_HERE)
        buttons = tuple(
            button.but(label=f"{button.label} {record.id}", under=index)
            for index, record in enumerate(self.records[:MAX_WITH_BUTTONS])
            for button in _buttons(record)
        )
        parts = (Paragraph(lines=tuple(self._lines(record))) for record in self.records)
        return self.reply(f"{count(len(self.records), 'schedule')} in this channel", *parts, buttons=buttons)

    def _lines(self, record: ScheduleRecord) -> Iterator[Line]:
        coming = [f"Next: {record.timing.local(run)}." for run in islice(record.timing.after(self.now), 1)]
        yield (bold(f"{record.id}: {record.what}"),)
        yield (f"Runs {record.timing}, as {record.runs_as}{'' if record.author else ' (from the config)'}.",)
        yield (_state(record) or "".join(coming),)


@dataclass(frozen=True, kw_only=True)
class ScheduleChanges(Result):
    changes: list[Facts]

    def render(self) -> Reply:
        return joined([each.render() for each in self.changes])


@dataclass(frozen=True, kw_only=True)
class SchedulesToRun(Result):
    """A schedule holds a sentence, which a tool cannot parse, so `agents.schedule_runs` runs these."""

    context: Context
    records: list[ScheduleRecord]

    def render(self) -> Reply:
        return Reply()


def described(record: ScheduleRecord, verdict: str, now: float, *notes: Part) -> Facts:
    """Return a schedule with its next three runs and its buttons."""
    timing, state = str(record.timing), _state(record)
    runs = Bullets(lines=tuple((record.timing.local(run),) for run in islice(record.timing.after(now), 3)))
    summary = paragraph(f"{timing[0].upper()}{timing[1:]}. {state or 'Next runs:'}")
    return Facts(
        tone="success",
        headline=f"{verdict}: {record.what}",
        parts=(summary, *notes) if state else (summary, runs, *notes),
        buttons=_buttons(record),
        footer=(f"Posts here · reads as {record.runs_as} · {record.id}",),
    )


def schedule_call(verb: str, id: str) -> ToolCall:
    """Return the call that runs, pauses, resumes or deletes that schedule."""
    return call("run_schedules", words=[id]) if verb == "run" else call("manage_schedules", verb=verb, words=[id])


def _state(record: ScheduleRecord) -> str:
    if record.paused_by:
        return f"Paused by {record.paused_by}."
    return f"Stopped: {record.runs_as} may no longer use me here." if record.stopped else ""


def _buttons(record: ScheduleRecord) -> tuple[Button, ...]:
    verbs = {"Run now": "run"} | ({"Resume": "resume"} if _state(record) else {"Pause": "pause"})
    verbs |= {"Delete": "delete"} if record.author else {}
    return tuple(Button(label=label, action=(schedule_call(verb, record.id),)) for label, verb in verbs.items())
