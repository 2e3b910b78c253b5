"""The whole page, as elements."""

import math
from dataclasses import dataclass
from typing import final

import numpy as np

from planefold.learning.checkpoints import scored_rows
from planefold.numerals import amount, rounded, write_number
from planefold.playground.display import Shown
from planefold.playground.downloads import DOWNLOADS
from planefold.playground.editing import can_drag
from planefold.playground.editor import UNPAINTABLE, Editor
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
    stepper,
)
from planefold.playground.options import MOST_LAYERS, MOST_WIDTH, as_text
from planefold.playground.session import Session
from planefold.playground.sidebar import sidebar, widgets
from planefold.playground.state import UndoStep
from planefold.run.run import Run
from planefold.views.dense_context import DenseContext
from planefold.views.parts.playground_settings import SETTINGS, SLOPED, TABS, Span
from planefold.views.wording import layer_name, recipe, rows_note, shape

MOST_WEIGHTS, LONGEST_NOTICE = 100, 500


def score_reading(run: Run) -> tuple[str, str]:
    """The name and value of the score on the test rows, or without any on the training rows."""
    assert run.data and run.held_out is not None
    rows, target = scored_rows(run.held_out)[-1], run.data.target
    part = run.held_out if run.held_out.any() else ~run.held_out
    score = target.score(run.network.decide(run.data.X[rows]), run.data.y[rows])
    name = f"{'Test' if run.held_out.any() else 'Training'} {target.metric}"
    return f"{name} (sample)" if len(rows) < part.sum() else name, target.write_score(score)


def _undo_button(verb: str, steps: list[UndoStep], *, keys: str) -> Node:
    title = f"{verb} {steps[-1][0]}" if steps else f"Nothing to {verb.lower()}"
    return button(
        verb, verb.lower(), title=title, aria_keyshortcuts=keys, aria_disabled=as_text(not steps)
    )


def _loss(value: float) -> str:
    return write_number(value, 3) if 0.01 <= value < 100 else amount(value, 2)


@final
@dataclass(frozen=True, eq=False)
class PageForm:
    session: Session
    editor: Editor
    shown: Shown
    upload_bytes: int

    @property
    def context(self) -> DenseContext:
        return self.shown.context

    def tree(self) -> Node:
        session, options = self.session, self.session.options
        tabs = [pressed(tab.title(), "view", tab, chosen=options["view"]) for tab in TABS]
        top = el(
            "div.top",
            self._unless_hidden("tabs", el("nav.tabs", *tabs, aria_label="Views")),
            el("p.notice", self._hint(), role="status"),
            el(
                "div.undo",
                _undo_button("Undo", session.steps.done, keys="Control+Z"),
                _undo_button("Redo", session.steps.undone, keys="Control+Shift+Z"),
            ),
        )
        if options["view"] not in self.shown.scenes:
            body = el("section.view", self.shown.said)
        elif options["view"] == "network":
            body = el("div.bench", self._network(), self._output())
        else:
            body = el("section.view", picture(options["view"], data_edition=self.shown.edition))
        close = button("×", "acknowledge", aria_label="Close this message")
        return el(
            "div.app",
            self._bar(),
            el("div.main", top, body),
            sidebar(session, self.upload_bytes),
            el(
                "div.alert",
                *(
                    [el("p.warning", session.notice[:LONGEST_NOTICE]), close]
                    if session.notice
                    else []
                ),
                role="alert",
            ),
            data_theme=options["theme"],
        )

    def _unless_hidden(self, key: str, node: Node) -> Node:
        return "" if key in self.session.options["hide"] else node

    def _hint(self) -> str:
        session, editor, experiment = self.session, self.editor, self.session.experiment
        if session.options["view"] == "network" and editor.tool == "paint":
            return "Click or drag on the large picture to paint training points."
        if session.options["view"] == "network" and editor.tool == "line":
            if editor.chosen[0] > 1 or not can_drag(self.shown.chart, experiment.network):
                return "This neuron's line cannot be dragged. Type its weights instead."
            return "Drag a line to slide it, or a handle to turn it. It fires on the arrow's side."
        if experiment.is_rewound:
            return "Rewound. Play goes on from here, in place of the later epochs."
        if pinned := session.rival:
            name, text = score_reading(pinned)
            return (
                f"Pinned: {shape(pinned.network)} at epoch "
                f"{pinned.settings['epochs']:,}, {name[0].lower()}{name[1:]} {text}."
            )
        if session.pinned and session.pinned.data:
            return f"The pin is hidden: it learnt from other rows ({session.pinned.data.name})."
        if not experiment.epoch and not session.playing:
            return "Press Play to train this network, and watch the picture change."
        return recipe(self.context)

    def _bar(self) -> Node:
        session, experiment = self.session, self.session.experiment
        history, at = experiment.history, experiment.position
        whole_epochs = math.floor(experiment.epoch)
        epoch = rounded(math.floor(experiment.epoch * 100) / 100)
        if experiment.epoch == whole_epochs or (session.playing and whole_epochs):
            epoch = f"{whole_epochs:,}"
        train, test = experiment.trainer.losses()
        readings = [("epoch", "Epoch", epoch), ("train", "Training loss", _loss(train))]
        readings += [("test", "Test loss", _loss(test))] if test is not None else []
        readings += [("score", *score_reading(self.context.run))]
        play = button(
            "Pause" if session.playing else "Play", "play", as_text(not session.playing),
            kind=".go",
            aria_keyshortcuts="Space",
        )  # fmt: skip
        rewind = slider(
            "Rewind", "rewind", at, span=Span(0, len(history) - 1, 1), text=f"epoch {epoch}"
        )
        sends = self._unless_hidden("rewind", "pointer") or None
        files = [button(file.label, "download", kind) for kind, file in DOWNLOADS.items()]
        pin = "Unpin" if session.rival else "Pin to compare"
        return el(
            "header.bar",
            el(
                "div.transport",
                el("h1", "Planefold ", el("span", "playground")),
                play,
                button("Step", "step", title="Train for one epoch"),
                button("Reset", "reset", title="Back to the first weights"),
            ),
            el("dl.readings", *(el(f"div.{k}", el("dt", a), el("dd", b)) for k, a, b in readings)),
            el(
                "div.history",
                picture("loss", data_sends=sends, data_fits=""),
                self._unless_hidden("rewind", rewind),
            ),
            el(
                "div.keep",
                self._unless_hidden("pin", button(pin, "pin")),
                self._unless_hidden("download", fold("Download…", *files, kind="menu")),
            ),
        )

    def _network(self) -> Node:
        options, network = self.session.options, self.context.network
        widths, names = options.training.hidden, options.activations
        depth = stepper(
            "layers", "a layer", el("b", str(len(widths))), value=len(widths), span=(0, MOST_LAYERS)
        )
        same = names[0] if len(set(names)) == 1 else "mixed"
        layers, activation = SETTINGS["layers"], SETTINGS["activation"]
        depth = el("div.field", el("span", layers.label), depth, title=layers.help)
        every = field(activation.label, menu("activation", same, SLOPED), title=activation.help)
        heads = [el("div.head", el("span.small", "inputs"))]
        for layer, (width, name) in enumerate(zip(widths, names, strict=True), 1):
            count = box(f"width/{layer}", width, aria_label=f"Neurons in layer {layer}")
            count = stepper(
                f"widen/{layer}",
                f"a neuron, layer {layer}",
                count,
                value=width,
                span=(1, MOST_WIDTH),
            )
            label = f"Activation of layer {layer}"
            function = menu(f"activation/{layer}", name, SLOPED, aria_label=label)
            heads.append(
                el(
                    "div.head",
                    self._unless_hidden("layers", count),
                    self._unless_hidden("activation", function) or el("span.small", SLOPED[name]),
                )
            )
        last = network.layers[-1].function.label.replace("identity", "linear")
        heads.append(el("div.head", el("span.small", f"{last} output")))
        return el(
            "section.network",
            el(
                "div.row",
                self._unless_hidden("layers", depth),
                self._unless_hidden("activation", every) if widths else "",
            ),
            el(
                "div.scroll",
                el(
                    "div.board",
                    el("div.heads", *heads),
                    picture("network", data_sends="pointer", data_fits=""),
                ),
            ),
            el("p.small", self.shown.said),
            self._unless_hidden("weights", self._neuron()),
            aria_label="The network",
        )

    def _neuron(self) -> Node:
        """The chosen neuron's weights and bias, to edit."""
        network, names = self.context.network, self.context.names
        depth, place = self.editor.chosen
        layer = network.layers[depth - 1]
        neurons = {
            f"{d}/{i}": f"{layer_name(network, d).removeprefix('the ')}, neuron {i + 1}"
            for d, width in enumerate(network.sizes)
            for i in range(width if d else 0)
        }

        def weight(label: str, source: object, value: float) -> Node:
            control = box(f"weight/{source}", f"{value:.5g}", step="any", aria_label=label)
            return el("label.weight", el("span", label, title=label), control)

        sources = enumerate(names[depth - 1][:MOST_WEIGHTS])
        weights = [weight(f"× {name}", i, layer.weights[i, place]) for i, name in sources]
        if (more := layer.inputs - MOST_WEIGHTS) > 0:
            weights.append(el("p.small.weight", f"and {more:,} more, which cannot be typed"))
        chosen = menu("neuron", f"{depth}/{place}", neurons, aria_label="Neuron to edit")
        return el(
            "div.neuron",
            el("label.weight", el("span", "Click a neuron to edit it"), chosen),
            weight("bias", "bias", layer.bias[place]),
            *weights,
        )

    def _output(self) -> Node:
        editor = self.editor
        why = None if editor.can_paint else UNPAINTABLE
        paint = pressed(
            "Paint points", "tool", "paint", chosen=editor.tool, disabled=bool(why), title=why
        )
        tools = el(
            "div.tools",
            pressed("Look", "tool", "look", chosen=editor.tool),
            self._unless_hidden("paint", paint),
            self._unless_hidden(
                "weights", pressed("Move a line", "tool", "line", chosen=editor.tool)
            ),
        )
        return el(
            "section.output",
            el("div.row", tools),
            picture("regions", data_sends="pointer", data_tool=editor.tool),
            el(
                "div.row",
                *(self._brushes() if editor.tool == "paint" else widgets(self.session, "")),
            ),
            el("p.small", " ".join(rows_note(self.context))),
            aria_label="What the network predicts",
        )

    def _brushes(self) -> list[Node]:
        network, brushes = self.context.network, {}
        if network.classes:
            brushes = {str(i): str(name) for i, name in enumerate(network.classes)}
            brushes["new"] = "a new class"
        elif len(network.features) == 1:
            brushes = {"0": "points"}
        else:
            low, high = self.context.value_range
            values = np.linspace(low, high, 5)
            brushes = {f"{value:.3g}": amount(value) for value in values}
        brush = menu("brush", self.editor.brush, brushes | {"rubber": "the eraser"})
        return [field("Paint with", brush), button("Clear the points", "clear")]
