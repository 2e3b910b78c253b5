import pytest

from planefold.lessons.site import write_lessons


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lessons") / "new" / "site"
    assert sorted(write_lessons(folder)) == sorted(folder.iterdir())
    return folder
