"""The lessons as a folder of pages that link to one another."""

from pathlib import Path

import planefold as pf
from planefold.errors import check_choice
from planefold.files import PathLike, check_output
from planefold.lessons import lines, logistic, perceptron, scores, warp, words
from planefold.render.page import is_ours

LESSONS = {
    "perceptron": perceptron,
    "lines": lines,
    "logistic": logistic,
    "scores": scores,
    "warp": warp,
    "words": words,
}
PLAYGROUND, HOME = "playground", "[All lessons](index.html)"
# The built-in sets that the playground's page offers beside spirals and penguins, and their rows.
DRAWN = ("ring", "xor", "moons", "stripe", "blobs", "spirals3", "band", "wave", "slope", "bumps")
SET_ROWS = 500


def write_lessons(folder: PathLike, name: str | None = None) -> list[Path]:
    """Write an index, every lesson and the playground, or one page alone. Return the files."""
    if name is not None:
        check_choice("lesson", name, [*LESSONS, PLAYGROUND])
    stems = [name] if name else ["index", *LESSONS, PLAYGROUND]
    paths = [Path(folder, f"{stem}.html") for stem in stems]
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        foreign = [path for path in paths if check_output(path).exists() and not is_ours(path)]
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise pf.PlanefoldError(f"Cannot use {folder}: {cause}. Choose another folder.") from error
    if foreign:
        raise pf.PlanefoldError(
            f"{foreign[0]} is not a page that Planefold wrote, so nothing was written. "
            "Move it, or choose another folder."
        )
    pages = [_page(stem, alone=bool(name)) for stem in stems]
    for page, path in zip(pages, paths, strict=True):
        page.save(path)
    return paths


def live_playground() -> pf.Figure:
    """The view `live` with the built-in sets. It opens on spirals that its network can part."""
    spirals = pf.dataset("spirals", rows=SET_ROWS, turns=1.5)
    run = pf.train(spirals, hidden=(8, 8), epochs=0, restarts=1)
    sets = [*(pf.dataset(name, rows=SET_ROWS) for name in DRAWN), "penguins"]
    return pf.views.live(run, sets=sets, max_layers=6).titled(
        "Planefold playground",
        "Choose data and a network, and press Play. The address of this page keeps your settings.",
    )


def _page(name: str, *, alone: bool) -> pf.Page | pf.Figure:
    if name in LESSONS:
        return LESSONS[name].lesson() if alone else _linked(name)
    if name != PLAYGROUND:
        return _index()
    figure = live_playground()
    back = f"{HOME} · Previous: {_link(list(LESSONS)[-1])}"
    return figure if alone else pf.Page(figure.scene.title, back, figure)


def _link(name: str) -> str:
    if name == PLAYGROUND:
        return f"[The playground]({name}.html)"
    return f"[{LESSONS[name].TITLE}]({name}.html)"


def _index() -> pf.Page:
    entries = (f"1. **{_link(name)}**\\\n   {each.SUMMARY}\n" for name, each in LESSONS.items())
    return pf.Page(
        "What a neural network does",
        """
        A neural network is made of very simple parts, and a small one can be drawn whole. These
        lessons start from one neuron and end inside a language model. You need only school
        algebra. Each lesson uses the words of those before it, so take them in order.

        The figures are live. Drag them, turn them and move their sliders: each holds a real
        network, and some learn as you watch.
        """,
        "\n".join(entries),
        f"""
        **{_link(PLAYGROUND)}** comes last. There you choose the data, and build and train any
        network that you like.

        The first five lessons' data is invented. Where a lesson counts a network's right answers,
        it includes the examples that the network learnt from, so new ones would be a little harder.
        """,
    )


def _linked(name: str) -> pf.Page:
    page, names = LESSONS[name].lesson(), list(LESSONS)
    place = names.index(name)
    onward = f"**Next: {_link([*names, PLAYGROUND][place + 1])}**"
    back = [f"Previous: {_link(before)}" for before in names[:place][-1:]]
    top = f"Lesson {place + 1} of {len(names)} · {HOME}"
    return pf.Page(page.title, top, *page.parts, "\n\n".join([onward, " · ".join([*back, HOME])]))
