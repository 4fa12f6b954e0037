"""Digests, schedules and alert threads in both Slack and Teams, with the real edges and a clock that the test moves."""

import re
from contextlib import contextmanager

import pytest

from bot.slack.edge import slack_edge
from bot.slack.settings import SlackSettings
from bot.teams.edge import teams_edge
from bot.teams.settings import TeamsSettings
from core.alerts import Alert, Notice, NoticeRecord
from core.records import NOW, Put, create
from lab.slack import SlackStandIn
from lab.teams import TeamsStandIn
from tests.card_schema import validate_all_cards
from tests.office import Office
from workers.jobs import work_on
from workers.schedules import run_schedule


@contextmanager
def slack(runtime):
    with SlackStandIn() as driver:
        way = {"signing_secret": driver.signing_secret, "port": 0}
        with slack_edge(runtime, SlackSettings(bot_token=driver.bot_token, api_url=driver.api_url, **way)) as url:
            driver.events.request_url = url
            yield driver


@contextmanager
def teams(runtime):
    with TeamsStandIn() as driver, teams_edge(runtime, TeamsSettings(**driver.settings)) as driver.endpoint:
        yield driver
    validate_all_cards(driver)


@pytest.mark.parametrize("platform", [slack, teams])
def test_a_digest_and_an_alert_each_open_a_thread_that_can_be_talked_in(platform, bot, namespace):
    office = Office(bot, namespace)
    office.deploy("checkout", broken=True)
    store, name = office.runtime.store, platform.__name__
    with platform(office.runtime) as driver:
        dev, channel = driver.add_user("dev"), driver.add_channel("ops")
        office.configure(
            people={"dev": {name: dev.id, "user": "dev"}},
            rules=[],
            channels=[{"match": channel.id, "namespaces": namespace}],
            alerts={"ops": {name: channel.id, "run_as": {"user": "robot"}}},
        )

        def reply(where, containing):
            def work():
                for reference in map(bytes.decode, store.redis.zrange(store.key("due"), 0, -1)):
                    if not reference.startswith("schedule:"):
                        work_on(office.runtime, reference, "fast")
                return next((each for each in driver.replies(where) if containing in each.plain), None)

            return driver.wait_for(work, 60, containing)

        scheduled = reply(driver.say(dev, channel, "@kubehand post a digest every Monday"), "Next runs")
        office.run(run_schedule, re.search(r"\bs-\w{4}", scheduled.plain)[0], office.now + 8 * 86400)
        digest = reply(channel, "1 needs you")
        assert digest.thread != scheduled.thread
        driver.click(dev, digest, "Investigate checkout")
        reply(digest, "checkout: 0 of 1 ready")

        alert = Alert(firing=True, labels={"alertname": "Down", "deployment": "checkout"}, started=0)
        notice = Notice(alerts=(alert,), firing=1, received=1)
        create(store, Put(NoticeRecord(id="n", route="ops", group="g", notice=notice), NOW))
        top = reply(channel, "from Alertmanager")
        reply(top, "checkout: 0 of 1 ready")
        assert "checkout" in reply(driver.say(dev, top, "@kubehand watch it"), "watching").plain
