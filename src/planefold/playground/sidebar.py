"""The column of settings: the data, the inputs and the training."""

from typing import Any

from planefold.data.generated import BUILT_IN
from planefold.playground.actions import columns_on, inputs_on
from planefold.playground.elements import (
    Node,
    box,
    button,
    el,
    field,
    fold,
    menu,
    picture,
    pressed,
    slider,
    switch,
)
from planefold.playground.options import MOST_INPUTS, SHAPE, all_terms, input_keys, term_key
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


def sidebar(session: Session, upload_bytes: int) -> Node:
    def shown(group: str, *nodes: Node) -> Node:
        """These nodes, or else the group's widgets, unless it is hidden."""
        if group in session.options["hide"]:
            return ""
        return el("div.stack", *(nodes or widgets(session, group)))

    data, hide = session.experiment.data, SETTINGS["hide"]
    kind = counted(len(data.classes), "class") if data.classes else "regression"
    chooser = el("input", type="file", name="upload", data_most=upload_bytes)
    training = [shown(group) for group in ("rate", "optimizer", "batch")]
    hiding = [switch(t, f"hiding/{k}", on=k in session.options["hide"]) for k, t in GROUPS.items()]
    about = [el("p.small", words) for words in (data.credit, *data.left_out) if words]
    return el(
        "aside.side",
        el("h2", SETTINGS["data"].label),
        shown("data", _shelf(session)),
        el(
            "p.about",
            el("b", data.name),
            " · ",
            el("span", f"{counted(len(data), 'row')} · {kind}"),
            title=data.credit,
        ),
        shown(
            "upload",
            el("label.upload", chooser, "Drop or choose a table or a run"),
            _refused(session.refused),
            *_table(session),
        ),
        shown("shape"),
        shown("split"),
        shown("inputs", *_inputs(session)),
        el("h2", "Training") if any(training) else "",
        *training,
        shown("more", fold("More settings", *widgets(session, "more"))),
        fold("About this data", *about) if about else "",
        shown("teacher", fold(hide.label, el("p.small", hide.help), *hiding)),
        aria_label="Settings",
    )


def widgets(session: Session, group: str) -> list[Node]:
    """One for each setting of the group that suits the data and the network."""
    data, used = session.experiment.data, session.experiment.trainer.settings
    usual = session.options.usual_shape
    suits = {
        **{name: name in usual for name in SHAPE},
        "draw": bool(usual),
        "test_share": data.held_out is None,
        "output": bool(data.classes),
        "loss": used.output in ("softmax", "sigmoid"),
        "hard": bool(data.classes),
    }
    return [
        _widget(session, name) if suits.get(name, True) else ""
        for name, setting in SETTINGS.items()
        if setting.group == group and setting.widget
    ]


def _widget(session: Session, name: str) -> Node:
    setting, options = SETTINGS[name], session.options
    label, widget = setting.label, setting.widget
    if widget == "button":
        return button(label, name, title=setting.help)
    # What a blank setting comes to: the data set's default, the trainer's, or the table's.
    defaults = session.experiment.trainer.settings.plain() | dict(options.usual_shape)
    used: Any = defaults.get(name, setting.default)
    value = used if options[name] is None else options[name]
    if widget == "switch":
        return switch(label, name, on=value, title=setting.help)
    if widget == "box":
        return field(label, box(name, options[name], min=0), title=setting.help)
    if isinstance(widget, Span):
        if name == "noise" and used >= 1:  # Such a set's noise multiplies its usual spread.
            widget = Span(*(10 * part for part in widget))
        return slider(label, name, value, span=widget, title=setting.help)
    if name in AUTOMATIC:
        auto = {None: "auto" if options[name] else f"auto ({used:g})"}
        return field(label, menu(name, options[name], {**auto, **setting.menu}), title=setting.help)
    value = "points" if isinstance(value, tuple) else value
    return field(label, menu(name, value, setting.menu), title=setting.help)


def _shelf(session: Session) -> Node:
    about = {name: f"{name}: {BUILT_IN[name].description}" for name in SHELF}
    about |= {name: own.data.name for name, own in session.state.own.items()}
    buttons = [
        pressed(
            picture(f"data/{name}", aria_hidden="true"), "data", name,
            chosen=session.options["data"], title=text, aria_label=text,
        )
        for name, text in about.items()
    ]  # fmt: skip
    return el("div.shelf", *buttons)


def _label(upload: Upload, name: str) -> Node:
    names = {name: name for name in upload.names}
    return field("Label", menu(name, upload.label, names)) if names else ""


def _reading(upload: Upload, which: str = "") -> list[Node]:
    decimal, encoding = (upload.reading.get(name, "") for name in ("decimal", "encoding"))
    return [
        field("Decimal mark", menu(f"decimal{which}", decimal, DECIMALS)),
        field("Encoding", menu(f"encoding{which}", encoding, ENCODINGS)),
    ]


def _refused(upload: Upload | None) -> Node:
    if not upload:
        return ""
    return el(
        "div.stack.refused",
        el("p.small", el("b", upload.name), " is not in use. Another choice may mend that."),
        _label(upload, "label/refused"),
        *_reading(upload, "/refused"),
        button("Forget it", "dismiss"),
    )


def _table(session: Session) -> list[Node]:
    """The label and columns of the uploaded table that is in use."""
    if not ((own := session.state.own_set) and (upload := own.upload)):
        return []
    used = columns_on(session)
    rows = [
        el(
            "div.column",
            switch(name, f"column/{place}", on=name in used),
            button("only", "columns", place, aria_label=f"Only {name}"),
        )
        for place, name in enumerate(upload.names[: MOST_INPUTS + 1])
        if name != upload.label
    ]
    return [
        _label(upload, "label"),
        fold("Columns to learn from", el("div.columns", *rows), button("All that suit", "columns")),
        fold("How the file is read", *_reading(upload)),
    ]


def _inputs(session: Session) -> list[Node]:
    schema, on = session.experiment.data.schema, inputs_on(session)
    labels = {
        term_key(term): FORMS[term[0]].format(*("₁₂"[column] for column in term[1]))
        for term in all_terms(schema[:2])
    }
    labels |= KIND_LABELS
    chips = [switch(labels[k], f"input/{k}", on=k in on, kind="chip") for k in input_keys(schema)]
    return [el("h2", SETTINGS["inputs"].label), el("div.chips", *chips)] if len(chips) > 1 else []
