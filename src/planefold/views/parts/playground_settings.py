"""The one table of what a reader can set, in the playground and in the view `live`.

A row gives its setting a widget, a name in links and in `pf.play`, and a place in Undo.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, Literal, NamedTuple, final

from planefold import limits
from planefold.data.dataset import Dataset
from planefold.learning.optimizers import LABELS
from planefold.learning.settings import HIDDEN_ACTIVATIONS, LOSSES, Settings
from planefold.network import ACTIVATIONS
from planefold.numerals import rounded
from planefold.options import Within
from planefold.scene.theme import THEMES

# What a teacher can hide, by its name in a link.
GROUPS = {
    "data": "data sets",
    "upload": "your own table",
    "shape": "noise and size",
    "split": "test share",
    "inputs": "inputs",
    "layers": "layers and neurons",
    "activation": "activation",
    "rate": "learning rate",
    "optimizer": "optimiser",
    "batch": "batch size",
    "more": "more settings",
    "weights": "weights and lines",
    "paint": "painting",
    "tabs": "other views",
    "rewind": "rewind",
    "pin": "pin",
    "download": "downloads",
    "teacher": "this list",
}
# A batch of every row, and more epochs a second than any machine gives.
ALL_ROWS, FASTEST = limits.ROWS, 1e6


class Span(NamedTuple):
    low: float
    high: float
    step: float


@final
@dataclass(frozen=True)
class Setting:
    """`help` explains it in a line, and `group` is the one of `GROUPS` that shows and hides it.

    `widget` is a menu's values with their texts, a slider's span, or another kind by name. With
    None, each page lays the setting out itself. An option of `train` needs no more. Any other
    has a `type`, for `options.parse`, and a `default`; in the group "shape" it goes to `dataset`.
    A `display` setting changes how the work is shown, so Undo leaves it alone. Its widget shows
    only where it `suits` the data and the settings in use.
    """

    label: str
    help: str
    group: str
    widget: Mapping[Any, str] | Span | Literal["switch", "box", "button"] | None = None
    _: KW_ONLY
    type: object = None
    default: object = None
    display: bool = False
    live: bool = False
    suits: Callable[[Dataset, Settings], bool] = lambda data, used: True

    @property
    def menu(self) -> Mapping[Any, str]:
        return self.widget if isinstance(self.widget, Mapping) else {}


def _numbers(*values: float) -> dict[float, str]:
    return {value: rounded(value, 5) for value in values}


def _words(names: Iterable[str]) -> dict[str, str]:
    return {name: name.replace("_", " ") for name in names}


PENALTIES = _numbers(0, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)
SLOPED = {name: ACTIVATIONS[name].label for name in HIDDEN_ACTIVATIONS if name != "step"}
THEME = ("auto", *THEMES)
TABS = ("network", "probe", "space", "warp")

# fmt: off
SETTINGS = {
    "data": Setting("Data", "What it learns from.", "data", type=str, default="fruit", live=True),
    "noise": Setting(
        "Noise", "How far the points stray from their pattern.", "shape", Span(0, 0.4, 0.005),
        type=Annotated[float, Within(0, 10)]),
    "rows": Setting(
        "Rows", "How many points there are.", "shape", Span(50, 3000, 50),
        type=Annotated[int, Within(20, 10_000)]),
    "classes": Setting(
        "Classes", "How many clusters there are.", "shape", Span(2, 20, 1),
        type=Annotated[int, Within(2, 20)]),
    "turns": Setting(
        "Turns", "How far each arm winds.", "shape", Span(0.1, 2.5, 0.05),
        type=Annotated[float, Within(0, 10)]),
    "draw": Setting(
        "Regenerate the points", "Draws other points in the same pattern.", "shape", "button",
        type=Annotated[int, Within(0, 10**9)], default=0),
    "test_share": Setting(
        "Test share", "The share of rows kept out of training.", "split", Span(0, 0.9, 0.05),
        suits=lambda data, _: data.held_out is None),
    "activation": Setting(
        "Activation", "The bend that each hidden neuron gives its sum.", "activation", SLOPED,
        live=True),
    "optimizer": Setting(
        "Optimiser", "The rule that turns slopes into steps. Adam is the most forgiving.",
        "optimizer", LABELS, live=True),
    "learning_rate": Setting(
        "Learning rate", "The size of each step. Too low crawls, and too high overshoots.", "rate",
        _numbers(0.00001, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10), live=True),
    "batch_size": Setting(
        "Batch size", "The rows behind each step. Fewer make more and rougher steps.", "batch",
        _numbers(1, 2, 5, 10, 16, 32, 64, 100, 256, 1000) | {ALL_ROWS: "all"}, live=True),
    "l1": Setting("L1 penalty", "Pushes small weights to zero.", "more", PENALTIES),
    "l2": Setting(
        "L2 penalty", "Keeps the weights small, which smooths the answer.", "more", PENALTIES,
        live=True),
    "group_lasso": Setting("Group lasso", "Switches whole columns off.", "more", PENALTIES),
    "average": Setting("Average the weights", "Steadies the last steps.", "more", "switch"),
    "output": Setting(
        "Output", "How the last layer stands for a class.", "more",
        {"softmax": "softmax", "sigmoid": "sigmoids", "points": "target points"},
        suits=lambda data, _: bool(data.classes)),
    "loss": Setting(
        "Loss", "How a wrong answer is measured.", "more", _words(LOSSES),
        suits=lambda _, used: used.output in ("softmax", "sigmoid")),
    "epochs": Setting("Stop at epoch", "Left empty, training goes on.", "more", "box"),
    "speed": Setting(
        "Epochs a second", "How fast it plays. An epoch is one pass over the rows.", "more",
        _numbers(1, 5, 10, 20, 30, 100, 1000) | {FASTEST: "max"},
        type=Annotated[float, Within(0.01, FASTEST)], default=20, display=True, live=True),
    "seed": Setting("Seed", "One seed always gives the same start and split.", "more", "box"),
    "weights": Setting(
        "New weights", "Starts again from other random weights.", "more", "button", live=True),
    "inputs": Setting(
        "Inputs", "What the network is told of each row.", "inputs",
        type=tuple[str, ...], default=("x",), live=True),
    "layers": Setting(
        "Hidden layers", "The layers between the inputs and the answer.", "layers", live=True),
    "neurons": Setting(
        "Layer", "How many neurons that layer has.", "layers", live=True),
    "theme": Setting(
        "Theme", "Light, dark, or as your system has it.", "more", _words(THEME),
        type=Literal[THEME], default="auto", display=True),
    "view": Setting(
        "Views", "The open tab.", "tabs", type=Literal[TABS], default=TABS[0], display=True),
    "tests": Setting(
        "Test points", "Shows the rows kept out of training.", "", "switch",
        type=bool, default=True, display=True),
    "hard": Setting(
        "Hard regions", "Gives each class one even shade.", "", "switch",
        type=bool, default=False, display=True, suits=lambda data, _: bool(data.classes)),
    "hide": Setting(
        "Hide controls for a class", "Tick what to hide, then share the page's address.", "teacher",
        type=tuple[Literal[tuple(GROUPS)], ...], default=(), display=True),  # type: ignore[misc]
}
# fmt: on
LIVE = {name: setting for name, setting in SETTINGS.items() if setting.live}
