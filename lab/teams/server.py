"""The stand-in's HTTP side: sign-in, signing keys, the connector API, rate limits and injected faults."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from aiohttp import web

from core.values import Json
from lab.teams.content import Refusal, show
from lab.teams.identity import ISSUER, Identity
from lab.teams.tenant import Call, Channel, Tenant

REGION = "/emea/"
LIMITS = ((1, 7), (2, 8), (30, 60), (3600, 1800))  # seconds, and sends to one conversation within them

_Method = Callable[[dict[str, str], Json], Json]


@dataclass
class Fault:
    method: str
    times: int
    status: int
    delay: float
    retry_after: int | None
    after: int  # calls that are let through first


class Server:
    def __init__(self, tenant: Tenant, identity: Identity, rate_limits: bool) -> None:
        self._tenant, self._identity, self._rate_limits = tenant, identity, rate_limits
        self._sends: defaultdict[str, list[float]] = defaultdict(list)
        self.origin = ""
        self.faults: list[Fault] = []
        self.app = web.Application(client_max_size=16 * 2**20)
        api = "/{region}/v3"
        for verb, path, name, method in (
            ("GET", "/openid", "openid", lambda *_: {"issuer": ISSUER, "jwks_uri": f"{self.origin}/keys"}),
            ("GET", "/keys", "keys", lambda *_: identity.key_set()),
            ("POST", "/login/{tenant}/oauth2/v2.0/token", "token", self._token),
            ("POST", f"{api}/conversations", "open_chat", self._open_chat),
            ("POST", f"{api}/conversations/{{conversation}}/activities", "send", self._send),
            ("PUT", f"{api}/conversations/{{conversation}}/activities/{{id}}", "update", self._update),
            ("GET", f"{api}/conversations/{{conversation}}/members/{{id}}", "member", self._member),
            ("GET", f"{api}/conversations/{{conversation}}/pagedmembers", "members", self._members),
            ("GET", f"{api}/teams/{{team}}/conversations", "channels", self._channels),
        ):
            self.app.router.add_route(verb, path, self._handler(name, method))
        self.app.router.add_get("/files/{id}", self._download)

    def _handler(self, route: str, method: _Method) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def handle(request: web.Request) -> web.Response:
            body = await request.json() if request.content_type == "application/json" and request.can_read_body else {}
            body = dict(await request.post()) if route == "token" else body
            name = "typing" if body.get("type") == "typing" else route
            fault = self._fault(name)
            await asyncio.sleep(fault.delay if fault else 0)
            headers = {"Retry-After": str(fault.retry_after)} if fault and fault.retry_after else {}
            with self._tenant.changed:
                try:
                    if fault and fault.status != 200:
                        raise Refusal(fault.status, "Injected")
                    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
                    if "region" in request.match_info and token not in self._identity.issued:
                        raise Refusal(401, "BotNotRegistered")
                    answer, call = method({**request.query, **request.match_info}, body), Call(name, 200)
                except Refusal as refusal:
                    error = refusal.code if route == "token" else {"code": refusal.code, "message": str(refusal)}
                    answer, call = {"error": error}, Call(name, refusal.status, str(refusal))
                self._tenant.calls.append(call)
                self._tenant.changed.notify_all()
            return web.json_response(answer, status=call.status, headers=headers)

        return handle

    def _fault(self, method: str) -> Fault | None:
        for fault in (each for each in self.faults if each.method == method and each.times):
            fault.after -= 1
            if fault.after < 0:
                fault.times -= 1
                return fault
        return None

    def _token(self, path: dict[str, str], form: Json) -> Json:
        if token := self._identity.grant(path["tenant"], form):
            return {"token_type": "Bearer", "access_token": token, "expires_in": 3600}
        raise Refusal(401, "invalid_client")

    def _place(self, path: dict[str, str]) -> tuple[Channel, str]:
        id, _, thread = path["conversation"].partition(";messageid=")
        channel = self._tenant.channels.get(id)
        if channel is None or (thread and channel.kind != "channel"):
            raise Refusal(404, "ConversationNotFound")
        if channel.person and not channel.person.reachable:
            raise Refusal(403, "ConversationBlockedByUser")
        return channel, thread

    def _count(self, conversation: str) -> None:
        now, sends = time.monotonic(), self._sends[conversation]
        if self._rate_limits and any(sum(now - each < span for each in sends) >= most for span, most in LIMITS):
            raise Refusal(429, "Throttled")
        sends.append(now)

    def _send(self, path: dict[str, str], activity: Json) -> Json:
        channel, thread = self._place(path)
        self._count(path["conversation"])
        if activity.get("type") == "typing":
            return {}
        return {"id": self._tenant.add(channel, thread, self._tenant.bot, show(activity)).id}

    def _update(self, path: dict[str, str], activity: Json) -> Json:
        message = self._tenant.messages.get(path["id"])
        if message is None or (message.channel, message.user) != (self._place(path)[0].id, self._tenant.bot.id):
            raise Refusal(404, "ActivityNotFoundInConversation")
        self._count(path["conversation"])
        message.versions.append(show(activity))
        return {"id": message.id}

    def _open_chat(self, _: dict[str, str], parameters: Json) -> Json:
        [member] = parameters["members"]
        user = next((each for each in self._tenant.users.values() if member["id"] in (each.id, each.account)), None)
        if parameters.get("channelData", {}).get("tenant", {}).get("id") != self._identity.tenant_id:
            raise Refusal(400, "BadArgument", "no tenant")
        if user is None or not user.reachable:
            raise Refusal(403, "ForbiddenOperationException")
        return {"id": self._tenant.personal_chat(user).id}

    def _member(self, path: dict[str, str], _: Json) -> Json:
        user = next((each for each in self._tenant.users.values() if each.account == path["id"]), None)
        if user is None or path["conversation"] not in self._tenant.channels:
            raise Refusal(404, "MemberNotFoundInConversation")
        return user.wire | {"tenantId": user.tenant, "userRole": "guest" if user.guest else "user"}

    def _members(self, path: dict[str, str], _: Json) -> Json:
        """A guest belongs to the tenant that invited them. A page holds 50 to 500 members."""
        own = [each for each in self._tenant.users.values() if each.tenant == self._identity.tenant_id]
        members = [each.wire | {"tenantId": each.tenant} for each in (*own, *self._place(path)[0].outsiders)]
        start = int(path.get("continuationToken", 0))
        end = start + min(max(int(path.get("pageSize", 200)), 50), 500)
        return {"members": members[start:end], "continuationToken": str(end) if end < len(members) else None}

    def _channels(self, path: dict[str, str], _: Json) -> Json:
        listed = [
            each for each in self._tenant.channels.values() if (each.kind, each.team) == ("channel", path["team"])
        ]
        if not listed:
            raise Refusal(404, "NotFound")
        return {
            "conversations": [
                {
                    "id": each.id,
                    "name": None if each.name == "General" else each.name,
                    "type": "shared" if each.shared else "standard",
                }
                for each in listed
            ]
        }

    async def _download(self, request: web.Request) -> web.Response:
        if "Authorization" in request.headers:
            raise web.HTTPBadRequest(text="The bot's token has no business at a file host.")
        return web.Response(body=self._tenant.files[request.match_info["id"]])
