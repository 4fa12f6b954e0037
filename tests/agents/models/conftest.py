from contextlib import ExitStack

import fakeredis
import pytest

from agents.models.calling import Models
from core.runtime import Runtime
from core.settings import Settings
from core.store import Store
from lab.models import ModelServer


@pytest.fixture
def serve():
    """Starts providers. None of them may have been sent a malformed request by the end."""
    servers = []
    with ExitStack() as stack:

        def start(provider="openai", *steps, **options):
            servers.append(stack.enter_context(ModelServer(provider, **options)))
            servers[-1].script(*steps)
            return servers[-1]

        yield start
    assert [fault for server in servers for fault in server.faults] == []


@pytest.fixture
def store():
    return Store(fakeredis.FakeRedis())


@pytest.fixture
def models(store):
    def make(server=None, request="r1", check=lambda: None, **settings):
        given = (server.settings() if server else {}) | settings
        return Models(Runtime(Settings(secret_key="a key that is only for tests", **given), store), request, check)

    return make
