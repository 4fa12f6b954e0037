import pytest

from tests.saved_tools import open_shop


@pytest.fixture(scope="session")
def shop(lab):
    with open_shop(lab) as name:
        yield name
