"""What an alert is about, or the question of which cluster that is."""

from core.errors import Question
from core.ref import Ref
from core.tool_call import ask
from core.values import Value
from core.wording import series

MAX_CHOICES = 5
WHY = "why?"


class AlertTargets(Value):
    cluster: str
    namespace: str = ""
    targets: tuple[Ref, ...] = ()
    remark: str = ""

    @property
    def subject(self) -> Ref | None:
        return self.targets[0].on(self.cluster) if len(self.targets) == 1 else None


class ClusterQuestion(Value):
    """Until it is answered, nothing in the alert's thread may fall back on the channel's usual cluster."""

    reason: str  # a sentence
    choices: tuple[str, ...]
    alerts: dict[str, str] = {}  # their text, by the cluster label in lower case; under "" for all of them
    answered: bool = False

    def asking(self, message: str) -> Question:
        """Return the question, with buttons that send `message` again about each cluster."""
        choices = {name: ask(message, name) for name in self.choices[:MAX_CHOICES]}
        several = f"Which cluster do you mean: {series(self.choices, 'or')}?"
        only = f"I can only reach {series(self.choices)} from here. Is that the cluster you mean?"
        return Question(f"{self.reason} {several if len(self.choices) > 1 else only}", choices)
