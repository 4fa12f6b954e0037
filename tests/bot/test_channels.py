"""Which entry a channel gets, and what a schedule does when its channel changes: real edges, jobs and cluster."""

import re

import pytest

from bot.slack.edge import slack_edge
from bot.slack.settings import SlackSettings
from bot.teams.edge import teams_edge
from bot.teams.settings import TeamsSettings
from lab.slack import SlackStandIn
from lab.teams import TeamsStandIn
from tests.office import Office
from workers.jobs import work_on
from workers.schedules import run_schedule

OURS, THEIRS = "19:ours@thread.tacv2", "19:theirs@thread.tacv2"


class Chat:
    def __init__(self, office, driver, platform):
        self.office, self.driver, self.dev = office, driver, driver.add_user("dev")
        people = {"dev": {platform: self.dev.id, "user": "dev"}}
        office.usual |= {"people": people, "rules": [{"approvers": "dev", "self_approval": True}]}

    def channels(self, *entries):
        self.office.configure(channels=[{"default_namespace": self.office.namespace} | each for each in entries])

    def work_until(self, condition):
        store = self.office.runtime.store

        def step():
            for reference in map(bytes.decode, store.redis.zrange(store.key("due"), 0, -1)):
                if reference.startswith("request:"):
                    work_on(self.office.runtime, reference, "fast")
            return condition()

        return self.driver.wait_for(step, 60)

    def ask(self, channel, text="kubectl get configmaps"):
        asked = self.driver.say(self.dev, channel, f"@kubehand {text}")
        return self.work_until(lambda: self.driver.replies(asked))[0].plain

    def run_schedule(self, described, days):
        self.office.run(run_schedule, re.search(r"\bs-\w{4}", described)[0], self.office.now + days * 86400)


@pytest.fixture
def teams(bot, namespace):
    office = Office(bot, namespace)
    with TeamsStandIn() as driver, teams_edge(office.runtime, TeamsSettings(**driver.settings)) as driver.endpoint:
        yield Chat(office, driver, "teams")


@pytest.fixture
def slack(bot, namespace):
    office = Office(bot, namespace)
    with SlackStandIn() as driver:
        way = {"signing_secret": driver.signing_secret, "port": 0}
        with slack_edge(
            office.runtime, SlackSettings(bot_token=driver.bot_token, api_url=driver.api_url, **way)
        ) as url:
            driver.events.request_url = url
            yield Chat(office, driver, "slack")


@pytest.mark.parametrize(("name", "pattern"), [("shop", "shop"), ("inc-42", "inc-*"), ("General", "General")])
def test_a_name_never_grants_across_teams(teams, name, pattern):
    ours, theirs = (teams.driver.add_channel(name, team=team) for team in (OURS, THEIRS))
    teams.channels({"match": pattern}, {"match": "*"})
    assert f'match: "{name}", team: "{OURS}"' in teams.ask(ours)
    teams.channels({"match": pattern, "team": OURS})
    assert "kube-root-ca.crt" in teams.ask(ours)
    assert f'match: "{theirs.id}"' in teams.ask(theirs)
    assert "not set up" in teams.ask(teams.driver.add_channel(name, group_chat=True))
    teams.channels({"match": theirs.id})
    assert "kube-root-ca.crt" in teams.ask(theirs)


def test_a_slack_name_does_not_pick_up_an_entry_that_was_meant_for_others(slack):
    renamed = slack.driver.add_channel("inc-1")
    narrow = {"match": renamed.id, "namespaces": "other", "default_namespace": "other"}
    slack.channels({"match": ["inc-*", "*ops*"]}, narrow, {"match": "shop", "team": OURS})
    assert "kube-root-ca.crt" in slack.ask(slack.driver.add_channel("inc-2"))
    assert "outside" in slack.ask(renamed, f"kubectl get configmaps -n {slack.office.namespace}")
    for name in ("shop", "mpdm-dev--devops--lead-1"):
        assert "not set up" in slack.ask(slack.driver.add_channel(name))


def test_a_schedule_goes_quiet_while_its_channel_is_shared_and_its_author_is_told(slack):
    driver, channel = slack.driver, slack.driver.add_channel("ops")
    slack.channels({"match": channel.id})
    described = slack.ask(channel, 'schedule "kubectl get configmaps" every day')
    channel.shared = True
    slack.run_schedule(described, days=1)
    driver.wait_for_reply(driver.dm(slack.dev), "I withheld a message to #ops")
    assert not [each for each in driver.transcript if "kube-root-ca.crt" in each.plain]
    channel.shared = False
    slack.run_schedule(described, days=1)
    driver.wait_for_reply(channel, "kube-root-ca.crt")


def test_a_schedule_follows_the_scope_of_its_channels_new_name(slack):
    driver, channel = slack.driver, slack.driver.add_channel("ops")
    slack.channels({"match": "ops"})
    described = slack.ask(channel, 'schedule "kubectl get configmaps" every day')
    channel.name = "social"
    slack.run_schedule(described, days=1)
    driver.wait_for_reply(driver.dm(slack.dev), "new name")
    slack.run_schedule(described, days=1)
    driver.wait_for_reply(channel, "Stopped")
    assert not [each for each in driver.transcript if "kube-root-ca.crt" in each.plain]


def test_a_card_that_was_withheld_cannot_be_approved_by_typing(slack):
    driver, channel = slack.driver, slack.driver.add_channel("ops")
    slack.channels({"match": channel.id})
    slack.ask(channel, "help")
    channel.invited = "T0OTHER"
    asked = driver.say(slack.dev, channel, "@kubehand kubectl create configmap unseen")
    slack.work_until(lambda: driver.replies(driver.dm(slack.dev)))
    slack.channels({"match": channel.id, "shared": True})
    driver.say(slack.dev, asked, "@kubehand approve")
    assert "has not been delivered" in slack.work_until(lambda: driver.replies(asked))[0].plain
    assert slack.office.lab.writes(slack.office.namespace, user_agent="kubehand/") == []
