"""What turns a function of a Subject into a public view."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Any

from planefold.errors import check_choice
from planefold.figure import Figure
from planefold.scene import Scene
from planefold.views.examples import EXAMPLES
from planefold.views.subject import Subject

View = Callable[..., Figure]

VIEWS: dict[str, View] = {}

# The options that every view takes.
SHARED = list(signature(Subject.of).parameters.values())[1:]


def view(draw: Callable[..., Scene]) -> View:
    """List a view: a function of a Subject and of keywords, which are its own options."""
    own = list(signature(draw).parameters.values())[1:]

    def figure(source: Any = None, **options: Any) -> Figure:
        for name in options:
            check_choice(f"option of {draw.__name__}", name, [p.name for p in own + SHARED])
        framing = {p.name: options.pop(p.name) for p in SHARED if p.name in options}
        source = EXAMPLES.get(draw.__name__) if source is None else source
        subject = Subject.of(source, **framing)
        if draw.__name__ != "health":  # A broken network is what that view is for.
            subject.need_finite()
        return Figure(draw(subject, **options))

    first = Parameter("source", Parameter.POSITIONAL_OR_KEYWORD, default=None)
    vars(figure)["__signature__"] = signature(figure).replace(parameters=[first, *own, *SHARED])
    figure.__name__ = figure.__qualname__ = draw.__name__
    figure.__doc__, figure.__module__ = draw.__doc__, draw.__module__
    VIEWS[draw.__name__] = figure
    return figure


def own_options(listed: View) -> list[str]:
    """The options of a view that the others do not share."""
    common = {"source", *(p.name for p in SHARED)}
    return [name for name in signature(listed).parameters if name not in common]
