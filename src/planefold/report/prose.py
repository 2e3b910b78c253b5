"""The parts of a page: Markdown from sentences that may hold the user's text, and groups."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from itertools import chain

from planefold.arrays import Numeric
from planefold.figure import Page, PagePart
from planefold.render.page import Markup
from planefold.scene import Scene

Parts = Iterator[PagePart]


def for_readers(note: str) -> str:
    """A note less any advice for the page's author, which starts a line after a full stop.

    Other line breaks are the user's own, as in a class's name.
    """
    return re.split(r"(?:^|(?<=\.) ?)\n", note)[0]


def paragraph(*sentences: str) -> str:
    return Page.literal(" ".join(sentences))


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {Page.literal(item)}" for item in items)


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row holds the headings."""
    lines = ["| " + " | ".join(map(Page.literal, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|" + " --- |" * len(rows[0]), *lines[1:]])


def live(markdown: str, instead: Numeric) -> list[PagePart]:
    """Prose that gives way to a formula's text whenever that is not empty."""
    return _group('class="live"', [markdown, Scene("", "", [], status=instead)])


def beside(left: Iterable[PagePart], right: Iterable[PagePart]) -> list[PagePart]:
    """Two columns, where the screen is wide enough."""
    return _group('class="beside"', _group("", left) + _group("", right))


def tabs(contents: Mapping[str, PagePart]) -> list[PagePart]:
    """One of several parts at a time, each under its name. A lone part needs no tab."""
    groups = [_group(f'data-tab="{escape(name)}"', [part]) for name, part in contents.items()]
    return _group('class="tabs"', chain(*groups)) if len(groups) > 1 else list(contents.values())


def folded(title: str, *blocks: PagePart) -> list[PagePart]:
    """Parts that stay out of sight until the reader opens them."""
    opening = f'<details class="fold"><summary>{escape(title)}</summary>'
    return [Markup(opening), *blocks, Markup("</details>")]


def _group(attributes: str, blocks: Iterable[PagePart]) -> list[PagePart]:
    return [Markup(f"<div {attributes}>"), *blocks, Markup("</div>")]
