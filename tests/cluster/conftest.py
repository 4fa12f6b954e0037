import pytest

from cluster.writer import open_writer


@pytest.fixture
def writer_for(bot):
    def open_for(**who):
        context = bot.context(**who)
        return open_writer(bot.runtime, context.access, "lab", bot.runtime.vault(context.request.sender))

    return open_for


@pytest.fixture
def writer(writer_for):
    return writer_for()
