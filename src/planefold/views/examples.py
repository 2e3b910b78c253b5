"""What a view draws when it is given no run."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from planefold.figure import Figure
from planefold.network import Layer, Network
from planefold.views.view import VIEWS, View

# Going to a match. Money outweighs the threshold, and the other two together do not.
MATCH = Network(
    [Layer([[5], [2], [1]], [-3.5], "step", names=("go",))],
    ["money", "team", "weather"],
    ["stay home", "go"],
)
# One layer of each activation that a beginner meets.
CLASSICS = Network([Layer([[1]], [0], name) for name in ("step", "sigmoid", "tanh", "relu")])


def by_default(example: Network) -> Callable[[View], View]:
    """Let a listed view be called with no run."""

    def relist(draw: View) -> View:
        @wraps(draw)
        def figure(source: Any = None, **options: Any) -> Figure:
            return draw(example if source is None else source, **options)

        VIEWS[draw.__name__] = figure
        return figure

    return relist
