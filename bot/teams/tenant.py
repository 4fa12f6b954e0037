"""Who people are, what channels are called and where to reach either, kept in Redis for every edge to share."""

from typing import cast

from bot.chat.buttons import RETENTION
from bot.chat.lookups import cached, require_named
from bot.teams.activities import Activity
from bot.teams.credentials import BotToken
from bot.teams.framework import Connector, Refused
from bot.teams.settings import TeamsSettings
from core.channels import ChannelFacts, note_facts
from core.rates import Window, pace
from core.request import Conversation, Sender
from core.runtime import Runtime
from core.values import Json

SEND_TIMEOUT = 10
LOOKUP_TIMEOUT = 2  # for calls made while Teams waits for an answer
REMEMBERED = 365 * 24 * 3600
_PER_CONVERSATION = ((7, 1), (8, 2), (60, 30), (1800, 3600))  # sends, and in how many seconds
_PER_TENANT = Window("teams", 30, 1)


class Tenant:
    def __init__(self, runtime: Runtime, settings: TeamsSettings, token: BotToken) -> None:
        self._runtime, self._store, self._settings = runtime, runtime.store, settings
        self.sending = Connector(settings, token, self._service_url, SEND_TIMEOUT)
        self._asking = Connector(settings, token, self._service_url, LOOKUP_TIMEOUT)

    def wait_for_turn(self, conversation: str) -> None:
        """Keeps one more send or update within the rates that Teams publishes."""
        windows = (Window(f"teams:{seconds}:{conversation}", most, seconds) for most, seconds in _PER_CONVERSATION)
        pace(self._runtime, _PER_TENANT, *windows)

    def heard(self, activity: Activity) -> None:
        """Notes the tenant's regional service URL, which is also right for conversations that the bot starts."""
        self._store.redis.set(self._key("service-url"), activity.service_url, ex=REMEMBERED)
        if activity.direct and activity.channel:
            self._store.redis.set(self._key("chat", named_sender(activity).id), activity.channel, ex=REMEMBERED)

    def sender(self, activity: Activity) -> Sender:
        sender = named_sender(activity)
        if sender.outsider:
            return sender
        # By this id, unlike the directory's, the bot can write to a team's member who has not installed it.
        self._store.redis.set(self._key("account", sender.id), activity.sender.id, ex=REMEMBERED)
        facts = cached(self._store, self._key("user", sender.id), lambda: self._standing(activity))
        return sender.model_copy(update=facts)

    def conversation(self, activity: Activity) -> Conversation:
        team, name = activity.channel_data.team.id, ""
        if activity.channel_data.channel.type == "shared":
            require_named(self._runtime, activity.channel)
        if team:
            key = self._key("channel", activity.channel)
            name = cached(self._store, key, lambda: self._channel(team, activity.channel))["name"]
            facts = ChannelFacts(name=name, team=team, shared=activity.channel_data.channel.type == "shared")
            note_facts(self._store, named_conversation(activity), facts)
        return named_conversation(activity).model_copy(update={"channel_name": name})

    def chat_with(self, person: str) -> str:
        """The id of the personal chat. Raises `Refused` if the bot may not start one."""
        if not (chat := self._read("chat", person := person.lower())):
            chat = self.sending.open_chat(self._read("account", person) or person)
            self._store.redis.set(self._key("chat", person), chat, ex=REMEMBERED)
        return chat

    def note_origin(self, chat: str, message: str, origin: Conversation) -> None:
        """A private answer has to go to the personal chat, but its buttons act where the question was asked."""
        self._store.redis.set(self._key("origin", chat, message), origin.model_dump_json(), ex=RETENTION)

    def origin(self, click: Activity) -> Conversation | None:
        found = self._read("origin", click.channel, click.reply_to_id or "") if click.direct else ""
        return Conversation.model_validate_json(found) if found else None

    def _standing(self, activity: Activity) -> Json:
        try:
            member = self._asking.member(activity.channel, activity.sender.id)
        except Refused as refused:
            if refused.status == 404:
                return {"outsider": "external"}
            raise
        if not self._settings.is_tenant(member.get("tenantId") or "") or member.get("userRole") == "anonymous":
            return {"outsider": "external"}
        guest = member.get("userRole") == "guest" or "#EXT#" in (member.get("userPrincipalName") or "").upper()
        return {"outsider": "guest" if guest else None}

    def _channel(self, team: str, id: str) -> Json:
        names = {each["id"]: each.get("name") or "General" for each in self._asking.channels(team)}  # it has no name
        return {"name": names.get(id, "")}

    def _service_url(self) -> str:
        heard = self._read("service-url")
        return heard if self._settings.trusts(heard) else self._settings.service_url

    def _key(self, kind: str, *ids: str) -> str:
        return self._store.key(f"teams-{kind}", *ids)

    def _read(self, kind: str, *ids: str) -> str:
        return cast(bytes, self._store.redis.get(self._key(kind, *ids)) or b"").decode()


def named_sender(activity: Activity) -> Sender:
    """As far as the activity alone tells. A person's id is their Microsoft Entra object id."""
    account = activity.sender
    is_bot = account.role == "bot" or account.id.startswith("28:")
    return Sender(
        platform="teams",
        id=(account.aad_object_id or "").lower() or account.id,
        name=account.name or "",
        outsider="bot" if is_bot else None if account.aad_object_id else "external",
    )


def named_conversation(activity: Activity) -> Conversation:
    """A personal chat goes by its person's id, so it is the same conversation whichever side started it."""
    person = (activity.sender.aad_object_id or "").lower() if activity.direct else ""
    return Conversation(
        platform="teams", channel=person or activity.channel, thread=activity.thread, direct=activity.direct
    )
