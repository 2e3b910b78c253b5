"""Markdown from sentences that may hold the user's text."""

from collections.abc import Iterable, Iterator, Sequence

from planefold.figure import Figure, Page

Parts = Iterator[str | Figure]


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
