"""What each message from the page asks of a session.

A message is a control's name and its value, which is text unless a gesture sent it. A name may
end in an argument, as in "width/2".
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from planefold.data.sources import BUILT_IN
from planefold.errors import PlanefoldError
from planefold.options import flag, real, whole
from planefold.playground.options import (
    HIDDEN,
    HIDEABLE,
    MOST_LAYERS,
    MOST_WIDTH,
    READERS,
    TRAINING,
    Options,
    all_terms,
    one_of,
    term_key,
)
from planefold.playground.session import Session

TOOLS = ("look", "paint", "line")


def input_keys(features: int) -> dict[str, str]:
    """Each input that can be switched, and its kind. Many features switch a kind at a time."""
    return {term_key(t) if features <= 2 else t[0]: t[0] for t in all_terms(min(features, 2))}


def inputs_on(session: Session) -> list[str]:
    keys = input_keys(len(session.experiment.data.features))
    on = session.options.inputs
    return [key for key, kind in keys.items() if kind in on or any(k.startswith(key) for k in on)]


def _toggled(words: Iterable[str], word: str, value: str) -> list[str]:
    rest = [other for other in words if other != word]
    return rest + [word] * flag("a switch", value)


def _layers(session: Session, widths: list[int], names: list[str]) -> None:
    session.set(hidden=widths, activation=names[0] if len(set(names)) == 1 else names)


def _depth(session: Session, _: str, value: str) -> None:
    widths, names = list(session.options.training.hidden), list(session.options.activations)
    count = min(max(len(widths) + whole("The change", value, -1, 1), 0), MOST_LAYERS)
    widths, names = widths + (widths[-1:] or [HIDDEN[0]]), names + (names[-1:] or ["tanh"])
    _layers(session, widths[:count], names[:count])


def _layer(session: Session, layer: str) -> int:
    return whole("The layer", layer, 1, len(session.options.training.hidden)) - 1


def _width(session: Session, layer: str, value: Any) -> None:
    widths = list(session.options.training.hidden)
    widths[_layer(session, layer)] = whole("A layer's width", value, 1, MOST_WIDTH)
    session.set(hidden=widths)


def _widen(session: Session, layer: str, value: str) -> None:
    width = session.options.training.hidden[_layer(session, layer)]
    _width(session, layer, min(max(width + whole("The change", value, -1, 1), 1), MOST_WIDTH))


def _activation(session: Session, layer: str, value: str) -> None:
    if not layer:
        return session.set(activation=value)
    names = list(session.options.activations)
    names[_layer(session, layer)] = value
    return _layers(session, list(session.options.training.hidden), names)


def _input(session: Session, key: str, value: str) -> None:
    key = one_of("input", key, input_keys(len(session.experiment.data.features)))
    session.set(inputs=_toggled(inputs_on(session), key, value))


def _column(session: Session, place: str, value: str) -> None:
    """Switch one of an uploaded table's columns on or off as a feature."""
    if not (session.upload and session.upload.options) or session.options.data != "uploaded":
        raise PlanefoldError("Columns can be chosen only for a table that was dropped here.")
    names = [column.name for column in session.upload.columns]
    name = names[whole("The column", place, 0, len(names) - 1)]
    wanted = _toggled(columns_on(session), name, value)
    features = [name for name in names if name in wanted]
    if not features:
        raise PlanefoldError("The network needs at least one column. Switch another on first.")
    session.read_upload(label=session.upload.options["label"], features=features)


def columns_on(session: Session) -> list[str]:
    assert session.upload
    return list(session.upload.options.get("features", session.experiment.data.features))


def _link(session: Session, _: str, link: str) -> None:
    if link and link != session.options.link:
        options = Options.from_link(link)
        if options.data not in (*session.own, *BUILT_IN):
            session.notice = "A link does not carry its data. Drop the table here to use it."
            options = replace(options, data=session.options.data)
        session.configure(options)


def _tool(session: Session, _: str, value: str) -> None:
    session.tool = one_of("tool", value, TOOLS)
    if value == "line" and session.chosen[0] > 1:
        session.choose(1, 0)


def _pin(session: Session, _: str, value: str) -> None:
    session.pinned = None if session.pinned else session.run


def _reseed(session: Session, _: str, value: str) -> None:
    session.set(seed=session.options.training.seed + 1)


ACTIONS: dict[str, Callable[[Session, str, str], object]] = {
    **{
        name: lambda s, _, value, name=name: s.set(**{name: value})
        for name in (*READERS, *TRAINING)
    },
    "play": lambda s, _, value: s.play(flag("a switch", value)),
    "step": lambda s, _, value: s.step(),
    "reset": lambda s, _, value: s.configure(s.options, afresh=True),
    "reseed": _reseed,
    "regenerate": lambda s, _, value: s.set(draw=s.options.draw + 1),
    "rewind": lambda s, _, value: s.rewind(value),
    "pin": _pin,
    "link": _link,
    "data": lambda s, _, value: s.use(value),
    "label": lambda s, _, value: s.read_upload(label=value),
    "column": _column,
    "training_share": lambda s, _, value: s.set(
        test_share=round(1 - real("The training share", value, 1, 100) / 100, 4)
    ),
    "input": _input,
    "depth": _depth,
    "width": _width,
    "widen": _widen,
    "activation": _activation,
    "output": lambda s, _, value: s.set(output=value, loss=None),
    "neuron": lambda s, _, value: s.choose(*value.partition("/")[::2]),
    "weight": Session.set_weight,
    "tool": _tool,
    "brush": lambda s, _, value: s.set_brush(value),
    "hiding": lambda s, key, value: s.set(
        hide=_toggled(s.options.hide, one_of("control", key, HIDEABLE), value)
    ),
}
