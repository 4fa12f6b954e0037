import pytest

from core.errors import Refusal
from core.home import ask_for_home, home_of
from core.tool_call import call
from tests.approvals.office import private, sender
from tests.samples import create, deployment
from workers.jobs import work_on


def open_home(office, name):
    store = office.runtime.store
    ask_for_home(store, sender(name))
    [key] = store.redis.keys(store.key("record", "home", "*"))
    work_on(office.runtime, "home:" + key.decode().rpartition(":")[2], "fast")
    office.deliver()
    return [each.reply for each in office.sent if each.conversation == home_of(sender(name))][-1]


def test_the_page_shows_what_waits_and_then_what_changed(office, lab, namespace):
    create(lab, namespace, deployment())
    plan = office.ask("kubectl scale deployment app --replicas=1")
    waiting, own = open_home(office, "lead"), open_home(office, "dev")
    assert waiting.headline == "Waiting for you: 1"
    assert "None that you may see" in waiting.as_text()
    assert not own.buttons
    assert plan in own.as_text().partition("Your requests")[2]
    approve = next(each.action for each in waiting.buttons if each.action.verb == "approve")
    office.say("lead", approve, private("lead"))
    office.wake(plan)
    after = open_home(office, "lead").as_text()
    assert "Nothing waits for your approval." in after
    assert "Just now on lab" in after


def test_the_page_is_refused_anywhere_else(bot):
    with pytest.raises(Refusal, match="Home tab"):
        bot.call(call("home"))
