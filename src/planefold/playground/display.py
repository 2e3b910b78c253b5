"""A session's pictures, frame after frame, on a plane that holds still."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, final

import numpy as np

from planefold import views
from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.figure import Figure
from planefold.options import parse, whole
from planefold.playground import pictures
from planefold.playground.picker import NeuronPicker
from planefold.playground.session import Session
from planefold.playground.sidebar import SHELF
from planefold.playground.tools import Tools
from planefold.playground.work import built_in
from planefold.run.run import Run
from planefold.scene import Frame, Panel, Part, Scene
from planefold.scene.panel import SQUARE, Size
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart
from planefold.views.wording import recipe, rows_note

# While training, a better plane is looked for once in so many frames. The loss curves, which grow
# by less than a pixel a frame, are drawn once in so many.
SEARCH_EVERY, LOSSES_EVERY = 30, 3
# What a context works out from its rows and plane alone, and so need not for each frame. While
# it only trains, what was "made" by `once` is kept too.
OF_ROWS = {"X", "y", "near", "ranges", "window", "typical", "groups", "domain", "start", "x"}
# A plane stays while its agreement is above the first, or within the second of the best plane's.
GOOD_PLANE, WORTH_TURNING = 0.98, 0.03
# The height of the network's legend, in pixels.
LEGEND = 22


@final
class Display:
    """`context` is the run as views see it, and `chart` that of its input, as of the last `look`.

    `room` holds the size that the page has for each picture that is drawn to fit. `fault` says why
    the open tab has no picture.
    """

    context: DenseContext
    chart: Chart

    def __init__(self, session: Session) -> None:
        self.session, self.tools = session, Tools(session)
        self.room: dict[str, Size] = {"network": (620.0, 380.0), "loss": (320.0, 70.0)}
        self.frames, self.fault = 0, ""
        self.diagram: NeuronPicker | None = None
        self._sets_seen, self._losses = 0, Scene("", "", [])
        self._outline: tuple[object, Part] = None, None
        self.look()

    @property
    def edition(self) -> str:
        """When this changes, the page forgets what was set in a view, such as X."""
        return f"{self._sets_seen} {self.context.network.sizes}"

    def look(self, *, search: bool = False) -> None:
        """Catch up with the session. The plane is kept, unless a `search` finds a truer one."""
        run, playing = self.session.experiment.run, self.session.playing
        run = _plainly_named(run) if playing else run
        last = self.context if self._sets_seen and self.context.data is run.data else None
        self.context = context = replace(last or self._first_look(), run=run, preview=playing)
        if last and last.embedding.names == context.embedding.names:
            kept = last.plane.measured(run.network, last.X)
            is_poor = search and kept.agreement <= GOOD_PLANE
            if not (is_poor and run.plane.agreement > kept.agreement + WORTH_TURNING):
                vars(run)["plane"] = kept
                only_trained = playing and last.network.architecture == run.network.architecture
                for name in vars(last).keys() & (OF_ROWS | {"made"} if only_trained else OF_ROWS):
                    vars(context)[name] = vars(last)[name]
                return
        self.chart = Chart(context)

    def _first_look(self) -> DenseContext:
        self._sets_seen += 1
        own = self.session.work.own_set
        context = DenseContext.of(self.session.experiment.run, bounds=own.bounds)
        # A sample could leave out what was just painted.
        return context if own.bounds is None else replace(context, shown=np.arange(len(own.data)))

    def draw(self, *, is_awaited: bool = False) -> dict[str, Scene]:
        """A frame that `is_awaited` answers what the reader did, and leaves slow work for later."""
        session, view = self.session, self.session.options["view"]
        # A plane must not swing round under a hand that is moving its lines.
        has_lines = view == "network" and self.tools.tool == "line" and self.context.plane.is_true
        is_free = not (has_lines or self.tools.grip)
        due = self.frames % SEARCH_EVERY == 0 if session.playing else is_free
        self.look(search=due and not is_awaited)
        self.frames, self.fault = self.frames + 1, ""
        sets = {name: built_in(name) for name in SHELF}
        sets |= {name: own.data for name, own in session.work.own.items()}
        scenes = {f"data/{name}": pictures.thumbnail(data) for name, data in sets.items()}
        if is_awaited or not session.playing or self.frames % LOSSES_EVERY == 0:
            self._losses = pictures.losses(session.experiment, session.rival, self.room["loss"])
        scenes["loss"] = self._losses
        try:
            scenes |= self._bench() if view == "network" else {view: self._view()}
        except PlanefoldError as error:
            self.fault = str(error)
        except Exception:  # The page must stay usable, or the work in it would be lost.
            logging.getLogger(__name__).exception("Cannot draw %s", view)
            self.fault = "This view could not be drawn for this network."
        return scenes

    def figure(self, controls: Mapping[str, Array]) -> Figure:
        """The open tab, with its controls at the values that the page gave."""
        self.look()
        if self.session.options["view"] != "network":
            scene = self._view()
            settings = {
                name: controls[name].reshape(control.shape)
                for name, control in scene.controls.items()
                if name in controls and controls[name].size == np.prod(control.shape)
            }
            return Figure(replace(scene, settings={**scene.settings, **settings}))
        diagram = NeuronPicker(self.context, self.chart, (560, SQUARE[1]), self.tools.chosen)
        regions, notes = self._regions("look"), [recipe(self.context), *rows_note(self.context)]
        panels = [Panel(Frame.pixels(diagram.size), diagram.part), *regions.panels]
        title = "The network, and what it predicts"
        return Figure(Scene(title, diagram.caption, panels, regions.legend, notes=notes))

    def point_at_regions(self, place: object) -> None:
        self.tools.press(self.context, self.chart, pair_of(place))

    def point_at_loss(self, place: object) -> None:
        places = np.log10(1 + self.session.experiment.history.epochs)
        self.session.rewind(np.abs(places - pair_of(place)[0]).argmin())

    def point_at_network(self, target: object) -> None:
        if self.diagram:
            neurons = self.diagram.neurons
            depth, place = map(int, neurons[whole("The place", target, 0, len(neurons) - 1)])
            self.tools.chosen, self.tools.tool = (depth, place), "line"

    def _view(self) -> Scene:
        view = self.session.options["view"]
        return views.VIEWS[view](self.context, **{"layer": "all"} if view == "space" else {}).scene

    def _bench(self) -> dict[str, Scene]:
        (wide, tall), chosen = self.room["network"], self.tools.chosen
        self.diagram = NeuronPicker(self.context, self.chart, (wide, tall - LEGEND), chosen)
        network = Scene("The network, with each neuron's map", "", [self.diagram.panel])
        return {"network": network, "regions": self._regions(self.tools.tool)}

    def _regions(self, tool: str) -> Scene:
        chart, rival = self.chart, self.session.rival
        if self._outline[0] != (chart, rival):
            self._outline = (chart, rival), rival and pictures.pinned_outline(chart, rival)
        return pictures.regions(self.context, chart, self.tools, tool, self._outline[1])


def _plainly_named(run: Run) -> Run:
    """Hidden neurons are not named for a class while they are changing."""
    *hidden, last = run.network.layers
    named = zip(hidden, run.network.neuron_names(), strict=False)
    layers = (*(replace(layer, names=names) for layer, names in named), last)
    return replace(run, model=replace(run.network, layers=layers))


def pair_of(value: Any) -> Array:
    """Two numbers that a page sent."""
    return np.clip(parse("A place", value, tuple[float, float]), -1e150, 1e150)
