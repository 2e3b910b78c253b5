"""What each message from the page asks of a session.

A message is a control's name and its value, which is text unless a gesture sent it. A name may
end in an argument, as in "width/2".
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

from planefold.errors import PlanefoldError, check_choice
from planefold.options import choice, flag, whole
from planefold.playground.options import (
    HIDDEN,
    MOST_LAYERS,
    MOST_WIDTH,
    NAMES,
    input_keys,
)
from planefold.playground.session import Session
from planefold.playground.upload import Upload

Action = Callable[[Session, str, str], object]


def inputs_on(session: Session) -> list[str]:
    keys, on = input_keys(session.experiment.data.schema), session.options["inputs"]
    return [key for key, kind in keys.items() if kind in on or any(k.startswith(key) for k in on)]


def _toggled(words: Iterable[str], word: str, value: str) -> list[str]:
    rest = [other for other in words if other != word]
    return [*rest, word] if flag("a switch", value) else rest


def _layers(session: Session, widths: list[int], names: list[str]) -> None:
    session.set(hidden=widths, activation=names[0] if len(set(names)) == 1 else names)


def _depth(session: Session, _: str, value: str) -> None:
    widths, names = list(session.options.training.hidden), list(session.options.activations)
    count = min(max(len(widths) + whole("The change", value, -1, 1), 0), MOST_LAYERS)
    widths, names = widths + (widths[-1:] or [HIDDEN[0]]), names + (names[-1:] or ["tanh"])
    _layers(session, widths[:count], names[:count])


def _layer(session: Session, layer: str) -> int:
    return whole("The layer", layer, 1, len(session.options.training.hidden)) - 1


def _width(session: Session, layer: str, value: object) -> None:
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
    key = choice("input", key, input_keys(session.experiment.data.schema))
    session.set(inputs=_toggled(inputs_on(session), key, value))


def _upload(session: Session) -> Upload:
    if not ((own := session.state.own_set) and own.upload):
        raise PlanefoldError("That can be chosen only for a table that was dropped here.")
    return own.upload


def _table(change: Callable[[Upload, str], Upload]) -> Action:
    """An action that reads a table anew: the one in use, or with "refused" that one."""

    def act(session: Session, which: str, value: str) -> None:
        if which == "refused" and session.refused:
            session.try_table(change(session.refused, value))
        else:
            session.use_table(change(_upload(session), value))

    return act


def _labelled(upload: Upload, label: str) -> Upload:
    check_choice("label", label, upload.names)
    return replace(upload, label=label)


def columns_on(session: Session) -> frozenset[str]:
    return _upload(session).chosen or frozenset(session.experiment.data.features)


def _column_name(session: Session, place: str) -> str:
    names = _upload(session).names
    return names[whole("The column", place, 0, len(names) - 1)]


def _column(session: Session, place: str, value: str) -> None:
    chosen = _toggled(columns_on(session), _column_name(session, place), value)
    session.use_table(replace(_upload(session), chosen=frozenset(chosen)))


def _columns(session: Session, _: str, place: str) -> None:
    """Learn from one column alone, or with no place from all that suit."""
    chosen = frozenset([_column_name(session, place)]) if place else None
    session.use_table(replace(_upload(session), chosen=chosen))


def _pin(session: Session, _: str, value: str) -> None:
    session.pinned = None if session.rival else session.experiment.run


ACTIONS: dict[str, Action] = {
    **{name: lambda s, _, value, name=name: s.set(**{name: value}) for name in NAMES},
    "play": lambda s, _, value: s.play() if flag("a switch", value) else s.pause(),
    "step": lambda s, _, value: s.step(),
    "reset": lambda s, _, value: s.reset(),
    "undo": lambda s, _, value: s.undo(),
    "redo": lambda s, _, value: s.redo(),
    "acknowledge": lambda s, _, value: None,  # Any event clears the last message.
    "dismiss": lambda s, _, value: setattr(s, "refused", None),
    "weights": lambda s, _, value: s.set(seed=s.options["seed"] + 1),
    "draw": lambda s, _, value: s.set(draw=s.options["draw"] + 1),
    "rewind": lambda s, _, value: s.rewind(value),
    "pin": _pin,
    "link": lambda s, _, link: None if link in ("", s.options.link) else s.follow(link),
    "data": lambda s, _, value: s.use(value),
    "label": _table(_labelled),
    "decimal": _table(lambda upload, value: upload.surveyed(decimal=value)),
    "encoding": _table(lambda upload, value: upload.surveyed(encoding=value)),
    "column": _column,
    "columns": _columns,
    "input": _input,
    "layers": _depth,
    "width": _width,
    "widen": _widen,
    "activation": _activation,
    "output": lambda s, _, value: s.set(output=value, loss=None),
    "hiding": lambda s, key, value: s.set(hide=_toggled(s.options["hide"], key, value)),
}
