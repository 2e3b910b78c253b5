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


PHONE = {"viewport": {"width": 390, "height": 760}, "has_touch": True, "is_mobile": True}


def swipe(page, start, by):
    """Draw a finger across the screen, as the browser's own touch input."""
    session = page.context.new_cdp_session(page)
    for kind, share in [("Start", 0), *(("Move", n / 8) for n in range(1, 9)), ("End", None)]:
        finger = (
            []
            if share is None
            else [{"x": start[0] + share * by[0], "y": start[1] + share * by[1]}]
        )
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": finger})
        settle(page)
