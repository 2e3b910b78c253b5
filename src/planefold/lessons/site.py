"""The lessons as a folder of pages that link to one another."""

from pathlib import Path

import planefold as pf
from planefold.errors import check_choice
from planefold.files import PathLike, check_output
from planefold.lessons import lines, logistic, perceptron, scores, warp
from planefold.render.page import is_ours

LESSONS = {
    "perceptron": perceptron,
    "lines": lines,
    "logistic": logistic,
    "scores": scores,
    "warp": warp,
}


def write_lessons(folder: PathLike, name: str | None = None) -> list[Path]:
    """Write an index and every lesson, or one lesson with no links. Return the files."""
    if name is not None:
        check_choice("lesson", name, LESSONS)
    paths = [Path(folder, f"{stem}.html") for stem in ([name] if name else ["index", *LESSONS])]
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
    pages = [LESSONS[name].lesson()] if name else [_index(), *map(_linked, LESSONS)]
    for page, path in zip(pages, paths, strict=True):
        page.save(path)
    return paths


def _link(name: str) -> str:
    return f"[{LESSONS[name].TITLE}]({name}.html)"


def _index() -> pf.Page:
    entries = (f"1. **{_link(name)}**\\\n   {each.SUMMARY}\n" for name, each in LESSONS.items())
    return pf.Page(
        "What a neural network does",
        """
        A neural network is made of very simple parts, and a small one can be drawn whole. These
        lessons start from one neuron and end with a network that unwinds a spiral. You need only
        add, multiply and read a graph.

        The figures are live. Drag them, turn them and move their sliders: each holds a real
        network, and reloading the page puts everything back.
        """,
        "\n".join(entries),
        """
        The data is invented. Where a lesson counts a network's right answers, it includes the
        examples that the network learnt from, so new ones would be a little harder.
        """,
    )


def _linked(name: str) -> pf.Page:
    page, names, home = LESSONS[name].lesson(), list(LESSONS), "[All lessons](index.html)"
    place = names.index(name)
    onward = [f"**Next: {_link(after)}**" for after in names[place + 1 : place + 2]]
    back = [f"Previous: {_link(before)}" for before in names[:place][-1:]]
    top = f"Lesson {place + 1} of {len(names)} · {home}"
    return pf.Page(page.title, top, *page.parts, "\n\n".join([*onward, " · ".join([*back, home])]))
