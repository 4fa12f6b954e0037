"""The workspace as one person sees it, and what the page may do in their name."""

from typing import Annotated, Literal

from pydantic import Field

from bot.slack.manifest import COMMAND
from core.errors import KubehandError
from core.values import Json, Value
from lab.slack import Message, User
from lab.stage import Stage


class Say(Value):
    do: Literal["say"]
    place: Literal["channel", "direct"]
    thread: str = ""
    text: str
    files: dict[str, str] = {}


class Click(Value):
    do: Literal["click"]
    message: str
    button: str  # its value, since labels repeat


class Answer(Value):
    do: Literal["answer"]
    values: list[str] | None  # `None` closes the modal


class OpenHome(Value):
    do: Literal["home"]


Action = Annotated[Say | Click | Answer | OpenHome, Field(discriminator="do")]


class Desk:
    def __init__(self, stage: Stage, user: User) -> None:
        self._stage, self._slack, self._user = stage, stage.slack, user
        self._channels = {"channel": stage.channel, "direct": stage.slack.dm(user)}
        self._home: Message | None = None

    def view(self) -> Json:
        stage, modal = self._stage, self._slack.modal_of(self._user)
        places = {channel.id: place for place, channel in self._channels.items()}
        return {
            "channel": stage.channel.name,
            "names": {user.id: user.name for user in (stage.engineer, stage.colleague, stage.lead, self._slack.bot)},
            "messages": [
                {
                    "id": id,
                    "place": places.get(message.channel, "home"),
                    "thread": message.thread,
                    "user": message.user,
                    "private": bool(message.only_for),
                    "edited": len(message.versions) > 1,
                    "text": message.text,
                    "blocks": message.blocks,
                    "files": [{"id": file.id, "name": file.name, "size": len(file.content)} for file in message.files],
                    "reactions": list(message.reactions),
                }
                for id, message in self._visible().items()
            ],
            "modal": modal and {"id": modal.id, **modal.view},
        }

    def file(self, id: str) -> bytes:
        for file in (file for message in self._visible().values() for file in message.files if file.id == id):
            return file.content
        raise KubehandError("There is no such file.")

    def act(self, action: Action) -> Json:
        """Gives the `thread` to show, if there is a new one."""
        match action:
            case Say():
                return self._say(action)
            case Click():
                self._click(action)
            case Answer():
                self._answer(action)
            case OpenHome():
                self._home = self._slack.open_home(self._user)
        return {}

    def _say(self, action: Say) -> Json:
        slack, text, channel = self._slack, action.text.strip(), self._channels[action.place]
        if not (text or action.files):
            raise KubehandError("Type a message first.")
        if text.split(" ")[0] == COMMAND:
            if action.thread:
                raise KubehandError("Slack has no slash commands inside threads.")
            slack.command(self._user, channel, text)
            return {}
        # People come here to talk to Kubehand, so a new message in the channel mentions it for them.
        if action.place == "channel" and not action.thread and f"@{slack.bot.name}" not in text:
            text = f"@{slack.bot.name} {text}"
        where = self._message(action.thread) if action.thread else channel
        return {"thread": slack.say(self._user, where, text, files=action.files).thread}

    def _click(self, action: Click) -> None:
        try:
            self._slack.click(self._user, self._message(action.message), action.button)
        except LookupError:
            raise KubehandError("That button has gone: the message was updated.") from None

    def _answer(self, action: Answer) -> None:
        if not (modal := self._slack.modal_of(self._user)):
            raise KubehandError("That dialog is already closed.")
        if action.values is None:
            modal.open = False
        else:
            self._slack.submit(modal, *action.values)

    def _message(self, id: str) -> Message:
        if message := self._visible().get(id):
            return message
        raise KubehandError("There is no such message.")

    def _visible(self) -> dict[str, Message]:
        mine, readers = {channel.id for channel in self._channels.values()}, ("", self._user.id)
        said = {each.ts: each for each in self._slack.transcript if each.channel in mine and each.only_for in readers}
        return said | ({"home": self._home} if self._home else {})
