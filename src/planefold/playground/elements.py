"""The page's controls: how each looks, and what it does when the reader works it."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from planefold.errors import check_choice
from planefold.numerals import rounded
from planefold.options import flag, whole
from planefold.playground.options import as_text
from planefold.views.parts.playground_settings import Span

# It takes the value that a control sent. A control with none sets the setting of its name.
Action = Callable[[Any], object] | None


class Element(NamedTuple):
    tag: str
    attributes: dict[str, Any]
    children: list["Element | str"]
    act: Action

    @property
    def outline(self) -> tuple[object, ...]:
        return self.tag, self.attributes, len(self.children)


# With None or False, an empty text keeps the place of an element that is not shown.
Node = Element | str | bool | None


def el(kind: str, *children: Node, act: Action = None, **attributes: object) -> Element:
    """`kind` is a tag and its classes, as in "div.row.wide". None leaves an attribute out."""
    tag, *classes = kind.split(".")
    named = {key.replace("_", "-"): value for key, value in attributes.items() if value is not None}
    if classes:
        named["class"] = " ".join(f"pg-{name}" for name in classes)
    return Element(tag, named, [c if isinstance(c, Element | str) else "" for c in children], act)


def button(text: Node, name: str, press: Callable[[], object], **attributes: Any) -> Element:
    return el("button", text, type="button", name=name, act=lambda _: press(), **attributes)


def option_button(text: Node, name: str, value: object, **attributes: Any) -> Element:
    """One of several buttons of a name, which send their values."""
    return el("button", text, type="button", name=name, value=str(value), **attributes)


def among(name: str, keys: Mapping[Any, object], act: Callable[[Any], object]) -> Action:
    """An action that hands `act` the key whose text was sent, and refuses any other text."""

    def checked(text: str) -> None:
        by_text = {as_text(key): key for key in keys}
        check_choice(name, text, by_text)
        act(by_text[text])

    return checked


def field(label: str, control: Node, **attributes: Any) -> Element:
    return el("label.field", el("span", label), control, **attributes)


def menu(
    name: str, value: object, options: Mapping[Any, str], act: Action = None, **attributes: Any
) -> Element:
    """A drop-down list, whose `act` takes a key. A value that is no key is added to the options."""
    options = {**options, value: options.get(value, as_text(value))}
    items = [el("option", text, value=as_text(key)) for key, text in options.items()]
    act = act and among(name, options, act)
    return el("select", *items, name=name, value=as_text(value), act=act, **attributes)


def box(name: str, value: object, **attributes: Any) -> Element:
    return el("input", type="number", name=name, **attributes, value=as_text(value))


def slider(
    label: str, name: str, value: float, span: Span, *, text: str = "", **attributes: Any
) -> Element:
    text = text or rounded(value, 4)
    attributes |= {"min": span.low, "max": span.high, "step": span.step, "value": str(value)}
    attributes |= {"aria_label": label, "aria_valuetext": text}
    control = el("input", type="range", name=name, **attributes)
    return el("label.slider", el("span", label), control, el("span.reading", text))


def switch(
    label: str, name: str, act: Action = None, *, on: bool, kind: str = "switch", **attributes: Any
) -> Element:
    """A tick box, whose `act` takes whether it is now on."""
    heard = act and (lambda text: act(flag("a switch", text)))
    control = el("input", type="checkbox", name=name, checked=bool(on), act=heard)
    return el(f"label.{kind}", control, label, **attributes)


def stepper(
    name: str, what: str, middle: Node, act: Callable[[int], object], value: int, span: range
) -> Element:
    """A minus and a plus button on either side of `middle`. `act` takes the new value."""

    def step(text: str) -> None:
        if (new := value + whole("The change", text, -1, 1)) in span:
            act(new)

    def side(sign: str, verb: str, change: int) -> Element:
        label, is_end = f"{verb} {what}", as_text(value + change not in span)
        return option_button(sign, name, change, act=step, aria_label=label, aria_disabled=is_end)

    return el("span.stepper", side("−", "Remove", -1), middle, side("+", "Add", 1))


def fold(summary: str, *children: Node, kind: str = "fold") -> Element:
    return el(f"details.{kind}", el("summary", summary), el("div", *children))


def picture(name: str, act: Action = None, **attributes: Any) -> Element:
    """A place for a scene. `act` takes its control "pointer", and `data_fits` sends its size."""
    return el("figure", act=act, data_picture=name, data_sends=act and "pointer", **attributes)


def actions(node: Element | str) -> Iterator[tuple[str, Callable[[Any], object]]]:
    """Each action in a tree, under the name of the event that asks for it."""
    if isinstance(node, Element):
        if node.act:
            named = node.attributes
            yield named.get("name") or f"point/{named['data-picture']}", node.act
        for child in node.children:
            yield from actions(child)


def changes(node: Element | str, before: Node) -> object:
    """The node as `[tag, attributes, *children]`, with None for each part that is as `before`."""
    if node is before or isinstance(node, str):
        return None if node == before else node
    if isinstance(before, Element) and node.outline == before.outline:
        children = list(map(changes, node.children, before.children))
        return None if children.count(None) == len(children) else [*node[:2], *children]
    return [*node[:2], *(changes(child, None) for child in node.children)]
