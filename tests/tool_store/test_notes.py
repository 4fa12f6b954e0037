import re

import pytest

from lab.models import ModelServer
from tests.asking import ask
from tests.office import CHANNEL, Channel


def recited(bot):
    return bot.ask("what do you remember?", thread="later").reply.as_text()


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("remember that checkout belongs to team-a", "checkout belongs to team-a"),
        ("Please remember: the payments API lives in default", "the payments API lives in default"),
        ("remember we never deploy on Fridays, ask @lead first", "we never deploy on Fridays, ask @lead first"),
    ],
)
def test_a_note_is_kept_as_typed_for_the_whole_channel(bot, said, kept):
    assert bot.ask(said).reply.status == "answered"
    assert f"{kept} (dev," in recited(bot)


def test_forgetting_takes_one_note_and_asks_when_several_match(bot):
    for note in ("checkout belongs to team-a", "checkout needs a warm cache", "cart is slow at night"):
        bot.ask(f"remember that {note}")
    question = bot.ask("forget about checkout").reply
    assert (question.status, len(question.buttons)) == ("question", 2)
    bot.ask(question.buttons[0].action)
    bot.ask("forget that cart is slow")
    assert [word in recited(bot) for word in ("team-a", "warm cache", "cart")] == [False, True, False]
    assert bot.ask("forget the moon").reply.status == "failed"
    assert "warm cache" in bot.ask("forget everything").reply.as_text()
    assert "no notes" in recited(bot)


@pytest.mark.parametrize("said", ["remember when cart fell over", "remember that the db password=hunter2secret"])
def test_reminiscing_and_secrets_are_not_kept(bot, said):
    assert bot.ask(said).reply.status != "answered"
    assert "no notes" in recited(bot)


def test_notes_are_bounded_and_the_model_is_given_the_relevant_ones(bot):
    assert ask(bot, "remember that " + "long " * 100, None).status != "answered"
    for number in range(50):
        ask(bot, f"remember that service{number} belongs to the team with the number {number} {'x' * 150}")
    assert "has its 50 notes" in ask(bot, "remember that there is one more", "failed").text
    with ModelServer() as model:
        bot.set(**model.settings())
        model.otherwise = "Noted."
        bot.ask("whom might one bother about that service7 thing")
    given = re.findall(r"service(\d+) belongs", model.requests[0].text)
    assert "7" in given
    assert len(given) < 25


def test_notes_stay_in_their_channel(bot):
    channel = Channel(
        bot,
        "default",
        people={"dev": {"user": "dev", "terminal": "dev", "slack": "U0DEV"}},
        channels=[{"match": [CHANNEL.channel, "@terminal"]}],
    )
    ask(bot, "remember that cart is slow")
    assert "no notes" in channel.say("what do you remember?").as_text()
    assert "cart is slow" in recited(bot)


def test_the_model_is_given_the_notes_until_they_are_forgotten(bot):
    with ModelServer() as model:
        bot.set(**model.settings())
        model.otherwise = "Noted."
        for command in ("remember that checkout belongs to team-a", "forget checkout"):
            bot.ask(command, thread="notes")
            bot.ask("whom might one bother about that shop thing")
    assert ["team-a" in request.text for request in model.requests] == [True, False]


def test_notes_and_stop_never_load_langchain(bot):
    for text in ("remember that cart is slow", "stop"):
        result = bot.run("ask", text, PYTHONPROFILEIMPORTTIME="1", KUBEHAND_MODEL="ollama:unused")
        assert result.returncode == 0
        assert "import time:" in result.stderr
        assert not any(name in result.stderr for name in ("langchain", "langgraph", "langsmith"))
