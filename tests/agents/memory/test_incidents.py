import pytest

from agents.memory.incidents import with_history
from tests.samples import config_map, create, deployment

pytestmark = pytest.mark.node


def test_a_problem_that_returns_comes_with_what_fixed_it_in_that_channel_only(bot, namespace):
    bot.lab.kubectl("create", "rolebinding", "dev", "--clusterrole=edit", "--user=dev", "-n", namespace)
    people, rules = {"dev": {"user": "dev", "terminal": "dev"}}, [{"approvers": ["dev"], "self_approval": True}]
    bot.configure(people=people, rules=rules)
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
    elsewhere = bot.terminal().conversation.model_copy(update={"channel": "other"})
    assert with_history(bot.runtime.store, elsewhere, again) == again
