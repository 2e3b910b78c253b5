"""The playground, with its server and a headless Chromium at 1366×680 sharing the machine.

A setting is timed from a click on New weights, which starts a new network, until its picture has
been painted; the figure is the median of twelve. Pictures are counted over three
seconds of training, and only those that reach the screen count. Memory is read after the first
tenth of a run, and at its end. `python -m benchmarks.playground 10` makes that run 10 minutes.
"""

import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from typing import Any

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.browser import launch
from benchmarks.report import TABLES, Row, show

SPIRALS = "data=spirals&hidden=8,8"
CASES = {
    "the default, 2-4-2-3 on fruit": "",
    "2-8-8-1 on spirals": SPIRALS,
    "4-4-2-3 on penguins": "data=penguins",
    "2-64-64-1 on spirals": "data=spirals&hidden=64,64",
    **{f"the {view} tab on fruit": f"view={view}" for view in ("probe", "space", "warp")},
}
# Milliseconds from a click until the frame that answers it has been painted.
ANSWER = """() => new Promise((done) => {
  const [main, start] = [document.querySelector("main"), performance.now()];
  const shown = () => main.querySelector("[name=seed]").value;
  const before = shown();
  main.addEventListener("frame", function heard() {
    if (shown() === before) return;
    main.removeEventListener("frame", heard);
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
  });
  main.querySelector("[name=weights]").click();
})"""
# Counts the screen's refreshes that show a new frame.
COUNT = """() => {
  let fresh = false;
  Object.assign(window, { painted: 0, began: performance.now() });
  document.querySelector("main").addEventListener("frame", () => { fresh = true; });
  const look = () => { [painted, fresh] = [painted + fresh, false]; requestAnimationFrame(look); };
  look();
}"""
PLAY = "document.querySelector('.pg-go').click()"


@contextmanager
def playground() -> Iterator[tuple[Any, psutil.Process]]:
    """A function that opens a tab on a new server, and the server's process."""
    command = [sys.executable, "-c", "from planefold.cli import main; main()", "play"]
    command += ["--no-open", "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            with sync_playwright() as playwright:
                context = launch(playwright).new_context(viewport={"width": 1366, "height": 680})

                def tab(link: str) -> Any:
                    page = context.new_page()
                    page.goto(f"{address}#{link}")
                    page.wait_for_selector(".pg-go")
                    return page

                yield tab, server
        finally:
            server.send_signal(signal.SIGINT)


def answer_time(page: Any) -> float:
    return median(page.evaluate(ANSWER) for _ in range(12))


def rate(page: Any) -> float:
    """Press Play, and count the pictures painted in a second."""
    page.evaluate(PLAY)
    page.wait_for_timeout(500)
    page.evaluate(COUNT)
    page.wait_for_timeout(3000)
    return page.evaluate("1000 * painted / (performance.now() - began)")


def cases(tab: Any) -> Iterator[tuple[str, Any]]:
    for name, link in CASES.items():
        yield name, tab(link)
    if (table := TABLES / "german.csv").exists():
        page = tab("")
        page.set_input_files("[type=file]", table)
        page.wait_for_selector(".pg-about:has-text('german')")
        yield "20-4-2-1 on `german.csv`, which has text columns", page


def speeds() -> Iterator[Row]:
    def rate_row(name: str, page: Any) -> Row:
        drawn = rate(page)
        page.close()
        work = f"playground pictures while training, {name}"
        return Row(work, f"{drawn:.1f} a second", target="30 a second", met=drawn >= 30)

    with playground() as (tab, _):
        for name, page in cases(tab):
            wait = answer_time(page)
            work = f"a playground setting to its picture, {name}"
            yield Row(work, f"{wait:.0f} ms", target="100 ms", met=wait <= 100)
            yield rate_row(name, page)
        yield crowd([tab(SPIRALS) for _ in range(10)])


def crowd(pages: list[Any]) -> Row:
    """All train at once. The reader watches the last, and then changes a setting in each."""
    for page in pages[:-1]:
        page.evaluate(PLAY)
    drawn, waits = rate(pages[-1]), []
    assert all(float(page.inner_text(".pg-epoch dd")) > 10 for page in pages), "A tab stalled."
    for page in pages:
        page.bring_to_front()
        waits.append(page.evaluate(ANSWER))
    return Row(
        "ten playground tabs training",
        f"a setting takes {median(waits):.0f} ms, and at worst {max(waits):.0f} ms; "
        f"{drawn:.0f} pictures a second in the tab in use",
        target="responsive: 250 ms",
        met=max(waits) <= 250,
    )


def soak(minutes: float) -> Row:
    """Memory after the first tenth of a run, and at its end."""
    with playground() as (tab, server):
        page = tab(SPIRALS)
        tools = page.context.new_cdp_session(page)
        page.click(".pg-go")
        held = []
        for share in (0.1, 0.9):
            page.wait_for_timeout(60_000 * minutes * share)
            tools.send("HeapProfiler.collectGarbage")
            heap = tools.send("Runtime.getHeapUsage")
            script = heap["usedSize"] + heap.get("backingStorageSize", 0)
            held.append((server.memory_info().rss / 1e6, script / 1e6))
        assert page.inner_text(".pg-go") == "Pause", "Training stopped early."
        epochs = page.inner_text(".pg-epoch dd")
    (python, script), (python_after, script_after) = held
    return Row(
        f"playground memory over {minutes:g} minutes ({epochs} epochs)",
        f"server {python:.0f} to {python_after:.0f} MB; page {script:.1f} to {script_after:.1f} MB",
        target="flat: under 5 MB more in each",
        met=max(python_after - python, script_after - script) < 5,
    )


def measure(soak_minutes: float = 0.5) -> list[Row]:
    return [*speeds(), *([soak(soak_minutes)] if soak_minutes else [])]


if __name__ == "__main__":
    # An argument sets the minutes of the run for memory; 0 leaves it out.
    show(measure(*map(float, sys.argv[1:2])))
