"""The whole page, as elements."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from planefold.learning.checkpoints import scored_rows
from planefold.numerals import amount, rounded, write_number
from planefold.options import flag, whole
from planefold.playground import elements as ui
from planefold.playground.display import Display
from planefold.playground.downloads import DOWNLOADS
from planefold.playground.elements import Element, Node, el
from planefold.playground.lines import can_drag
from planefold.playground.options import HIDDEN, MOST_LAYERS, MOST_WIDTH, as_text
from planefold.playground.painting import can_paint, paint
from planefold.playground.session import Session
from planefold.playground.sidebar import widgets
from planefold.playground.tools import TOOLS
from planefold.run.run import Run
from planefold.views.parts.playground_settings import SETTINGS, SLOPED, TABS, Span
from planefold.views.wording import layer_name, recipe, rows_note, shape

MOST_WEIGHTS, LONGEST_NOTICE = 100, 500
UNPAINTABLE = "Painting needs one or two columns of numbers, without gaps."


def page(display: Display, sidebar: Element) -> Element:
    session, view = display.session, display.session.options["view"]
    tabs = [ui.option_button(t.title(), "view", t, aria_pressed=as_text(t == view)) for t in TABS]
    top = el(
        "div.top",
        session.shows("tabs") and el("nav.tabs", *tabs, aria_label="Views"),
        el("p.notice", _hint(display), role="status"),
        el("div.undo", _undo(session, redo=False), _undo(session, redo=True)),
    )
    if view == "network" and not display.fault:
        body = el("div.bench", _network(display), _output(display))
    else:
        body = el("section.view", display.fault or ui.picture(view, data_edition=display.edition))
    # Any event clears the last message.
    close = ui.button("×", "acknowledge", lambda: None, aria_label="Close this message")
    alert = [el("p.warning", session.notice[:LONGEST_NOTICE]), close] if session.notice else []
    return el(
        "div.app",
        _bar(display),
        el("div.main", top, body),
        sidebar,
        el("div.alert", *alert, role="alert"),
        data_theme=session.options["theme"],
    )


def _undo(session: Session, *, redo: bool) -> Element:
    verb, steps = ("Redo", session.steps.undone) if redo else ("Undo", session.steps.done)
    return ui.button(
        verb,
        verb.lower(),
        partial(session.undo, redo=redo),
        title=f"{verb} {steps[-1][0]}" if steps else f"Nothing to {verb.lower()}",
        aria_keyshortcuts="Control+Shift+Z" if redo else "Control+Z",
        aria_disabled=as_text(not steps),
    )


def _hint(display: Display) -> str:
    session, experiment = display.session, display.session.experiment
    tool = display.tools.tool if session.options["view"] == "network" else "look"
    if tool == "paint":
        return "Click or drag on the large picture to paint training points."
    if tool == "line" and not can_drag(display.chart, experiment.network, display.tools.chosen[0]):
        return "This neuron's line cannot be dragged. Type its weights instead."
    if tool == "line":
        return "Drag a line to slide it, or a handle to turn it. It fires on the arrow's side."
    if experiment.is_rewound:
        return "Rewound. Play goes on from here, in place of the later epochs."
    if pinned := session.rival:
        (name, text), epoch = _score(pinned), f"epoch {pinned.settings['epochs']:,}"
        return f"Pinned: {shape(pinned.network)} at {epoch}, {name[0].lower()}{name[1:]} {text}."
    if session.pinned and session.pinned.data:
        return f"The pin is hidden: it learnt from other rows ({session.pinned.data.name})."
    if not experiment.epoch and not session.playing:
        return "Press Play to train this network, and watch the picture change."
    return recipe(display.context)


def _score(run: Run) -> tuple[str, str]:
    """The name and value of the score on the test rows, or without any on the training rows."""
    assert run.data and run.held_out is not None
    rows, target = scored_rows(run.held_out)[-1], run.data.target
    part = run.held_out if run.held_out.any() else ~run.held_out
    score = target.score(run.network.decide(run.data.X[rows]), run.data.y[rows])
    name = f"{'Test' if run.held_out.any() else 'Training'} {target.metric}"
    return f"{name} (sample)" if len(rows) < part.sum() else name, target.write_score(score)


def _loss(value: float) -> str:
    return write_number(value, 3) if 0.01 <= value < 100 else amount(value, 2)


def _bar(display: Display) -> Element:
    session, experiment = display.session, display.session.experiment
    epoch = rounded(math.floor(experiment.epoch * 100) / 100)
    if experiment.epoch.is_integer() or (session.playing and experiment.epoch > 1):
        epoch = f"{math.floor(experiment.epoch):,}"
    train, test = experiment.trainer.losses()
    readings = [("epoch", "Epoch", epoch), ("train", "Training loss", _loss(train))]
    readings += [("test", "Test loss", _loss(test))] if test is not None else []
    readings += [("score", *_score(display.context.run))]
    play = el(
        "button.go",
        "Pause" if session.playing else "Play",
        type="button",
        name="play",
        value=as_text(not session.playing),
        act=lambda on: session.play() if flag("a switch", on) else session.pause(),
        aria_keyshortcuts="Space",
    )
    span, rewinds = Span(0, len(experiment.history) - 1, 1), session.shows("rewind")
    rewind = ui.slider(
        "Rewind", "rewind", experiment.position, span, text=f"epoch {epoch}", act=session.rewind
    )
    curves = ui.picture("loss", display.point_at_loss if rewinds else None, data_fits="")
    files = [ui.option_button(label, "download", kind) for kind, (label, _) in DOWNLOADS.items()]
    pin = ui.button("Unpin" if session.rival else "Pin to compare", "pin", session.pin)
    return el(
        "header.bar",
        el(
            "div.transport",
            el("h1", "Planefold ", el("span", "playground")),
            play,
            ui.button("Step", "step", session.step, title="Train for one epoch"),
            ui.button("Reset", "reset", session.reset, title="Back to the first weights"),
        ),
        el("dl.readings", *(el(f"div.{k}", el("dt", a), el("dd", b)) for k, a, b in readings)),
        el("div.history", curves, rewinds and rewind),
        el(
            "div.keep",
            session.shows("pin") and pin,
            session.shows("download") and ui.fold("Download…", *files, kind="menu"),
        ),
    )


def _network(display: Display) -> Element:
    session, layers, activation = display.session, SETTINGS["layers"], SETTINGS["activation"]
    widths, names = session.options["hidden"], session.options.activations

    def deepen(count: int) -> None:
        """A new layer is like the last."""
        hidden = (*widths, *(widths[-1:] or HIDDEN[:1]))[:count]
        _activate(session, (*names, *(names[-1:] or ["tanh"]))[:count], hidden=hidden)

    count = el("b", str(len(widths)))
    depth = ui.stepper("layers", "a layer", count, deepen, len(widths), range(MOST_LAYERS + 1))
    every = ui.menu("activation", names[0] if len(set(names)) == 1 else "mixed", SLOPED)
    last = display.context.network.layers[-1].function.label.replace("identity", "linear")
    heads = el(
        "div.heads",
        el("div.head", el("span.small", "inputs")),
        *(_head(session, place) for place in range(len(widths))),
        el("div.head", el("span.small", f"{last} output")),
    )
    diagram = ui.picture("network", display.point_at_network, data_fits="")
    return el(
        "section.network",
        el(
            "div.row",
            session.shows("layers")
            and el("div.field", el("span", layers.label), depth, title=layers.help),
            bool(widths and session.shows("activation"))
            and ui.field(activation.label, every, title=activation.help),
        ),
        el("div.scroll", el("div.board", heads, diagram)),
        el("p.small", display.diagram and display.diagram.caption),
        session.shows("weights") and _neuron(display),
        aria_label="The network",
    )


def _activate(session: Session, names: Sequence[str], **more: object) -> None:
    """Give each hidden layer its activation. One name for all keeps the link short."""
    session.set(activation=names[0] if len(set(names)) == 1 else names, **more)


def _head(session: Session, place: int) -> Element:
    """A hidden layer's width and activation, over its column of the diagram."""
    widths, names, n = session.options["hidden"], session.options.activations, place + 1

    def widen(width: object) -> None:
        width = whole("A layer's width", width, 1, MOST_WIDTH)
        session.set(hidden=(*widths[:place], width, *widths[n:]))

    def activate(name: str) -> None:
        _activate(session, (*names[:place], name, *names[n:]))

    typed = ui.box(f"width/{n}", widths[place], act=widen, aria_label=f"Neurons in layer {n}")
    span, label = range(1, MOST_WIDTH + 1), f"Activation of layer {n}"
    count = ui.stepper(f"widen/{n}", f"a neuron, layer {n}", typed, widen, widths[place], span)
    function = ui.menu(f"activation/{n}", names[place], SLOPED, activate, aria_label=label)
    return el(
        "div.head",
        session.shows("layers") and count,
        function if session.shows("activation") else el("span.small", SLOPED[names[place]]),
    )


def _neuron(display: Display) -> Element:
    """The chosen neuron's weights and bias, to edit."""
    tools, network, (depth, place) = display.tools, display.context.network, display.tools.chosen
    layer, sources = network.layers[depth - 1], display.context.names[depth - 1]
    neurons = {
        (d, i): f"{layer_name(network, d).removeprefix('the ')}, neuron {i + 1}"
        for d, width in enumerate(network.sizes[1:], 1)
        for i in range(width)
    }

    def weight(label: str, source: int | None, value: float) -> Element:
        name = f"weight/{'bias' if source is None else source}"
        act = partial(tools.set_weight, source)
        control = ui.box(name, f"{value:.5g}", act=act, step="any", aria_label=label)
        return el("label.weight", el("span", label, title=label), control)

    choose, more = partial(setattr, tools, "chosen"), layer.inputs - MOST_WEIGHTS
    chosen = ui.menu("neuron", tools.chosen, neurons, choose, aria_label="Neuron to edit")
    return el(
        "div.neuron",
        el("label.weight", el("span", "Click a neuron to edit it"), chosen),
        weight("bias", None, layer.bias[place]),
        *(
            weight(f"× {n}", i, layer.weights[i, place])
            for i, n in enumerate(sources[:MOST_WEIGHTS])
        ),
        more > 0 and el("p.small.weight", f"and {more:,} more, which cannot be typed"),
    )


def _output(display: Display) -> Element:
    session, tools = display.session, display.tools
    take = ui.among("tool", TOOLS, tools.take)

    def button(tool: str, label: str) -> Element:
        why = UNPAINTABLE if tool == "paint" and not can_paint(session.experiment) else None
        look = {"aria_pressed": as_text(tool == tools.tool), "disabled": why and "", "title": why}
        return ui.option_button(label, "tool", tool, act=take, **look)

    buttons = [session.shows(group) and button(t, label) for t, (label, group) in TOOLS.items()]
    return el(
        "section.output",
        el("div.row", el("div.tools", *buttons)),
        ui.picture("regions", display.point_at_regions, data_tool=tools.tool),
        el("div.row", *(_brushes(display) if tools.tool == "paint" else widgets(session, ""))),
        el("p.small", " ".join(rows_note(display.context))),
        aria_label="What the network predicts",
    )


def _brushes(display: Display) -> list[Node]:
    network, tools = display.context.network, display.tools
    if network.classes:
        brushes = {str(i): str(n) for i, n in enumerate(network.classes)} | {"new": "a new class"}
    elif len(network.features) == 1:
        brushes = {"0": "points"}
    else:
        low, high = display.context.value_range
        brushes = {f"{value:.3g}": amount(value) for value in np.linspace(low, high, 5)}
    brushes["rubber"] = "the eraser"
    brush = ui.menu("brush", tools.brush, brushes, partial(setattr, tools, "brush"))
    clear = partial(paint, display.session, display.chart, "rubber", None)
    return [ui.field("Paint with", brush), ui.button("Clear the points", "clear", clear)]
