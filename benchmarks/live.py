"""Training in a page, against ConvNetJS in the same headless Chromium.

Both train 2-8-8-1 with tanh on 500 rows, by SGD at batch 10, in float64 on one thread. A step's
time is the best of twelve bursts. Memory is the page's heap and arrays after a collection, while
`playground.html` plays. It needs `npm install`, for ConvNetJS.
"""

import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import planefold as pf
from benchmarks.browser import launch
from benchmarks.report import Row, show
from planefold.lessons.site import live_playground

CONVNET = Path(__file__).parents[1] / "node_modules" / "convnetjs" / "build" / "convnet.js"
SECONDS = 48

# Each gives rows a second: the best of several bursts, the first of which warms up.
PEER = """([X, y]) => {
    const net = new convnetjs.Net(), hidden = {type: "fc", num_neurons: 8, activation: "tanh"};
    const input = {type: "input", out_sx: 1, out_sy: 1, out_depth: 2};
    net.makeLayers([input, {...hidden}, {...hidden}, {type: "regression", num_neurons: 1}]);
    const trainer = new convnetjs.Trainer(net, {learning_rate: 0.03, momentum: 0, batch_size: 10});
    const [rows, ideal] = [X.map((x) => new convnetjs.Vol(x)), y.map((n) => [n])];
    return Math.max(...Array.from({length: 12}, () => {
        const start = performance.now();
        for (let i = 0; i < 20000; i++) trainer.train(rows[i % X.length], ideal[i % X.length]);
        return 20000 / (performance.now() - start) * 1000;
    }));
}"""
STEP = """(figure) => {
    const {playback} = figure.player;
    playback.advance(1);
    return Math.max(...Array.from({length: 12}, () => {
        const start = performance.now();
        playback.program.repeat(6000);
        return 60000 / (performance.now() - start) * 1000;
    }));
}"""
# Rows and pictures a second, while the page plays.
PLAYING = """async (figure) => {
    const {player} = figure, wait = (ms) => new Promise((done) => setTimeout(done, ms));
    const seen = () => player.values.settings.get("rows seen").data[0];
    let pictures = 0;
    player.refreshers.push(() => pictures++);
    await wait(1500);
    const [start, before, painted] = [performance.now(), seen(), pictures];
    await wait(4000);
    const seconds = (performance.now() - start) / 1000;
    return [(seen() - before) / seconds, (pictures - painted) / seconds];
}"""


def _open(page: Page, path: Path) -> None:
    page.goto(path.as_uri())
    page.wait_for_selector("html[data-ready]", state="attached")


def _memory(page: Page) -> Row:
    """Of a page that plays, from a quarter of the way through."""
    session, sizes = page.context.new_cdp_session(page), []
    page.get_by_role("button", name="Play").click()
    for _ in range(4):
        page.wait_for_timeout(1000 * SECONDS / 4)
        session.send("HeapProfiler.collectGarbage")
        usage = session.send("Runtime.getHeapUsage")
        sizes.append((usage["usedSize"] + usage["backingStorageSize"]) / 1e6)
    playing = page.get_by_role("button", name="Pause").is_visible()
    return Row(
        f"memory of `playground.html` over {SECONDS} seconds of play",
        f"{sizes[0]:.1f} MB at first, {sizes[-1]:.1f} MB at last, {max(sizes):.1f} MB at most",
        result=page.locator(".pf-count").inner_text().lower(),
        target="flat, within 10%",
        met=playing and max(sizes) <= 1.1 * sizes[0],
    )


def measure() -> list[Row]:
    options = {"optimizer": "sgd", "learning_rate": 0.03, "batch_size": 10}
    run = pf.train("spirals", rows=625, hidden=(8, 8), epochs=0, restarts=1, **options)
    data, trained = pf.dataset("spirals", rows=625), ~run.held_out
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser, path = launch(playwright), Path(folder, "live.html")
        live_playground().save(playground := path.with_name("playground.html"))
        pf.views.live(run, speed="max").save(path)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.add_script_tag(path=CONVNET)
        peer = page.evaluate(PEER, [data.X[trained].tolist(), data.y[trained].tolist()])
        _open(page, path)
        step = page.locator("figure").evaluate(STEP)
        page.get_by_role("button", name="Play").click()
        playing, pictures = page.locator("figure").evaluate(PLAYING)
        size, largest = (each.stat().st_size / 1e6 for each in (path, playground))
        _open(page, playground)
        memory = _memory(page)
    theirs = f"ConvNetJS {1e6 / peer:.2f} µs"
    return [
        Row(
            "train 2-8-8-1 in a page: the step alone, a row",
            f"{1e6 / step:.2f} µs",
            peers=theirs,
            result=f"{step / peer:.1f}×",
            target="3×",
            met=step >= 3 * peer,
        ),
        Row(
            "the same, painting included",
            f"{1e6 / playing:.2f} µs, {pictures:.0f} frames a second",
            peers=theirs,
            result=f"{playing / peer:.1f}×",
            target="1.5× at 30 frames a second",
            met=playing >= 1.5 * peer and pictures >= 30,
        ),
        Row(
            "size of that page, and of `playground.html`",
            f"{size:.2f} MB, {largest:.2f} MB",
            target="0.5 MB",
            met=max(size, largest) <= 0.5,
        ),
        memory,
    ]


if __name__ == "__main__":
    show(measure())
