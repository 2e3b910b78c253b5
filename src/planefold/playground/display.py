"""A session's pictures, frame after frame, on a plane that holds still."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, final
from weakref import WeakKeyDictionary

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.figure import Figure
from planefold.playground import pictures
from planefold.playground.editor import Editor
from planefold.playground.picker import NeuronPicker
from planefold.playground.session import Session
from planefold.playground.sidebar import SHELF
from planefold.scene import Frame, Mark, Panel, Scene
from planefold.scene.panel import SQUARE, Size
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart
from planefold.views.wording import recipe, rows_note

# While training, a better plane is looked for once in so many frames.
SEARCH_EVERY = 30
# A plane stays while its agreement is above the first, or within the second of the best plane's.
GOOD_PLANE, WORTH_TURNING = 0.98, 0.03
# The height of the network's legend, in pixels.
LEGEND = 22


class Shown(NamedTuple):
    """One frame. `said` is the network's caption, or why the tab has no picture.

    A view's controls, such as X, are forgotten when the `edition` changes.
    """

    context: DenseContext
    chart: Chart
    scenes: dict[str, Scene]
    said: str
    edition: str


@final
class Display:
    """`room` holds the size that the page has for each picture that is drawn to fit."""

    def __init__(self, session: Session, editor: Editor) -> None:
        self.session, self.editor = session, editor
        self.room: dict[str, Size] = {"network": (620.0, 380.0), "loss": (320.0, 70.0)}
        self.frames = self._data_count = 0
        self.chart: Chart | None = None
        self.diagram: NeuronPicker | None = None
        self._thumbnails = WeakKeyDictionary[Dataset, bytes]()
        self._outline: tuple[object, list[Mark]] = None, []

    def look(self, *, search: bool = False) -> tuple[DenseContext, Chart]:
        """The run as views see it, and the chart of its input.

        Both keep the last plane, unless asked to `search` for a truer one, which can be slow.
        """
        last, own = self.chart, self.session.state.own_set
        run = self.session.experiment.run
        if last and last.context.run.data is run.data:
            context = replace(last.context, run=run)
            if last.plane.embedding.names == context.embedding.names:
                kept = last.plane.measured(run.network, context.X)
                is_poor = search and kept.agreement <= GOOD_PLANE
                if not (is_poor and run.plane.agreement > kept.agreement + WORTH_TURNING):
                    # These are cached on first use, and the rows have not changed.
                    vars(run)["plane"], vars(context)["near"] = kept, last.context.near
                    return context, last
        else:
            self._data_count += 1
            context = DenseContext.of(run, bounds=own.bounds if own else None)
            if own and own.bounds is not None:  # A sample could leave out what was just painted.
                context = replace(context, shown=np.arange(len(own.data)))
        self.chart = Chart(context)
        return context, self.chart

    def draw(self, *, is_awaited: bool = False) -> Shown:
        """A frame that `is_awaited` answers what the reader did, and leaves slow work for later."""
        session, experiment = self.session, self.session.experiment
        # A plane must not swing round under a hand that is moving a line.
        due = self.frames % SEARCH_EVERY == 0 if session.playing else self.editor.tool != "line"
        context, chart = self.look(search=due and not is_awaited)
        self.frames += 1
        context = pictures.preview(context) if session.playing else context
        loss = pictures.losses(
            experiment.history, experiment.position, pinned=session.rival, size=self.room["loss"]
        )
        scenes, said = self._tab(context, chart)
        edition = f"{self._data_count} {context.network.sizes}"
        return Shown(context, chart, scenes | {"loss": loss}, said, edition)

    def figure(self, controls: Mapping[str, Array]) -> Figure:
        """The open tab, with its controls at the values that the page gave."""
        (context, chart), view = self.look(), self.session.options["view"]
        if view == "network":
            diagram = NeuronPicker(context, chart, (560, SQUARE[1]), self.editor.chosen)
            regions = self._regions(context, chart, tool="look")
            scene = Scene(
                "The network, and what it predicts",
                diagram.caption,
                [Panel(Frame.pixels(diagram.size), diagram.part), *regions.panels],
                legend=regions.legend,
                notes=[recipe(context), *rows_note(context)],
            )
            return Figure(scene)
        scene = pictures.view(view, context)
        settings = {
            name: controls[name].reshape(control.shape)
            for name, control in scene.controls.items()
            if name in controls and controls[name].size == np.prod(control.shape)
        }
        return Figure(replace(scene, settings={**scene.settings, **settings}))

    def shelf(self) -> dict[str, bytes]:
        """Each data set's thumbnail, packed."""
        drawn = {f"data/{name}": pictures.built_in_thumbnail(name) for name in SHELF}
        for name, own in self.session.state.own.items():
            if own.data not in self._thumbnails:
                self._thumbnails[own.data] = pictures.thumbnail(own.data)
            drawn[f"data/{name}"] = self._thumbnails[own.data]
        return drawn

    def _tab(self, context: DenseContext, chart: Chart) -> tuple[dict[str, Scene], str]:
        view = self.session.options["view"]
        try:
            if view != "network":
                return {view: pictures.view(view, context)}, ""
            wide, tall = self.room["network"]
            self.diagram = NeuronPicker(context, chart, (wide, tall - LEGEND), self.editor.chosen)
            network = Scene("The network, with each neuron's map", "", [self.diagram.panel])
            regions = self._regions(context, chart, tool=self.editor.tool)
            return {"network": network, "regions": regions}, self.diagram.caption
        except PlanefoldError as error:
            return {}, str(error)
        except Exception:  # The page must stay usable, or the work in it would be lost.
            logging.getLogger(__name__).exception("Cannot draw %s", view)
            return {}, "This view could not be drawn for this network."

    def _regions(self, context: DenseContext, chart: Chart, *, tool: str) -> Scene:
        rival = self.session.rival
        if self._outline[0] != (chart, rival):
            self._outline = (chart, rival), pictures.pinned_outline(chart, rival) if rival else []
        return pictures.regions(context, chart, self.editor, tool, self._outline[1])
