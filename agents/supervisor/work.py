"""The state of one turn while it runs. None of it is stored: a turn that is retried starts again."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from agents.models.calling import Models
from agents.models.messages import CHARACTERS_PER_TOKEN
from agents.supervisor.clusters import for_model
from agents.supervisor.controls import Ask, Decline, StaySilent
from agents.supervisor.drafting import Draft
from agents.supervisor.toolbox import Toolbox
from agents.thread import Thread
from agents.turn import Turn
from core.errors import KubehandError
from core.reply import Button, Reply
from tool_store.context import Context

MAX_REPEATS = 2
LONGEST_RESULT = 8_000
LONGEST_HISTORY = 16_000

# Tells the person what is being done, and the rule-based diagnosis once there is one.
Progress = Callable[[str, Reply | None], None]

Ending = str | Ask | Decline | StaySilent | KubehandError  # a string is the model's answer


@dataclass
class Work:
    context: Context
    thread: Thread
    models: Models
    progress: Progress
    without_model: Callable[[Context], Turn]  # the answer for when the model fails
    original_request: str = ""  # what this person asked for, when the request only answers a question about it
    ending: Ending | None = None
    read: list[Reply] = field(default_factory=list)
    looked_at: list[str] = field(default_factory=list)  # in words, including what turned out not to exist
    buttons: list[Button] = field(default_factory=list)
    diagnosis: Reply | None = None
    draft: Draft = field(default_factory=Draft)
    rejected: KubehandError | None = None  # why the latest change could not be drafted, until one is
    repairs: int = 0
    slips: int = 0  # steps in a row in which no call was usable
    calls: set[bytes] = field(default_factory=set)
    repeats: int = 0  # steps that did nothing but repeat earlier calls
    _contexts: dict[str | None, Context] = field(default_factory=dict)

    @cached_property
    def toolbox(self) -> Toolbox:
        return Toolbox(self.context, self.models)

    @property
    def must_answer(self) -> bool:
        return self.repeats >= MAX_REPEATS

    @property
    def room(self) -> int:
        """Characters for the transcript, leaving some for the instructions, the tools and the reply."""
        return max(self.models.current.context * CHARACTERS_PER_TOKEN * 3 // 4 - 8_000, 3_000)

    @property
    def room_for_result(self) -> int:
        return min(LONGEST_RESULT, self.room // 4)

    @property
    def room_for_history(self) -> int:
        return min(LONGEST_HISTORY, self.room // 3)

    @property
    def clusters(self) -> list[str]:
        """Those that it has turned to."""
        return sorted({context.cluster for context in self._contexts.values()})

    def on(self, cluster: str | None) -> Context:
        if cluster not in self._contexts:
            self._contexts[cluster] = for_model(self.context, cluster)
        return self._contexts[cluster]
