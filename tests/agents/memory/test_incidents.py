import pytest

from tests.office import CHANNEL, Channel
from tests.samples import config_map, create, deployment

pytestmark = pytest.mark.node


def test_a_problem_that_returns_comes_with_what_fixed_it_in_that_channel_only(bot, namespace):
    bot.lab.kubectl("create", "rolebinding", "dev", "--clusterrole=edit", "--user=dev", "-n", namespace)
    people = {"dev": {"user": "dev", "terminal": "dev", "slack": "U0DEV"}}
    another_channel = Channel(
        bot,
        namespace,
        people=people,
        rules=[{"approvers": ["dev"], "self_approval": True}],
        channels=[{"match": [CHANNEL.channel, "@terminal"]}],
    )
    create(bot.lab, namespace, config_map())

    def diagnosed(thread):
        def ask():
            reply = bot.ask(f"diagnose app in {namespace}", thread=thread).reply
            return any(finding.severity == "problem" for finding in reply.findings) and reply

        return bot.lab.wait_for(ask, what="the problem to show")

    create(bot.lab, namespace, deployment(replicas=1, image="lab.local/app:missing"))
    assert "Seen before" not in diagnosed("monday").as_text()
    unrelated = bot.approve(bot.ask(f"kubectl delete cm settings -n {namespace}", thread="monday")).plans[0]
    fix = bot.approve(
        bot.ask(f"kubectl set image deploy/app main=lab.local/app:1 -n {namespace}", thread="monday")
    ).plans[0]
    assert bot.watch(fix.id).check.state == "verified"

    bot.lab.kubectl("set", "image", "deploy/app", "main=lab.local/app:gone", "-n", namespace)
    again = diagnosed("friday")
    assert f"Fixed by {fix.id}" in again.as_text()
    assert "missing → " in again.as_text()
    assert unrelated.id not in again.as_text()
    elsewhere = another_channel.say(f"diagnose app in {namespace}")
    assert [finding.name for finding in elsewhere.findings] == [finding.name for finding in again.findings]
    assert ("Seen before" in again.as_text(), "Seen before" in elsewhere.as_text()) == (True, False)
    assert fix.id not in elsewhere.as_text()
