"""One installation, with real `serve` and `worker` processes, that the same three people reach from Slack and Teams."""

import re
from types import SimpleNamespace

import pytest

from lab.stage import empty_stage
from lab.teams import TeamsStandIn
from tests.card_schema import validate_all_cards

PEOPLE = ("engineer", "colleague", "lead")
PATIENCE = 60


class Chat:
    """What a person can do on either platform. Subclasses hold all that differs."""

    def __init__(self, driver, channel, people):
        self.driver, self.channel = driver, channel
        self.engineer, self.colleague, self.lead = people

    def ask(self, text, containing="", *, button="", user=None, where=None, **more):
        asked = self.driver.say(user or self.engineer, where or self.channel, f"@kubehand {text}", **more)
        return self.reply_to(asked, containing, button=button)

    def propose(self, text, **more):
        return self.ask(text, button="Reject", **more)

    def reply_to(self, where, containing="", button=""):
        return self.driver.wait_for_reply(where, containing, button=button, timeout=PATIENCE)

    def click(self, user, message, start="Approve", **how):
        self.driver.click(user, message, next(each for each in message.buttons if each.startswith(start)), **how)

    def becomes(self, message, containing):
        return self.driver.wait_for_update(message, containing, PATIENCE)

    def until(self, condition, what="the condition"):
        return self.driver.wait_for(condition, PATIENCE, what)

    def privately(self, user, card, start, containing):
        """Presses a button, and gives the answer that only the clicker sees."""
        earlier = self.private_messages(user)
        self.click(user, card, start)

        def answer():
            return next((m for m in self.private_messages(user) if m not in earlier and containing in m.plain), None)

        return self.until(answer, containing)

    def copy_for(self, user, card):
        """The approver's own copy of a card."""
        return self.reply_to(self.driver.dm(user), self.plan_id(card), button="Reject")

    def plan_id(self, card):
        return re.findall(r"\bp-\w{6}\b", card.plain)[-1]


class Slack(Chat):
    def reject(self, user, card, reason):
        self.driver.click(user, card, "Reject")
        self.driver.submit(self.driver.wait_for_modal(user), reason)

    def private_messages(self, user):
        return [each for each in self.driver.transcript if each.only_for == user.id] + self.driver.replies(
            self.driver.dm(user)
        )

    def everything_in(self, thread):
        return "\n".join(
            text for each in self.driver.replies(thread) for text in (each.plain, *(f.text for f in each.files))
        )


class Teams(Chat):
    def reject(self, user, card, reason):
        self.driver.click(user, card, "Reject", reason)

    def private_messages(self, user):
        return self.driver.replies(self.driver.dm(user))

    def everything_in(self, thread):
        return "\n".join(each.plain for each in self.driver.replies(thread))


@pytest.fixture(scope="module")
def both(lab, tmp_path_factory):
    with TeamsStandIn() as tenant, empty_stage(lab, tmp_path_factory.mktemp("scenarios"), "default") as stage:
        people = [getattr(stage, name) for name in PEOPLE]
        slack = Slack(stage.slack, stage.channel, people)
        teams = Teams(tenant, tenant.add_channel(stage.channel.name), [tenant.add_user(each.name) for each in people])
        stage.configure(
            people={
                each.name: {
                    "slack": each.id,
                    "teams": getattr(teams, role).id,
                    "user": each.name,
                    "groups": [stage.store.prefix],
                }
                for role, each in zip(PEOPLE, people, strict=True)
            },
            channels=[{"match": [slack.channel.name, teams.channel.id], "default_namespace": "default"}],
            rules=[
                {"kinds": ["ServiceAccount"], "verbs": ["create"], "approvers": ["lead", "colleague"], "approvals": 2},
                {"approvers": ["lead"]},
            ],
            verification={"settle": "1s", "timeout": "20s"},
        )
        stage.start_workers()
        stage.environment |= {f"KUBEHAND_TEAMS_{name.upper()}": value for name, value in tenant.settings.items()}
        stage.start_edge()
        stage.wait_until_up()
        tenant.endpoint = lab.wait_for(lambda: re.search(r"Serving Teams: (\S+)\n", stage.log()), what="Teams")[1]
        yield SimpleNamespace(slack=slack, teams=teams)
        stage.slack.settle()  # Slack's client logs an error if it is closed half-way through an event
    validate_all_cards(tenant)
    assert not [call.error for call in tenant.calls if call.error]
    assert "Traceback" not in stage.log()


@pytest.fixture(params=["slack", "teams"])
def chat(request, both):
    return getattr(both, request.param)
