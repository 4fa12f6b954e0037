"""Where Teams posts. Nothing reaches the listener unless it is signed for this bot and comes from this tenant."""

import asyncio
import logging
from collections.abc import Callable

from aiohttp import web
from pydantic import ValidationError
from redis import RedisError

from bot.teams.activities import Activity
from bot.teams.credentials import SigningKeys
from bot.teams.framework import CHANNEL, Unauthorized, vouched_service_url
from bot.teams.package import MESSAGES_PATH
from bot.teams.settings import TeamsSettings
from core.values import Json

MAX_BYTES = 2 * 1024 * 1024

log = logging.getLogger(__name__)


def endpoint(
    settings: TeamsSettings, keys: SigningKeys, listener: Callable[[Activity], Json | None]
) -> web.Application:
    async def receive(request: web.Request) -> web.Response:
        try:
            authorization = request.headers.get("Authorization", "")
            vouched = await asyncio.to_thread(vouched_service_url, authorization, settings, keys)
            activity = Activity.model_validate_json(await request.read())
            if activity.service_url != vouched:
                raise Unauthorized("signed for another service URL")
        except Unauthorized as error:
            log.info("Refused a request to the Teams endpoint: %s", error)
            raise web.HTTPUnauthorized from None
        except ValidationError:
            raise web.HTTPBadRequest from None
        if objection := _objection(activity, settings):
            log.warning("Refused a signed activity: %s", objection)
            raise web.HTTPForbidden
        if activity.type in ("message", "invoke") and not (activity.id and activity.channel and activity.sender.id):
            raise web.HTTPBadRequest
        try:
            answer = await asyncio.to_thread(listener, activity)
        except RedisError as error:
            log.warning("Could not store a request: %s", error)
            raise web.HTTPServiceUnavailable from None
        return web.json_response(answer) if answer else web.Response(status=501 if activity.type == "invoke" else 200)

    server = web.Application(client_max_size=MAX_BYTES)
    server.router.add_post(MESSAGES_PATH, receive)
    return server


def _objection(activity: Activity, settings: TeamsSettings) -> str:
    """Return why a signed activity is refused (another tenant, channel or service URL); empty if it is not."""
    if activity.channel_id != CHANNEL:
        return f"it comes from {activity.channel_id[:40]!r}, not from Teams"
    if not activity.tenants or not all(map(settings.is_tenant, activity.tenants)):
        return f"its tenant, {activity.tenants!r:.100}, is not KUBEHAND_TEAMS_TENANT_ID"
    if not settings.trusts(activity.service_url):
        return f"its service URL, {activity.service_url[:100]!r}, is not on the host of KUBEHAND_TEAMS_SERVICE_URL"
    return ""
