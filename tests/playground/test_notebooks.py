"""The example notebook, in a real JupyterLab, in marimo, and exported to HTML."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
import numpy as np
import psutil
import pytest
from chromium import on_screen, setting
from playwright.sync_api import expect

EXAMPLE = Path(__file__).parents[2] / "examples" / "notebook.ipynb"
PATIENCE = 90_000
FIGURES = 4


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A copy of the example, and a home for the tools that no settings of the user's reach."""
    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("MARIMO_SKIP_UPDATE_CHECK", "1")
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLE, tmp_path)
    return tmp_path


@pytest.fixture
def page(browser):
    """A page that can reach nothing beyond this machine."""
    with browser.new_context(viewport={"width": 1400, "height": 1100}) as context:
        context.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
        context.set_default_timeout(PATIENCE)
        yield context.new_page()


@contextmanager
def running(*arguments):
    """A notebook server on a free port of the loopback address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with psutil.Popen([sys.executable, "-m", *arguments, "--port", str(port)]) as server:
        try:
            while not any(c.status == "LISTEN" for c in server.net_connections()):
                assert server.poll() is None
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            for process in [*server.children(recursive=True), server]:
                process.kill()


def check_figures(page):
    """Each figure is drawn at its full height, and dragging X in one leaves the others alone."""
    frames = page.locator('iframe[title="Planefold"]')
    expect(frames).to_have_count(FIGURES, timeout=PATIENCE)
    for frame in frames.all():
        frame.scroll_into_view_if_needed()
        root = frame.content_frame.locator("html[data-ready]")
        expect(root.locator("canvas").first).to_be_visible(timeout=PATIENCE)
        fits = "() => Math.abs(innerHeight - document.body.offsetHeight) < 3"
        frame.element_handle().content_frame().wait_for_function(fits, timeout=10_000)
    probe, lines = (frames.nth(i).content_frame.locator("figure") for i in (0, 2))
    before = lines.locator(".pf-status").inner_text()
    x, y = on_screen(probe, (157, 5))
    corner = frames.first.bounding_box()
    page.mouse.click(corner["x"] + x, corner["y"] + y)
    expect(probe.locator(".pf-status")).to_contain_text("X is pear")
    np.testing.assert_allclose(setting(probe, "x"), (157, 5), atol=0.5)
    assert lines.locator(".pf-status").inner_text() == before


def train(page):
    # The notebook's own styles must not spread the playground out.
    assert page.locator(".pg-bar").evaluate("e => e.scrollWidth <= e.clientWidth + 1")
    page.locator(".pg-go").click()
    expect(page.locator(".pg-epoch dd")).to_have_text("60", timeout=PATIENCE)
    expect(page.locator(".pg-score dd")).to_have_text(re.compile(r"^(9\d|100)"))
    page.get_by_text("Download…").click()
    with page.expect_download() as download:
        page.get_by_text("The Python that reproduces it").click()
    assert "epochs=60" in download.value.path().read_text()


def test_the_example_is_stored_without_outputs():
    assert not any(cell.get("outputs") for cell in nbformat.read(EXAMPLE, 4).cells)


def test_the_example_runs_and_its_figures_survive_export(folder, page):
    export = [sys.executable, "-m", "nbconvert", "--execute", "--to", "html", EXAMPLE.name]
    subprocess.run(export, check=True)
    page.goto((folder / "notebook.html").as_uri())
    check_figures(page)


def test_jupyterlab_shows_the_figures_and_hands_back_the_run(folder, page):
    options = [
        "--no-browser", "--allow-root", "--ip=127.0.0.1", "--IdentityProvider.token=testing",
        "--expose-app-in-browser", "--LabApp.news_url=None", "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]  # fmt: skip
    # With every cell in the page at once, the test can count the figures.
    settings = folder / "home/lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    with running("jupyterlab", *options) as address:
        page.goto(f"{address}/lab/tree/{EXAMPLE.name}?token=testing")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => 0)")
        check_figures(page)
        train(page)
        page.locator(".jp-CodeCell .cm-content").last.click()
        page.keyboard.press("Control+Enter")
        expect(page.get_by_text("Epochs trained: 60")).to_be_visible(timeout=PATIENCE)


def test_marimo_shows_the_figures_and_the_playground(folder, page):
    convert = [sys.executable, "-m", "marimo", "convert", EXAMPLE.name, "-o", "example.py"]
    subprocess.run(convert, check=True)
    with running("marimo", "run", "example.py", "--headless", "--host", "127.0.0.1") as address:
        page.goto(address)
        check_figures(page)
        train(page)
