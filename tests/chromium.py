"""Starting Chromium, and reading a player's state."""

import shutil

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def launch(playwright):
    """The system's Chromium if there is one, and otherwise Playwright's own."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    return playwright.chromium.launch(executable_path=path, args=QUIET)


def settle(page):
    """Wait until what was just set has been painted."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def on_screen(figure, xy, panel=0):
    """Where a place in a panel's window is in the viewport. `figure` is a locator."""
    figure.locator(".pf-panel").nth(panel).scroll_into_view_if_needed()
    script = "(f, [panel, x, y]) => f.player.mapping(panel).toClient(x, y)"
    return figure.evaluate(script, [panel, *map(float, xy)])


def setting(figure, name):
    """The value that the reader has given a control."""
    return figure.evaluate("(f, name) => [...f.player.values.settings.get(name).data]", name)
