import pytest
from playground.driving import served


@pytest.fixture(scope="session")
def address():
    """The address, with its token, of a server started for these tests."""
    with served() as (_, url):
        yield url
