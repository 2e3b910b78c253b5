"""What turns a function of a ViewContext into a public view."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from inspect import Parameter, signature
from typing import Any

import numpy as np

from planefold.errors import PlanefoldError, check_choice
from planefold.figure import Figure
from planefold.options import parsed
from planefold.run.run import Run
from planefold.scene import Points, Scene
from planefold.views.context import ViewContext, as_run, shown_rows
from planefold.views.dense_context import DenseContext
from planefold.views.examples import EXAMPLES
from planefold.views.needs import NEEDS, Need, require
from planefold.views.options import row_position
from planefold.views.state import places_among
from planefold.views.talk import Talk

View = Callable[..., Figure]

VIEWS: dict[str, View] = {}
# The options that every view takes.
SHARED = list(signature(DenseContext.of).parameters.values())[1:]
TALK = list(signature(Talk).parameters.values())


def context_of(source: Any, **options: Any) -> ViewContext:
    """The context for a run or a network, with the `SHARED` options. It is dense if it can be."""
    if isinstance(source, ViewContext):
        return source
    run = as_run(source)
    if run.is_dense:
        return DenseContext.of(run, **options)
    row = options.pop("row", None)
    for name, value in options.items():
        if value is not None:
            raise PlanefoldError(f"{name} is for a dense network, and this model was recorded.")
    return ViewContext(run, shown_rows(run), None if row is None else row_position(run, row))


def _head_of(context: ViewContext) -> ViewContext:
    """The context for a recording's dense head, whose data are only the recorded rows."""
    assert context.run.head
    moved = partial(places_among, among=context.run.space_rows)
    row = -1 if context.row is None else int(moved(np.array(context.row)))
    held = None if context.held is None else moved(context.held)
    return DenseContext(context.run.head, moved(context.shown), None if row < 0 else row, held=held)


def _sample_note(scene: Scene, run: Run) -> str:
    """In place of the small print, which a full frame leaves out."""
    marks = (mark for panel in scene.panels for mark in panel.marks if isinstance(mark, Points))
    drawn = [len(mark.xy) for mark in marks if mark.name == "rows"]
    return "A sample of the rows" if drawn and max(drawn) < len(run.data or ()) else ""


def view(*needs: Need, fills: bool = False) -> Callable[[Callable[..., Scene]], View]:
    """List a view: a function of a context, and of keywords that are its own options.

    Their annotations say how they are read (`planefold.options`). A run that lacks one of
    `needs` is refused. A view that needs `HEAD` is given the run's head. In full frame, a
    view that `fills` shows its first panel from edge to edge, and any other shows all its panels.
    """

    def listed(draw: Callable[..., Scene]) -> View:
        name, own = draw.__name__, list(signature(draw).parameters.values())[1:]
        reading = parsed(draw)

        def figure(source: Any = None, **options: Any) -> Figure:
            for option in options:
                check_choice(f"option of {name}", option, [p.name for p in own + TALK + SHARED])
            shared = {p.name: options.pop(p.name) for p in SHARED if p.name in options}
            talk = Talk(**{p.name: options.pop(p.name, None) for p in TALK})
            source = EXAMPLES.get(name) if source is None else source
            run = source.run if isinstance(source, ViewContext) else as_run(source)
            require(run, name, *needs)
            if Need.HEAD in needs and not run.is_dense:
                source = _head_of(source) if isinstance(source, ViewContext) else run.head
            context = context_of(source, **shared)
            context = replace(context, talk=talk) if fills and talk.given() else context
            scene = reading(context, **options)
            return Figure(talk.applied(scene, fills=fills, corner=_sample_note(scene, run)))

        first = Parameter("source", Parameter.POSITIONAL_OR_KEYWORD, default=None)
        parameters = [first, *own, *TALK, *SHARED]
        vars(figure)["__signature__"] = signature(figure).replace(parameters=parameters)
        figure.__name__ = figure.__qualname__ = name
        figure.__doc__, figure.__module__ = draw.__doc__, draw.__module__
        VIEWS[name], NEEDS[name] = figure, needs
        return figure

    return listed


def own_options(listed: View) -> list[str]:
    """The options of a view that the others do not share."""
    common = {"source", *(p.name for p in TALK + SHARED)}
    return [name for name in signature(listed).parameters if name not in common]
