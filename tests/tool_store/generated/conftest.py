import pytest

from tests.saved_tools import open_shop
from tool_store.generated.sandbox import open_sandbox


@pytest.fixture(scope="session")
def shop(lab):
    """No test changes it."""
    with open_shop(lab) as name:
        yield name


@pytest.fixture
def sandbox():
    with open_sandbox() as opened:
        yield opened
