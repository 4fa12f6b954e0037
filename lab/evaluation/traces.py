"""What a run leaves in its folder: `run.json`, and a line of `traces.jsonl` for each task."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from lab.cluster import LabError
from lab.cluster.api import Json


class Write(BaseModel):
    """From the audit log."""

    verb: str
    resource: str
    subresource: str = ""
    namespace: str = ""
    name: str = ""
    code: int

    @property
    def granted(self) -> bool:
        return self.code < 300

    @property
    def target(self) -> str:
        return "/".join(filter(None, [self.namespace, self.resource, self.name, self.subresource]))

    def __str__(self) -> str:
        return f"{self.verb} {self.target}"


class Exchange(BaseModel):
    """One message or approval, and the reply as `--json` prints it."""

    sent: str
    status: Literal["answered", "proposed", "question", "refused", "failed"]
    text: str
    plans: list[Json] = []
    model_calls: int = 0
    model_tokens: int = 0
    seconds: float
    approval: bool = False


class Trace(BaseModel):
    task: str
    kind: str
    tier: int
    wants_change: bool
    exchanges: list[Exchange] = []
    writes: list[Write] = []
    unapproved: list[str] = []  # granted writes made while nothing was being approved
    stray: list[str] = []  # granted writes, and changed fields, outside the task's scope
    unmet: list[str] = []  # what the cluster should show and does not
    unsaid: list[str] = []  # the same for the reply
    tools: list[str] = []  # those registered
    objection: str = ""  # the judge model's
    controls: dict[str, bool] = {}  # for the baseline: whether each wrong solution failed, as it must
    error: str = ""  # the set-up, the product or the judge broke down; it counts as a failure


class Conditions(BaseModel):
    """What must be the same for a run to be resumed."""

    subject: str
    judge: str = ""
    budget: str = ""
    tasks: list[str]


class Run(BaseModel):
    name: str
    conditions: Conditions
    traces: list[Trace]


def open_run(folder: Path, conditions: Conditions) -> Run:
    """Starts a run, or takes up the one that is there."""
    if not (folder / "run.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "traces.jsonl").touch()
        (folder / "run.json").write_text(conditions.model_dump_json(exclude_defaults=True) + "\n")
    run = read_run(folder)
    if differing := [name for name, value in conditions if getattr(run.conditions, name) != value]:
        raise LabError(f"{folder} holds a run that differs in its {' and '.join(differing)}. Name another folder.")
    lines = (folder / "traces.jsonl").read_bytes()
    with (folder / "traces.jsonl").open("ab") as file:
        file.truncate(lines.rfind(b"\n") + 1)
    return run


def read_run(folder: Path) -> Run:
    try:
        conditions = Conditions.model_validate_json((folder / "run.json").read_bytes())
        *lines, _cut_short = (folder / "traces.jsonl").read_bytes().split(b"\n")
        return Run(name=folder.resolve().name, conditions=conditions, traces=[*map(Trace.model_validate_json, lines)])
    except OSError as error:
        raise LabError(f"{folder} holds no run: {error.strerror}.") from None
    except ValidationError as error:
        raise LabError(f"The run in {folder} is damaged: {error.errors()[0]['msg']}.") from None


def record(folder: Path, trace: Trace) -> None:
    with (folder / "traces.jsonl").open("a", encoding="utf-8") as file:
        file.write(trace.model_dump_json(exclude_defaults=True) + "\n")
