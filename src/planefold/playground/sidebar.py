"""The column of settings: the data, the inputs and the training."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from planefold.data.generated import BUILT_IN
from planefold.playground import elements as ui
from planefold.playground.elements import Element, Node, el
from planefold.playground.options import MOST_INPUTS, as_text, input_keys
from planefold.playground.session import Session
from planefold.playground.upload import Upload
from planefold.views.parts.playground_settings import GROUPS, SETTINGS, Span
from planefold.views.wording import counted

SHELF = tuple(name for name in BUILT_IN if name not in ("or", "nand"))
# The settings that training chooses anew for each network, unless the reader has.
AUTOMATIC = ("learning_rate", "batch_size")
KIND_LABELS = {"x": "features", "square": "squares", "product": "products", "sine": "sines"}
FORMS = {"x": "x{}", "square": "x{}²", "product": "x{}x{}", "sine": "sin x{}"}
DECIMALS = {"": "auto", "point": "point, 1.5", "comma": "comma, 1,5"}
ENCODINGS = {
    "": "auto",
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "gb18030": "Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
}


def sidebar(session: Session, upload_bytes: int) -> Element:
    def stack(group: str, *nodes: Node) -> Node:
        """These nodes, or else the group's widgets, unless it is hidden."""
        return session.shows(group) and el("div.stack", *(nodes or widgets(session, group)))

    data, hide = session.experiment.data, SETTINGS["hide"]
    kind = counted(len(data.classes), "class") if data.classes else "regression"
    size = el("span", f"{counted(len(data), 'row')} · {kind}")
    chooser = el("input", type="file", name="upload", data_most=upload_bytes)
    upload = el("label.upload", chooser, "Drop or choose a table or a run")
    training = [stack(group) for group in ("rate", "optimizer", "batch")]
    hiding = _switches("hiding", GROUPS, session.options["hide"], lambda on: session.set(hide=on))
    about = [el("p.small", words) for words in (data.credit, *data.left_out) if words]
    return el(
        "aside.side",
        el("h2", SETTINGS["data"].label),
        stack("data", _shelf(session)),
        el("p.about", el("b", data.name), " · ", size, title=data.credit),
        stack("upload", upload, _refused(session), *_table(session)),
        stack("shape"),
        stack("split"),
        stack("inputs", *_inputs(session)),
        any(training) and el("h2", "Training"),
        *training,
        stack("more", ui.fold("More settings", *widgets(session, "more"))),
        bool(about) and ui.fold("About this data", *about),
        stack("teacher", ui.fold(hide.label, el("p.small", hide.help), *hiding)),
        aria_label="Settings",
    )


def widgets(session: Session, group: str) -> list[Node]:
    """One for each setting of the group that suits the data and the network."""
    trainer, shape = session.experiment.trainer, session.options.usual_shape
    return [
        (group != "shape" or name in shape or (name == "draw" and bool(shape)))
        and setting.suits(trainer.data, trainer.settings)
        and _widget(session, name, shape.get(name, getattr(trainer.settings, name, None)))
        for name, setting in SETTINGS.items()
        if setting.group == group and setting.widget
    ]


def _widget(session: Session, name: str, usual: Any) -> Element:
    """`usual` is what the data set or the trainer makes of a blank, if either has a say."""
    setting = SETTINGS[name]
    label, widget = setting.label, setting.widget
    if widget == "button":
        seed = "seed" if name == "weights" else name
        redraw = partial(session.set, **{seed: session.options[seed] + 1})
        return ui.button(label, name, redraw, title=setting.help)
    asked = session.options[name]
    value: Any = next((each for each in (asked, usual) if each is not None), setting.default)
    if widget == "switch":
        return ui.switch(label, name, on=value, title=setting.help)
    if isinstance(widget, Span):
        if name == "noise" and usual >= 1:  # Such a set's noise multiplies its usual spread.
            widget = Span(*(10 * part for part in widget))
        return ui.slider(label, name, value, widget, title=setting.help)
    if widget == "box":
        control = ui.box(name, asked, min=0)
    elif name in AUTOMATIC:
        auto = "auto" if asked else f"auto ({usual:g})"
        control = ui.menu(name, asked, {None: auto, **setting.menu})
    elif name == "output":  # The loss that suited one output may not suit the next.
        value = "points" if isinstance(value, tuple) else value
        control = ui.menu(name, value, setting.menu, lambda new: session.set(output=new, loss=None))
    else:
        control = ui.menu(name, value, setting.menu)
    return ui.field(label, control, title=setting.help)


def _switches(
    name: str,
    labels: dict[Any, str],
    on: Iterable[object],
    act: Callable[[list[Any]], object],
    kind: str = "switch",
) -> list[Element]:
    """A switch for each key of `labels`. `act` takes the keys that are then on."""

    def toggle(key: object, is_on: bool) -> None:
        others = [other for other in on if other != key]
        act([*others, key] if is_on else others)

    return [
        ui.switch(label, f"{name}/{key}", partial(toggle, key), on=key in on, kind=kind)
        for key, label in labels.items()
    ]


def _shelf(session: Session) -> Element:
    about = {name: f"{name}: {BUILT_IN[name].description}" for name in SHELF}
    about |= {name: own.data.name for name, own in session.work.own.items()}

    def button(name: str, text: str) -> Element:
        thumbnail = ui.picture(f"data/{name}", aria_hidden="true")
        look = {"title": text, "aria_label": text}
        look["aria_pressed"] = as_text(name == session.options["data"])
        return ui.option_button(thumbnail, "data", name, act=session.use, **look)

    return el("div.shelf", *map(button, about, about.values()))


def _reading(upload: Upload, use: Callable[[Upload], None], suffix: str = "") -> list[Node]:
    """Menus for the label, the decimal mark and the encoding. Each hands `use` another upload."""

    def reading(option: str, texts: dict[str, str]) -> Element:
        now = upload.reading.get(option, "")
        return ui.menu(option + suffix, now, texts, lambda new: use(upload.surveyed({option: new})))

    names = {name: name for name in upload.names}
    label = ui.menu(f"label{suffix}", upload.label, names, lambda n: use(replace(upload, label=n)))
    return [
        bool(names) and ui.field("Label", label),
        ui.field("Decimal mark", reading("decimal", DECIMALS)),
        ui.field("Encoding", reading("encoding", ENCODINGS)),
    ]


def _refused(session: Session) -> Node:
    upload = session.refused
    return upload and el(
        "div.stack.refused",
        el("p.small", el("b", upload.name), " is not in use. Another choice may mend that."),
        *_reading(upload, session.try_table, "/refused"),
        ui.button("Forget it", "dismiss", partial(setattr, session, "refused", None)),
    )


def _table(session: Session) -> list[Node]:
    """The label and columns of the uploaded table that is in use."""
    if not (upload := session.work.own_set.upload):
        return []

    def learn_from(places: Iterable[int] | None) -> None:
        chosen = None if places is None else frozenset(upload.names[place] for place in places)
        session.use_table(replace(upload, chosen=chosen))

    used = upload.chosen or set(session.experiment.data.features)
    on = {place for place, name in enumerate(upload.names) if name in used}
    names = {i: n for i, n in enumerate(upload.names[: MOST_INPUTS + 1]) if n != upload.label}
    rows = [
        el(
            "div.column",
            switch,
            ui.button("only", f"only/{i}", partial(learn_from, [i]), aria_label=f"Only {names[i]}"),
        )
        for i, switch in zip(names, _switches("column", names, on, learn_from), strict=True)
    ]
    every = ui.button("All that suit", "columns", partial(learn_from, None))
    label, *reading = _reading(upload, session.use_table)
    return [
        label,
        ui.fold("Columns to learn from", el("div.columns", *rows), every),
        ui.fold("How the file is read", *reading),
    ]


def _inputs(session: Session) -> list[Node]:
    keys, asked = input_keys(session.experiment.data.schema), session.options["inputs"]
    on = [
        k for k, (kind, _) in keys.items() if kind in asked or any(a.startswith(k) for a in asked)
    ]
    labels = {
        key: FORMS[kind].format(*("₁₂"[column] for column in used)) if used else KIND_LABELS[kind]
        for key, (kind, used) in keys.items()
    }
    chips = _switches("input", labels, on, lambda inputs: session.set(inputs=inputs), "chip")
    return [el("h2", SETTINGS["inputs"].label), el("div.chips", *chips)] if len(chips) > 1 else []
