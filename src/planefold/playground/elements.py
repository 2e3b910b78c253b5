"""Form controls as plain lists, `[tag, attributes, *children]`, which the page turns into DOM."""

from collections.abc import Mapping
from typing import Any

from planefold.numerals import rounded
from planefold.playground.options import as_text
from planefold.views.parts.playground_settings import Span

# An element, or text. An empty text keeps the place of an element that is not shown.
Node = list[Any] | str


def el(kind: str, *children: Node, **attributes: object) -> Node:
    """`kind` is a tag and its classes, as in "div.row.wide". False and None leave a name out."""
    tag, *classes = kind.split(".")
    named = {
        name.replace("_", "-"): value
        for name, value in attributes.items()
        if value is not None and (value is not False or name == "checked")
    }
    if classes:
        named["class"] = " ".join(f"pg-{name}" for name in classes)
    return [tag, named, *children]


def button(
    text: Node, name: str, value: object = "", *, kind: str = "", **attributes: object
) -> Node:
    return el(f"button{kind}", text, type="button", name=name, value=str(value), **attributes)


def field(label: str, control: Node, **attributes: object) -> Node:
    return el("label.field", el("span", label), control, **attributes)


def menu(name: str, value: object, options: Mapping[Any, str], **attributes: object) -> Node:
    """A drop-down list. A value that is not among the options is added to them."""
    value = value if isinstance(value, str) else as_text(value)
    texts = {key if isinstance(key, str) else as_text(key): text for key, text in options.items()}
    texts.setdefault(value, value)
    items = [el("option", text, value=key) for key, text in texts.items()]
    return el("select", *items, name=name, value=value, **attributes)


def box(name: str, value: object, **attributes: object) -> Node:
    return el("input", type="number", name=name, **attributes, value=as_text(value))


def slider(
    label: str, name: str, value: float, *, span: Span, text: str = "", **attributes: object
) -> Node:
    low, high, step = span
    text = text or rounded(value, 4)
    control = el(
        "input", type="range", name=name, min=low, max=high, step=step, value=str(value),
        aria_label=label, aria_valuetext=text,
    )  # fmt: skip
    return el("label.slider", el("span", label), control, el("span.reading", text), **attributes)


def switch(label: str, name: str, *, on: bool, kind: str = "switch", **attributes: object) -> Node:
    control = el("input", type="checkbox", name=name, checked=bool(on))
    return el(f"label.{kind}", control, label, **attributes)


def pressed(text: Node, name: str, value: str, *, chosen: str, **attributes: Any) -> Node:
    """One of a row of buttons, of which one is down."""
    return button(text, name, value, aria_pressed=as_text(value == chosen), **attributes)


def stepper(name: str, what: str, middle: Node, *, value: int, span: tuple[int, int]) -> Node:
    """A minus and a plus button, which send −1 and 1, on either side of `middle`."""
    low, high = span
    less = button("−", name, -1, aria_label=f"Remove {what}", aria_disabled=as_text(value <= low))
    more = button("+", name, 1, aria_label=f"Add {what}", aria_disabled=as_text(value >= high))
    return el("span.stepper", less, middle, more)


def fold(summary: str, *children: Node, kind: str = "fold") -> Node:
    return el(f"details.{kind}", el("summary", summary), el("div", *children))


def picture(name: str, **attributes: object) -> Node:
    """A place for a scene.

    With `data_sends`, changes to that control are sent. With `data_fits`, so is the place's size.
    """
    return el("figure", data_picture=name, **attributes)


def changes(node: Node, before: Node) -> Node | None:
    """The node, with None for each part of it that is as it was `before`."""
    if node == before:
        return None
    if isinstance(node, str) or node[:2] != before[:2] or len(node) != len(before):
        return node
    return [*node[:2], *map(changes, node[2:], before[2:])]
