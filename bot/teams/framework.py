"""The only module that imports botbuilder, which is no longer maintained. Plain JSON goes in and out.

It uses the library's token validation and connector, but not its adapter, which turns authentication off when the app
id is empty, accepts emulator and skill tokens, checks neither tenant nor service URL, and fails on `Action.Execute`.
"""

import asyncio
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from botbuilder.schema import Activity, ChannelAccount, ConversationParameters, Mention
from botframework.connector import ConnectorClient
from botframework.connector.auth import ChannelValidation, JwtTokenExtractor, SimpleCredentialProvider
from botframework.connector.teams import TeamsConnectorClient
from jwt.algorithms import RSAAlgorithm
from msrest.authentication import BasicTokenAuthentication
from msrest.exceptions import ClientException, HttpOperationError

from bot.teams.credentials import BotToken, SigningKeys
from bot.teams.settings import TeamsSettings
from core.delivery import TryLater, Undeliverable
from core.values import Json

CHANNEL = "msteams"
MAX_PAGE = 500  # members

_PASSING = (401, 408, 412, 429)  # and every 5xx


class Unauthorized(Exception):
    pass


class TeamsRefused(Undeliverable):
    def __init__(self, status: int, code: str) -> None:
        super().__init__(f"{code} (HTTP {status})" if status else code)
        self.status = status


def vouched_service_url(authorization: str, settings: TeamsSettings, keys: SigningKeys) -> str:
    """Return the token's service URL. Raises `Unauthorized` unless it was signed for Teams and for this bot."""

    async def key(id: str) -> SimpleNamespace:
        found = keys.find(id)
        if found is None or CHANNEL not in found.get("endorsements", ()):  # the library lets an unendorsed key pass
            raise Unauthorized("not signed with a key of Teams")
        return SimpleNamespace(public_key=RSAAlgorithm.from_jwk(found), endorsements=found["endorsements"])

    async def claims() -> Json:
        rules = ChannelValidation.TO_BOT_FROM_CHANNEL_TOKEN_VALIDATION_PARAMETERS
        extractor = JwtTokenExtractor(rules, settings.openid_url, ["RS256"])
        extractor.open_id_metadata = SimpleNamespace(get=key)
        identity = await extractor.get_identity_from_auth_header(authorization, CHANNEL)
        await ChannelValidation.validate_identity(identity, SimpleCredentialProvider(settings.app_id, ""))
        return dict(identity.claims)

    try:
        found = asyncio.run(claims())
    except Exception as error:  # the library raises anything, bare `Exception` included
        raise Unauthorized(str(error) if isinstance(error, Unauthorized) else type(error).__name__) from None
    if "exp" not in found or not isinstance(found.get("serviceurl"), str):
        raise Unauthorized("no expiry or no service URL")
    return str(found["serviceurl"])


class Connector:
    """Calls to Teams. A failure is `TryLater` or `TeamsRefused`; nothing is retried here, which could post twice."""

    def __init__(
        self, settings: TeamsSettings, token: BotToken, service_url: Callable[[], str], timeout: float
    ) -> None:
        self._settings, self._token, self._service_url, self._timeout = settings, token, service_url, timeout

    def send(self, conversation: str, activity: Json) -> str:
        """Post the activity, and return the new message's id."""
        sent = self._call(lambda api: api.conversations.send_to_conversation(conversation, _model(activity), raw=True))
        return str(sent.get("id", ""))

    def update(self, conversation: str, id: str, activity: Json) -> None:
        self._call(
            lambda api: api.conversations.update_activity(conversation, id, _model(activity | {"id": id}), raw=True)
        )

    def open_chat(self, person: str) -> str:
        """Return the id of the bot's personal chat with someone."""
        tenant = self._settings.tenant_id
        parameters = ConversationParameters(
            is_group=False,
            bot=ChannelAccount(id=f"28:{self._settings.app_id}"),
            members=[ChannelAccount(id=person)],
            tenant_id=tenant,
            channel_data={"tenant": {"id": tenant}},
        )
        return str(self._call(lambda api: api.conversations.create_conversation(parameters, raw=True))["id"])

    def member(self, conversation: str, person: str) -> Json:
        return self._call(lambda api: api.conversations.get_conversation_member(conversation, person, raw=True))

    def members(self, conversation: str, page: str) -> tuple[list[Json], str]:
        """Return one page of a conversation's members, and the token of the next page if there is one."""
        found = self._call(
            lambda api: api.conversations.get_teams_conversation_paged_members(
                conversation, MAX_PAGE, page or None, raw=True
            )
        )
        return list(found["members"]), found.get("continuationToken") or ""

    def channels(self, team: str) -> list[Json]:
        found = self._call(lambda api: api.teams.get_teams_channels(team, raw=True), TeamsConnectorClient)
        return list(found.get("conversations") or ())

    def _call(self, request: Callable[[Any], Any], client: Any = ConnectorClient) -> Json:
        url = self._service_url()
        if not self._settings.trusts(url):
            raise TeamsRefused(0, "the service URL is not that of Teams")
        api = client(BasicTokenAuthentication({"access_token": self._token.get()}), base_url=url)
        api.config.connection.timeout, api.config.redirect_policy.allow = self._timeout, False
        retry = api.config.retry_policy.policy  # changed in place, since the session already holds it
        retry.total, retry.status_forcelist = False, ()
        with api:
            try:
                response = request(api).response
            except HttpOperationError as error:
                raise self._sorted(error) from None
            except (ClientException, OSError) as error:
                raise TryLater(type(getattr(error, "inner_exception", None) or error).__name__) from None
            return dict(response.json()) if response.content else {}

    def _sorted(self, error: Any) -> Exception:
        status, wait = error.response.status_code, error.response.headers.get("Retry-After", "")
        if status == 401:
            self._token.forget()
        if status in _PASSING or status >= 500:
            return TryLater(f"HTTP {status}", int(wait) if wait.isdecimal() and int(wait) else None)
        return TeamsRefused(status, getattr(getattr(error.error, "error", None), "code", None) or "refused")


def _model(activity: Json) -> Any:
    model = Activity.deserialize(activity)
    model.entities = [Mention.deserialize(each) for each in activity.get("entities", ())]  # or only `type` survives
    return model
