"""The real Bolt app against the stand-in, with no worker: tests read the stored requests and write the replies."""

from contextlib import contextmanager

import fakeredis
import pytest

from bot.slack.edge import slack_edge
from bot.slack.manifest import manifest
from bot.slack.settings import SlackSettings
from core.intake import RequestRecord
from core.outbox import Message
from core.request import Conversation
from core.runtime import Runtime
from core.sealing import unsealed
from core.settings import Settings
from core.store import Store
from lab.slack import SlackStandIn

CONFIG = """
clusters: {prod: {}}
people: {dev: {slack: U0DEV, user: dev}}
groups: {leads: {slack: S0LEADS}}
channels: [{match: [C0PARTNER, "*"], shared: true}]
"""


class Team:
    def __init__(self, slack, folder):
        self.slack, self.redis = slack, fakeredis.FakeServer()
        slack.install(manifest())
        self.dev, self.lead = slack.add_user("dev", id="U0DEV"), slack.add_user("lead")
        self.shop = slack.add_channel("shop")
        slack.add_group("leads", [self.lead], id="S0LEADS")
        (folder / "config.yaml").write_text(CONFIG)
        self.store = Store(fakeredis.FakeRedis(server=self.redis))
        self.runtime = Runtime(Settings(secret_key="k" * 32, config=folder / "config.yaml"), self.store)

    @contextmanager
    def edge(self, transport="socket", **overrides):
        slack = self.slack
        way = {"app_token": slack.app_token} if transport == "socket" else {"signing_secret": slack.signing_secret}
        settings = SlackSettings(
            **{"bot_token": slack.bot_token, "api_url": slack.api_url, "port": 0} | way | overrides
        )
        with slack_edge(self.runtime, settings) as address:
            slack.events.request_url = "" if transport == "socket" else address
            yield self

    def requests(self):
        """Those that a worker would act on, oldest first, once Slack has nothing left to deliver."""
        self.slack.settle()
        bodies = [self.store.redis.hget(key, "body") for key in self.store.redis.keys("kubehand:record:request:*")]
        records = map(RequestRecord.model_validate_json, bodies)
        waiting = (unsealed(self.runtime, record.request) for record in records if record.stage == "command")
        return sorted(waiting, key=lambda request: request.sent_at)

    def thread(self):
        """A new thread, with an empty outbox and no request."""
        return self.slack.say(self.dev, self.shop, "a question")

    def reply(self, to, reply=None, **more):
        conversation = Conversation(platform="slack", channel=to.channel, thread=to.thread)
        self.store.commit(Message(conversation=conversation, reply=reply, **more))


@pytest.fixture
def idle(tmp_path):
    """A workspace whose edge is not started yet."""
    with SlackStandIn() as slack:
        yield Team(slack, tmp_path)


@pytest.fixture
def team(idle):
    """Over signed HTTP, which stops quicker."""
    with idle.edge("http"):
        yield idle


@pytest.fixture(params=["socket", "http"])
def either(idle, request):
    with idle.edge(request.param):
        yield idle
