import pytest

from lab.models import ModelServer


@pytest.fixture
def model(bot):
    """A scripted provider that `bot` uses, and that must never be sent a malformed request."""
    with ModelServer() as server:
        bot.set(**server.settings())
        yield server
    assert server.faults == []
