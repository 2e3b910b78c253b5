"""Markdown as HTML, with maths, parts that fold away, and a list of contents."""

import re
from collections.abc import Sequence
from functools import cache
from html import escape, unescape
from itertools import count, pairwise
from textwrap import dedent
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # A page with no prose does not need it.
    from markdown_it.token import Token

CONTENTS = "[contents]"


def prose(texts: Sequence[str]) -> list[str]:
    """Each of a page's texts as HTML. A paragraph `[contents]` lists the `##` headings of all."""
    if not texts:
        return []
    markdown, links = _markdown(), {}
    parsed = [markdown.parse(dedent(text)) for text in texts]
    triples = [t for each in parsed for t in zip(each, each[1:], each[2:], strict=False)]
    for opening, inline, _ in triples:
        if (opening.type, opening.tag, opening.level) == ("heading_open", "h2", 0):
            words = [token for token in inline.children if not token.type.startswith("link_")]
            slug = "-".join(re.findall(r"\w+", inline.content.lower())) or "section"
            names = (f"{slug}-{n}" if n > 1 else slug for n in count(1))
            opening.attrs["id"] = name = next(name for name in names if name not in links)
            links[name] = markdown.renderer.renderInline(words, markdown.options, {})
    items = "".join(f'<li><a href="#{name}">{words}</a></li>' for name, words in links.items())
    for opening, inline, closing in triples:
        if opening.type == "paragraph_open" and inline.content == CONTENTS:
            opening.tag = closing.tag = "nav"
            opening.attrs["aria-label"] = "Contents"
            inline.type, inline.content = "html_block", f"<ol>{items}</ol>"
    return [markdown.renderer.render(tokens, markdown.options, {}) for tokens in parsed]


def _maths(latex: str, options: dict[str, Any]) -> str:
    """MathML, which browsers typeset themselves. What is not LaTeX stays as it was typed."""
    from xml.etree.ElementTree import tostring

    from latex2mathml.converter import convert_to_element

    block = options["display_mode"]
    known = latex.replace("{aligned}", "{align*}")  # The library has only the second.
    try:
        maths = convert_to_element(known, display="block" if block else "inline")
    except Exception:  # The library's errors share no base class.
        fence = "$$" if block else "$"
        return escape(fence + latex + fence)
    # The library's own text would let markup through, so the tree is written out here.
    for element in maths.iter():
        element.text = element.text and unescape(element.text)
        element.attrib.pop("href", None)
    for row in (*maths.iter("mrow"), *maths.iter("mtd")):
        for before, sign in pairwise(row):
            # A browser would space the minus of "(-1" as a subtraction.
            if sign.text == "−" and before.tag == "mo" and str(before.text) not in ")]}|!′":
                sign.set("form", "prefix")
    return tostring(maths, encoding="unicode")


def _fold(renderer: object, tokens: Sequence["Token"], place: int, *_: object) -> str:
    if tokens[place].nesting < 0:
        return "</details>\n"
    return f"<details><summary>{_markdown().renderInline(tokens[place].info.strip())}</summary>\n"


@cache
def _markdown() -> Any:
    from markdown_it import MarkdownIt
    from mdit_py_plugins.container import container_plugin
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    markdown.use(container_plugin, "fold", validate=lambda title, _: title.strip(), render=_fold)
    prices = {"allow_space": False, "allow_digits": False}  # Such as "$5 and $10", or "$5-$10".
    return markdown.use(dollarmath_plugin, allow_labels=False, renderer=_maths, **prices)
