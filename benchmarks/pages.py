"""Pages: their size, and the time to repaint as X or a slider is dragged.

A frame is the median time to evaluate and paint, in headless Chromium with no GPU. On a heavy
network, the contributions and the suggested change wait for the drag to pause.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright
from sklearn.datasets import load_digits, load_sample_images, make_classification

import planefold as pf
from benchmarks.browser import launch
from benchmarks.report import TABLES, Row, show
from planefold.lessons.site import write_lessons

# For each slider and drag of each figure: the median time to set it, evaluate, paint, and have
# the pixels, which reading one back forces. Gives the worst of those medians.
SLOWEST_FRAME = """() => {
    const medians = [[0, ""]];
    document.documentElement.classList.add("printing");  // Opens every tab.
    for (const {player} of document.querySelectorAll("figure")) {
        player.measure();
        const {scene} = player;
        const drags = scene.panels.flatMap((panel, place) => panel.gestures
            .filter((g) => g.kind === "Drag" || g.kind === "Turn")
            .map((g) => [g, (t) => {
                const [x0, x1, y0, y1] = player.values.get(panel.viewports[1].window).data;
                return g.kind === "Turn" ? [6 * t, t] : [x0 + t * (x1 - x0), y0 + t * (y1 - y0)];
            }]));
        const sliders = scene.widgets.filter((w) => w.kind === "Slider").slice(0, 3)
            .map((w) => [w, (t) => w.low + w.step * Math.round(t * (w.high - w.low) / w.step)]);
        for (const [setter, at] of [...drags, ...sliders]) {
            const times = Array.from({length: 41}, (_, i) => {
                const start = performance.now();
                player.apply(setter, at(i / 40));
                player.paint();
                for (const {canvas} of player.surfaces) canvas.getContext("2d").getImageData(0, 0, 1, 1);
                return performance.now() - start;
            });
            medians.push([times.sort((a, b) => a - b)[20], scene.title]);
        }
    }
    return medians.sort((a, b) => b[0] - a[0])[0];
}"""  # noqa: E501

# The slowest of some searches and sorts of the table of rows, each until it is laid out.
SLOWEST_SEARCH = """() => {
    const table = document.querySelector(".pf-table:has([type=search])");
    const box = table.querySelector("input");
    const type = (text) => () => { box.value = text; box.dispatchEvent(new Event("input")); };
    const sorts = [...table.querySelectorAll("th button")].slice(0, 9).map((b) => () => b.click());
    return Math.max(...[type("7"), type("72 1"), type("9876"), type(""), ...sorts].map((act) => {
        const start = performance.now();
        act();
        table.offsetHeight;
        return performance.now() - start;
    }));
}"""


def opened(browser: Browser, path: Path) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.goto(path.as_uri())
    page.wait_for_selector("html[data-ready]", state="attached")
    return page


def search_row(browser: Browser, name: str, run: pf.Run, path: Path) -> Row:
    pf.explain(run, sections="rows", max_rows="all").save(path)
    taken = opened(browser, path).evaluate(SLOWEST_SEARCH)
    work = f"searching or sorting 10,000 {name}, at worst"
    return Row(work, f"{taken:.0f} ms", target="100 ms", met=taken <= 100)


def long_runs() -> dict[str, pf.Run]:
    X, y = make_classification(10_000, 20, random_state=0)
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list("aeiourstln7"), 6)) for _ in range(3000)])
    texts = [" ".join(row) for row in rng.choice(words, (10_000, 25))]
    return {
        "rows of 20 long decimals": pf.train((X, y), hidden=[4], epochs=3, restarts=1),
        "sentences": pf.from_activations({"a": X}, y, predictions=y, examples=texts),
    }


def page_rows(browser: Browser, name: str, path: Path, budget: float) -> list[Row]:
    page = opened(browser, path)
    (frame, where), size = page.evaluate(SLOWEST_FRAME), path.stat().st_size / 1e6
    page.close()
    return [
        Row(
            f"{name}: size, and a frame of its slowest drag",
            f"{size:.2f} MB, {frame:.1f} ms",
            result=where,
            target=f"{budget:g} MB, 16 ms",
            met=size <= budget and frame < 16,
        )
    ]


def wide_model() -> tuple[pf.Network, tuple]:
    X, y = make_classification(
        10_000, 784, n_informative=40, n_classes=10, class_sep=3, random_state=0
    )
    run = pf.train((X, y), hidden=[256, 128], activation="relu", epochs=3, restarts=1)
    return run.network, (X, y)


def photographs() -> pf.Run:
    """2,000 patches of two photographs, in ten classes by place, through two random layers."""
    rng = np.random.default_rng(0)
    y, tops = np.arange(2000) % 10, rng.integers(360, size=2000)
    lefts, photos = y // 2 * 115 + rng.integers(115, size=2000), load_sample_images().images
    images = np.array(
        [photos[c % 2][a : a + 64, b : b + 64] for c, a, b in zip(y, tops, lefts, strict=True)]
    )
    first = np.tanh(images[:, ::8, ::8].reshape(2000, -1) / 255 @ rng.normal(0, 0.1, (192, 128)))
    layers = {"first": first, "second": np.tanh(first @ rng.normal(0, 0.1, (128, 64)))}
    return pf.from_activations(layers, y, predictions=rng.permutation(y), examples=images)


def measure() -> list[Row]:
    sources = {name: name for name in ("fruit", "penguins")}
    sources |= {
        "spirals": pf.dataset("spirals", turns=1.75),
        "digits": load_digits(return_X_y=True),
    }
    tables = {"german.csv": 21, "mlc_churn.csv": "churn", "Default.csv": "default"}
    tables = tables if TABLES.is_dir() else {}
    sources |= {f"`{file}`": pf.dataset(TABLES / file, label=tables[file]) for file in tables}
    rows = []
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser, path = launch(playwright), Path(folder, "page.html")
        for name, source in sources.items():
            pf.explain(pf.train(source)).save(path)
            rows += page_rows(browser, f"`explain` page of {name}", path, 1)
        pf.explain(photographs()).save(path)
        rows += page_rows(browser, "`explain` page with 2,000 thumbnails", path, 6)
        rows += [search_row(browser, name, run, path) for name, run in long_runs().items()]
        network, data = wide_model()
        start = time.perf_counter()
        pf.explain(pf.from_model(network, data)).save(path)
        taken, name = time.perf_counter() - start, "`explain` of 784-256-128-10 on 10,000 rows"
        rows.append(Row(name, f"{taken:.1f} s", target="30 s", met=taken <= 30))
        rows += page_rows(browser, name, path, 10)
        for lesson in write_lessons(Path(folder, "site")):
            if lesson.stem not in ("index", "playground"):
                rows += page_rows(browser, f"lesson `{lesson.stem}`", lesson, 3)
    return rows


if __name__ == "__main__":
    show(measure())
