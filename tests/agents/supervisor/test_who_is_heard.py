"""What people say in a thread reaches the provider only as far as they are talking to the model."""

import pytest

from core.request import Sender
from tests.office import Office
from tests.samples import config_map, create, pod, wait_until_ready
from workers.jobs import work_on


def test_only_those_who_have_asked_the_model_are_heard_without_a_mention(bot, model, namespace):
    office = Office(bot, namespace)
    create(bot.lab, namespace, config_map(mode="quite-private"))

    def say(user, text, addressed):
        sender = Sender(platform="slack", id=f"U0{user.upper()}", name=user)
        work_on(office.runtime, office.send(sender, office.thread(), text=text, addressed=addressed), "model")
        return "\n".join(reply.as_text() for reply in office.posts(office.thread()) if reply)

    model.script("It is a setting.", "Yes, I am sure.")
    assert "quite-private" in say("dev", "kubectl get configmap settings -o yaml", True)
    for user, text in (("lead", "ugh, the vendor again"), ("dev", "I blame Tuesday"), ("lead", "My answer: no")):
        assert say(user, text, False) == ""
    assert model.requests == []

    assert "It is a setting." in say("dev", "would you be so good as to make sense of that", True)
    assert say("lead", "ugh, the vendor once more", False) == ""
    assert "Yes, I am sure." in say("dev", "and are you quite certain of it", False)
    assert len(model.requests) == 2
    assert "quite-private" in model.requests[1].text
    assert not any(word in model.requests[1].text for word in ("vendor", "Tuesday"))


@pytest.mark.node
def test_output_that_only_its_requester_may_see_is_not_sent(bot, model, namespace):
    office = Office(bot, namespace)
    bot.lab.kubectl("create", "secret", "generic", "db", "--from-literal=key=a-value-of-the-vault", "-n", namespace)
    secret = [{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "db", "key": "key"}}}]
    wait_until_ready(bot.lab, create(bot.lab, namespace, pod("app", "sleep 999", env=secret)))
    bot.lab.kubectl("create", "role", "run", "--verb=get,list,create", "--resource=pods,pods/exec", "-n", namespace)
    bot.lab.kubectl("create", "rolebinding", "run", "--role=run", "--user=intern", "-n", namespace)
    people = {name: {"terminal": name, "user": name} for name in ("intern", "lead")}
    office.configure(people=people)

    proposed = bot.ask(f"kubectl exec app -n {namespace} -- expr 111111 '*' 7", user="intern")
    bot.approve(proposed, user="lead")
    model.script("I cannot see it.")
    bot.ask("would you be so good as to make sense of that", user="intern")
    assert "(withheld from you)" in model.requests[0].text
    assert "777777" not in model.requests[0].text
