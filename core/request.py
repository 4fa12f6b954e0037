"""What an edge hands to the workers: a message or a click, from someone, somewhere."""

import hashlib
import time
from typing import Literal

from pydantic import Field

from core.values import Value

Platform = Literal["slack", "teams", "terminal"]

TEAMS_CHANNELS = ("@thread.tacv2", "@thread.skype")  # how their ids end; a chat, which has no threads, ends otherwise
MAX_CHARACTERS = 200_000  # of a message together with its attached files
MAX_QUOTED = 8_000
MAX_AGE = 10 * 60  # Slack can deliver an event hours late, when nobody wants it done any more


def stable_id(*parts: str) -> str:
    """An id that is the same for every delivery of one event, and is safe in a Redis key or an RQ job."""
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:24]


def on_cluster(cluster: str, text: str) -> str:
    """Any message, as one about that cluster."""
    return f"on {cluster}: {text}"


class Sender(Value):
    platform: Platform
    id: str
    name: str = ""
    outsider: Literal["guest", "bot", "external"] | None = None

    @property
    def key(self) -> str:
        return f"{self.platform}:{self.id}"


class Conversation(Value):
    """One thread. With no `thread`, messages are posted to the channel itself, which may be a person's id."""

    platform: Platform
    channel: str
    thread: str = ""
    channel_name: str = ""
    direct: bool = False

    @property
    def key(self) -> str:
        return stable_id(self.platform, self.channel, self.thread)

    @property
    def channel_key(self) -> str:
        return stable_id(self.platform, self.channel)


class Decision(Value):
    """A click on a plan's card. Nothing in it is trusted: a worker checks the clicker and the digest."""

    verb: Literal["approve", "confirm", "reject", "undo", "refresh", "diff", "reveal"]
    plan: str
    digest: str = ""  # empty when the plan's id was typed rather than clicked
    reason: str = ""


class Request(Value):
    id: str
    sender: Sender
    conversation: Conversation
    text: str = ""
    files: tuple[str, ...] = ()  # the text of each attached file
    quoted: str | None = ""  # someone else's message at the top of the thread; `None` if it could not be read
    decision: Decision | None = None
    message: str = ""  # the platform's id of the message, to react to
    addressed: bool = True  # false for talk in a joined thread that does not mention the bot
    public: bool = False  # said in a channel that anyone in the organisation may read
    cluster: str | None = None
    default_cluster: str | None = None  # a terminal's current context, which a thread's own choice overrides
    namespace: str | None = None
    follows: str = ""  # the plan whose end started this request, in which nobody spoke
    sent_at: float = Field(default_factory=time.time)
