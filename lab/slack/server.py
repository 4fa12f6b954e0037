"""The stand-in's HTTP side: tokens, rate limits, injected faults and files, on a loopback port in its own thread."""

import asyncio
import math
import secrets
import threading
import time
from collections import defaultdict, deque
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from aiohttp import web

from lab.slack.blocks import Json, Refusal
from lab.slack.events import Events
from lab.slack.methods import METHODS, WebApi
from lab.slack.workspace import Call, Workspace

T = TypeVar("T")


@dataclass
class Fault:
    method: str
    times: int
    status: int
    error: str
    retry_after: int
    delay: float
    channel: str


class Server:
    def __init__(self, workspace: Workspace, rate_limits: bool) -> None:
        self.bot_token = f"xoxb-lab-{secrets.token_hex(8)}"
        self.app_token = f"xapp-lab-{secrets.token_hex(8)}"
        self.signing_secret = secrets.token_hex(16)
        self.faults: list[Fault] = []
        self._workspace, self._rate_limits = workspace, rate_limits
        self._recent: defaultdict[tuple[str, str], deque[float]] = defaultdict(deque)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="slack-stand-in", daemon=True)
        self.events = Events(workspace, self._loop, self.signing_secret)
        self.api = WebApi(workspace, self.events)
        self.app = web.Application(client_max_size=64 * 2**20)
        self.app.router.add_route("*", "/api/{method}", self._call)
        self.app.router.add_get("/link", self.events.socket)
        self.app.router.add_post("/upload/{id}", self._upload)
        self.app.router.add_get("/files-pri/{id}", self._download)
        self._runner = web.AppRunner(self.app, access_log=None, shutdown_timeout=0.1)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def start(self) -> None:
        async def listen() -> None:
            await self._runner.setup()
            await web.TCPSite(self._runner, "127.0.0.1", 0).start()

        self._thread.start()
        self.run(listen())
        self.api.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    def stop(self) -> None:
        async def finish() -> None:
            await self.events.drop_sockets()
            await self._runner.cleanup()
            pending = asyncio.all_tasks() - {asyncio.current_task()}
            for task in pending:
                task.cancel()
            await asyncio.gather(*pending, return_exceptions=True)

        self.run(finish())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _call(self, request: web.Request) -> web.Response:
        name = request.match_info["method"]
        is_json = request.content_type == "application/json" and request.can_read_body
        arguments: Json = {**request.query, **(await request.json() if is_json else await request.post())}
        token = arguments.pop("token", "") or request.headers.get("Authorization", "").removeprefix("Bearer ")
        fault = self._fault(name, arguments)
        if fault:
            await asyncio.sleep(fault.delay)
        status, wait = (fault.status, fault.retry_after) if fault else (200, 0)
        if status == 200 and (wait := self._throttle(name, arguments)):
            status = 429
        with self._workspace.changed:
            try:
                if status != 200:
                    raise Refusal("ratelimited" if status == 429 else f"http_{status}")
                if fault and fault.error:
                    raise Refusal(fault.error)
                self._authenticate(name, token)
                body = {"ok": True, **self.api.call(name, arguments)}
            except Refusal as refusal:
                body = {"ok": False, "error": refusal.code}
                if refusal.code == "missing_scope":
                    body["needed"] = refusal.detail
                elif refusal.detail:
                    body["response_metadata"] = {"messages": [f"[ERROR] {refusal.detail}"]}
            self._workspace.calls.append(Call(name, arguments, body.get("error", ""), time.monotonic()))
            self._workspace.changed.notify_all()
        if status >= 500:
            return web.Response(status=status, text="<html>Server Error</html>", content_type="text/html")
        headers = {"Retry-After": str(wait)} if status == 429 else {"X-OAuth-Scopes": ",".join(sorted(self.api.scopes))}
        return web.json_response(body, status=status, headers=headers)

    def _authenticate(self, name: str, token: str) -> None:
        if name not in METHODS:
            raise Refusal("unknown_method")
        if not token:
            raise Refusal("not_authed")
        if token not in (self.bot_token, self.app_token):
            raise Refusal("invalid_auth")
        if (token == self.app_token) != (name == "apps.connections.open"):
            raise Refusal("not_allowed_token_type")

    def _fault(self, name: str, arguments: Json) -> Fault | None:
        for fault in self.faults:
            if fault.times and fault.method == name and fault.channel in ("", arguments.get("channel")):
                fault.times -= 1
                return fault
        return None

    def _throttle(self, name: str, arguments: Json) -> int:
        """Seconds until this call would be within its method's rate."""
        if not self._rate_limits or name not in METHODS:
            return 0
        now = time.monotonic()
        recent = self._recent[name, arguments.get("channel", "") if name == "chat.postMessage" else ""]
        while recent and recent[0] <= now - 60:
            recent.popleft()
        if len(recent) >= METHODS[name].per_minute:
            return math.ceil(recent[0] + 60 - now)
        recent.append(now)
        return 0

    async def _upload(self, request: web.Request) -> web.Response:
        id_, content = request.match_info["id"], await request.read()
        if self.api.uploads.pop(id_, None) != len(content):
            raise web.HTTPBadRequest(text="not the file that was announced")
        self._workspace.files[id_].content = content
        return web.Response(text=f"OK - {len(content)}")

    async def _download(self, request: web.Request) -> web.Response:
        if request.headers.get("Authorization") != f"Bearer {self.bot_token}" or "files:read" not in self.api.scopes:
            raise web.HTTPFound("/sign-in")  # Slack sends a browser to its sign-in page, and never says 401
        file = self._workspace.files.get(request.match_info["id"])
        if file is None:
            raise web.HTTPNotFound
        return web.Response(body=file.content, content_type=file.mimetype)
