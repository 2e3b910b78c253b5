"""Firefox and WebKit, driven by Selenium. One that is absent is skipped, unless CI is set."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from selenium import webdriver


def program(*names):
    """The first of these programs that is on the PATH, or beside this Python."""
    folders = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    for name in names:
        if found := shutil.which(name, path=folders):
            return found
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(f"{names[0]} is not installed. See `make other-browsers`.")


@contextmanager
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)  # It may call on no service of its own.
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        yield driver


@contextmanager
def display():
    """The name of a virtual screen, as WebKitGTK cannot run without one."""
    command = [program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen([*command, "-screen", "0", "1400x1100x24"], stdout=subprocess.PIPE) as x:
        try:
            yield f":{int(x.stdout.readline())}"
        finally:
            x.terminate()


@contextmanager
def webkit():
    path = program("WebKitWebDriver")
    with display() as name:
        # With no graphics card, compositing only makes it slow.
        env = {**os.environ, "DISPLAY": name, "WEBKIT_DISABLE_COMPOSITING_MODE": "1"}
        with webdriver.WebKitGTK(service=webdriver.WebKitGTKService(path, env=env)) as driver:
            yield driver


@pytest.fixture(scope="module", params=[firefox, webkit])
def driver(request):
    with request.param() as started:
        started.set_window_size(1366, 1000)
        yield started
