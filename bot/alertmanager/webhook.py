"""Listens for Alertmanager. It answers 200 only once a notification is in Redis; Alertmanager retries a 5xx."""

import asyncio
import hmac
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web
from pydantic import ValidationError
from redis import RedisError

from bot.alertmanager.payload import read_notice
from bot.alertmanager.settings import AlertmanagerSettings
from bot.chat.serving import serving
from core.errors import KubehandError
from core.records import NOW, Put, create
from core.runtime import MIN_KEY_LENGTH, Runtime

MAX_BYTES = 4 * 1024 * 1024
THREADS = 4

log = logging.getLogger(__name__)


@contextmanager
def alertmanager_webhook(runtime: Runtime, settings: AlertmanagerSettings) -> Iterator[str]:
    """Serve the webhook in the background, and yield the URL to which a route's name is added."""
    token = settings.token.get_secret_value().strip()
    if len(token) < MIN_KEY_LENGTH:
        raise KubehandError(f"Set KUBEHAND_ALERTMANAGER_TOKEN to at least {MIN_KEY_LENGTH} random characters.")

    async def receive(request: web.Request) -> web.Response:
        offered = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(offered, f"Bearer {token}".encode()):
            raise web.HTTPUnauthorized(text="Send KUBEHAND_ALERTMANAGER_TOKEN as a bearer token.")
        if (request.content_length or 0) > MAX_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_BYTES, text=f"Over {MAX_BYTES:,} bytes; set max_alerts.")
        return await asyncio.to_thread(_store, runtime, request.match_info["route"], await request.read())

    server = web.Application(client_max_size=MAX_BYTES)
    server.router.add_post("/alerts/{route}", receive)
    names = "KUBEHAND_ALERTMANAGER_HOST and KUBEHAND_ALERTMANAGER_PORT"
    with serving(server, settings.host, settings.port, THREADS, names) as origin:
        yield f"{origin}/alerts/"


def _store(runtime: Runtime, route: str, body: bytes) -> web.Response:
    try:
        config = runtime.config()
        if not (config and route in config.alerts):
            return web.Response(status=404, text="There is no such name under `alerts` in Kubehand's config.")
        create(runtime.store, Put(read_notice(runtime, route, body), NOW))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:100] or "body"
        return web.Response(status=400, text=f"That is not an Alertmanager notification: {place}: {first['msg']}.")
    except (RedisError, KubehandError) as error:
        log.warning("Could not take an alert: %s", error)
        return web.Response(status=503, text="Kubehand could not store it; its log says why.")
    return web.Response(text="Accepted.")
