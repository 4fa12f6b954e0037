import pytest

from agents.memory import notes
from core.errors import KubehandError
from lab.models import ModelServer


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


def test_notes_are_bounded_stay_in_their_channel_and_the_relevant_ones_are_chosen(bot):
    context, store = bot.context("who owns service7?"), bot.runtime.store
    for number in range(notes.MOST_NOTES):
        notes.remember(context, f"service{number} belongs to the team with the number {number}")
    for text in ("one more", "long " * 100):
        with pytest.raises(KubehandError):
            notes.remember(context, text)
    assert [note.text.split()[0] for note in notes.relevant(store, context.request, 60)] == ["service7"]
    elsewhere = context.request.conversation.model_copy(update={"channel": "other"})
    assert notes.notes_of(store, context.request.model_copy(update={"conversation": elsewhere})) == []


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
        assert "agents.memory.notes" in result.stderr
        assert not any(name in result.stderr for name in ("langchain", "langgraph", "langsmith"))
