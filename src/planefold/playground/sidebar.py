"""The column of settings: the data, the inputs and the training."""

from planefold.data.generated import BUILT_IN
from planefold.learning.optimizers import LABELS
from planefold.learning.settings import LOSSES
from planefold.playground.actions import columns_on, inputs_on
from planefold.playground.elements import (
    Node,
    box,
    button,
    el,
    field,
    fold,
    menu,
    numbers,
    picture,
    pressed,
    slider,
    switch,
)
from planefold.playground.options import HIDEABLE, MOST_INPUTS, all_terms, input_keys, term_key
from planefold.playground.session import Session
from planefold.playground.upload import Upload
from planefold.views.wording import counted

SHELF = tuple(name for name in BUILT_IN if name not in ("or", "nand"))
RATES = numbers([0.00001, 0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10])
PENALTIES = numbers([0, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10])
BATCHES = numbers([1, 2, 4, 8, 16, 32, 64, 128, 256, 1024])
SPEEDS = numbers([1, 5, 20, 100, 1000, 10_000])
OUTPUTS = {"softmax": "softmax", "sigmoid": "sigmoids", "points": "target points"}
KINDS = {"x": "features", "square": "squares", "product": "products", "sine": "sines"}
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
    def shown(key: str, *nodes: Node) -> Node:
        return "" if key in session.options.hide else el("div.stack", *nodes)

    data, asked = session.experiment.data, session.options.training
    used, share = session.experiment.trainer.settings, round(100 * (1 - asked.test_share))
    rates = {None: f"auto ({used.learning_rate:g})" if not asked.learning_rate else "auto"}
    batches = {None: f"auto ({used.batch_size})" if not asked.batch_size else "auto"}
    kind = counted(len(data.classes), "class") if data.classes else "regression"
    chooser = el("input", type="file", name="upload", data_most=upload_bytes)
    training = [
        shown(
            "rate",
            field("Learning rate", menu("learning_rate", asked.learning_rate, rates | RATES)),
        ),
        shown("optimizer", field("Optimiser", menu("optimizer", used.optimizer, LABELS))),
        shown(
            "batch", field("Batch size", menu("batch_size", asked.batch_size, batches | BATCHES))
        ),
    ]
    hiding = [
        switch(text, f"hiding/{k}", k in session.options.hide) for k, text in HIDEABLE.items()
    ]
    return el(
        "aside.side",
        el("h2", "Data"),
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
        shown("shape", *_shape(session)),
        shown(
            "split",
            slider("Train on", "training_share", share, span=(10, 100, 5), text=f"{share}%"),
        )
        if data.held_out is None
        else "",
        shown("inputs", *_inputs(session)),
        el("h2", "Training") if any(training) else "",
        *training,
        shown("more", fold("More settings", *_more(session))),
        fold("About this data", *(el("p.small", s) for s in (data.credit, *data.left_out) if s))
        if data.credit or data.left_out
        else "",
        shown(
            "teacher",
            fold(
                "Hide controls for a class",
                el("p.small", "Tick what to hide, then share the page's address."),
                *hiding,
            ),
        ),
        aria_label="Settings",
    )


def _shelf(session: Session) -> Node:
    about = {name: f"{name}: {BUILT_IN[name].description}" for name in SHELF}
    about |= {name: own.data.name for name, own in session.state.own.items()}
    buttons = [
        pressed(
            picture(f"data/{name}", aria_hidden="true"), "data", name, chosen=session.options.data,
            title=text, aria_label=text,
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
            switch(name, f"column/{place}", name in used),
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


def _shape(session: Session) -> list[Node]:
    options = session.options
    usual = BUILT_IN[options.data].options if options.data in BUILT_IN else {}
    if not usual:
        return []
    shape = {**usual, **options.shape}
    spans = {
        "noise": (0, 4, 0.05) if usual["noise"] >= 1 else (0, 0.4, 0.005),
        "rows": (50, 3000, 50),
        "classes": (2, 20, 1),
        "turns": (0.1, 2.5, 0.05),
    }
    sliders = [slider(k.title(), k, shape[k], span=span) for k, span in spans.items() if k in usual]
    return [*sliders, button("Regenerate the points", "regenerate")]


def _inputs(session: Session) -> list[Node]:
    schema, on = session.experiment.data.schema, inputs_on(session)
    labels = {
        term_key(term): FORMS[term[0]].format(*("₁₂"[column] for column in term[1]))
        for term in all_terms(schema[:2])
    }
    labels |= KINDS
    chips = [switch(labels[k], f"input/{k}", k in on, kind="chip") for k in input_keys(schema)]
    return [el("h2", "Inputs"), el("div.chips", *chips)] if len(chips) > 1 else []


def _more(session: Session) -> list[Node]:
    options, used = session.options, session.experiment.trainer.settings
    asked, classes = options.training, session.experiment.data.classes
    output = used.output if isinstance(used.output, str) else "points"
    losses = {name: name.replace("_", " ") for name in LOSSES}
    return [
        field("L1 penalty", menu("l1", used.l1, PENALTIES)),
        field("L2 penalty", menu("l2", used.l2, PENALTIES)),
        field("Group lasso", menu("group_lasso", used.group_lasso, PENALTIES)),
        switch("Average the weights", "average", used.average),
        field("Output", menu("output", output, OUTPUTS)) if classes else "",
        field("Loss", menu("loss", used.loss, losses))
        if output in OUTPUTS.keys() - {"points"}
        else "",
        field("Stop at epoch", box("epochs", asked.epochs, min=1, placeholder="never")),
        field("Epochs a second", menu("speed", options.speed, SPEEDS)),
        field("Seed", box("seed", asked.seed, min=0)),
        button("Try another random start", "reseed"),
        field("Theme", menu("theme", options.theme, {t: t for t in ("auto", "light", "dark")})),
    ]
