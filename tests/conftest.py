import os
from inspect import isfunction
from pathlib import Path

import pytest
from chromium import launch
from hypothesis import settings
from playwright.sync_api import sync_playwright

os.environ.setdefault("KERAS_BACKEND", "torch")

# Tests whose paths hold one of these load large libraries, or draw every view or whole pages.
SLOW = (
    *("importers/", "playground/", "lessons/", "cli/", "report/", "every_view", "test_print"),
    *("test_film", "test_live", "test_health", "test_contributions", "test_removal", "test_train"),
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real public files, which stay out of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        chromium = launch(playwright)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Open a Figure, Page or file offline. Any console error or request fails the test."""
    contexts, faults = [], []

    def opened(shown, **options):
        path = shown
        if not isinstance(shown, Path):
            path = tmp_path / f"page{len(contexts)}.html"
            shown.save(path)
        options = {"viewport": {"width": 1280, "height": 1400}} | options
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda m: m.type in ("error", "warning") and faults.append(m.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda r: r.url.startswith("file:") or faults.append(r.url))
        page.goto(path.as_uri())
        page.wait_for_selector("html[data-ready]", state="attached", timeout=20_000)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def write(tmp_path):
    """Save text or bytes exactly as given, and return the path."""

    def write(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


def starts_a_process(function, depth=2):
    """Whether a function uses `subprocess`, itself or through a helper that it names."""
    if not isfunction(function):
        return False
    names = function.__code__.co_names
    helpers = (function.__globals__.get(name) for name in names if depth)
    return "subprocess" in names or any(starts_a_process(each, depth - 1) for each in helpers)


def pytest_collection_modifyitems(items):
    """Mark tests by what they use, so that `make quick` can leave them out."""
    for item in items:
        fixtures = [each[-1].func for each in item._fixtureinfo.name2fixturedefs.values()]
        if "browser" in item.fixturenames or item.path.parent.name == "browsers":
            item.add_marker("browser")
        if any(map(starts_a_process, [item.function, *fixtures])):
            item.add_marker("subprocess")
        if any(word in item.nodeid.partition("::")[0] for word in SLOW):
            item.add_marker("slow")
