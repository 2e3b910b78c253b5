"""The parts of a page: Markdown from sentences that may hold the user's text, and groups."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape

from planefold.arrays import Numeric
from planefold.figure import Page, PagePart
from planefold.render.page import Markup
from planefold.scene import Scene

Parts = Iterator[PagePart]


def paragraph(*sentences: str) -> str:
    return Page.literal(" ".join(sentences))


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {Page.literal(item)}" for item in items)


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row holds the headings."""
    lines = ["| " + " | ".join(map(Page.literal, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|" + " --- |" * len(rows[0]), *lines[1:]])


def folded(title: str, *blocks: str) -> str:
    """Markdown blocks that stay out of sight until the reader opens them."""
    return "\n\n".join([f"::: {title}", *blocks, ":::"])


def live(markdown: str, instead: Numeric) -> Parts:
    """Prose that gives way to a formula's text whenever that is not empty."""
    yield from _group('class="live"', [markdown, Scene("", "", [], status=instead)])


def beside(left: Iterable[PagePart], right: Iterable[PagePart]) -> Parts:
    """Two columns, where the screen is wide enough."""
    yield from _group('class="beside"', [*_group("", left), *_group("", right)])


def tabs(contents: Mapping[str, Iterable[PagePart]]) -> Parts:
    """One of several groups at a time, each under its name. A lone group needs no tab."""
    if len(contents) < 2:
        yield from (block for blocks in contents.values() for block in blocks)
        return
    groups = [_group(f'data-tab="{escape(name)}"', blocks) for name, blocks in contents.items()]
    yield from _group('class="tabs"', [block for group in groups for block in group])


def hidden(title: str, blocks: Iterable[PagePart]) -> Parts:
    """Parts that stay out of sight until the reader opens them."""
    opening = f'<details class="fold"><summary>{escape(title)}</summary>'
    yield from (Markup(opening), *blocks, Markup("</details>"))


def _group(attributes: str, blocks: Iterable[PagePart]) -> Parts:
    yield from (Markup(f"<div {attributes}>"), *blocks, Markup("</div>"))
