import pytest
from playground.driving import served
from playwright.sync_api import expect


@pytest.fixture(scope="session")
def address():
    """The address, with its token, of a server started for these tests."""
    with served() as (_, url):
        yield url


def is_fault(message):
    """A tab that has lost its server tries it again, which Chromium calls an error."""
    return message.type == "error" and "ERR_CONNECTION_REFUSED" not in message.text


@pytest.fixture
def enter(browser, address):
    """Open the playground. Any console error fails the test."""
    contexts, faults = [], []

    def entered(link="", width=1366, height=680, before="", at=address, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": height}, **options))
        contexts[-1].add_init_script(before)
        page = contexts[-1].new_page()
        page.on("console", lambda m: is_fault(m) and faults.append(m.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(f"{at}#{link}")
        expect(page.locator(".pg-go")).to_be_visible()
        return page

    yield entered
    for context in contexts:
        context.close()
    assert not faults
