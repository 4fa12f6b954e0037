"""Who people are and what channels are called, asked of Slack and kept in Redis for every edge to share."""

import logging
from collections.abc import Callable

import orjson
from slack_sdk import WebClient

from bot.chat.lookups import cached, require_named
from bot.slack.api import Refused, calling_slack
from core import directory
from core.delivery import TryLater
from core.request import Conversation, Sender
from core.runtime import Runtime
from core.values import Json

log = logging.getLogger(__name__)


class Workspace:
    def __init__(self, runtime: Runtime, client: WebClient, identity: Json) -> None:
        """`identity` is the answer to `auth.test`."""
        self.bot: str = identity["user_id"]
        self._team, self._enterprise = identity["team_id"], identity.get("enterprise_id")
        self._runtime, self._store, self._client = runtime, runtime.store, client

    def sender(self, user: str) -> Sender:
        return Sender.model_validate({"platform": "slack", "id": user, **self._cached("user", user, self._user)})

    def known_name(self, user: str) -> str:
        """Never asks Slack: a message can mention more people than there is time to look up."""
        return str(orjson.loads(self._store.redis.get(self._key("user", user)) or b"{}").get("name") or user)

    def conversation(self, channel: str, thread: str, shared: bool = False) -> Conversation:
        """Refuses a channel that another organisation can read, unless the config names it by id."""
        if channel.startswith(("D", "U", "W")):  # a person's id stands for the direct conversation with them
            return Conversation(platform="slack", channel=channel, thread=thread, direct=True)
        facts = self._cached("channel", channel, self._channel)
        if shared or facts["shared"]:
            require_named(self._runtime, channel)
        return Conversation(platform="slack", channel=channel, thread=thread, channel_name=facts["name"])

    def refresh_groups(self) -> None:
        """Publishes the members of each group in the config that no edge has refreshed lately."""
        config = self._runtime.config()
        for group in {group.slack for group in config.groups.values()} if config else ():
            turn = self._key("group-turn", group)
            if not self._store.redis.set(turn, 1, nx=True, ex=directory.REFRESH):
                continue
            try:
                with calling_slack():
                    members = self._client.usergroups_users_list(usergroup=group)["users"]
            except TryLater as later:
                log.warning("Could not list the user group %s: %s", group, later)
                self._store.redis.expire(turn, int(later.after or 1))
                continue
            except Refused as refused:
                log.error("Slack will not list the user group %s, so it has no members: %s", group, refused)
                members = []
            directory.publish_members(self._store, group, members)

    def _key(self, kind: str, id: str) -> str:
        return self._store.key(f"slack-{kind}", id)

    def _cached(self, kind: str, id: str, fetch: Callable[[str], Json]) -> Json:
        return cached(self._store, self._key(kind, id), lambda: fetch(id))

    def _user(self, id: str) -> Json:
        try:
            with calling_slack():
                user = self._client.users_info(user=id)["user"]
        except Refused as refused:
            if refused.code in ("user_not_found", "user_not_visible"):
                return {"outsider": "external"}
            raise
        profile = user.get("profile", {})
        name = profile.get("display_name") or profile.get("real_name") or user.get("name", "")
        return {"name": name, "outsider": self._outsider(user)}

    def _outsider(self, user: Json) -> str | None:
        enterprise = user.get("enterprise_user", {}).get("enterprise_id")
        colleague = user.get("team_id") == self._team or (self._enterprise and enterprise == self._enterprise)
        if user.get("is_stranger") or not colleague:
            return "external"
        if user.get("is_bot") or user["id"] == "USLACKBOT":
            return "bot"
        return "guest" if user.get("is_restricted") or user.get("is_ultra_restricted") else None

    def _channel(self, id: str) -> Json:
        with calling_slack():
            channel = self._client.conversations_info(channel=id)["channel"]
        return {"name": channel.get("name", ""), "shared": bool(channel.get("is_ext_shared"))}
