"""The ways in which a control gets its value: widgets, gestures and a film's clock."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene.formula import Formula, formulas_in

Then = Mapping[Formula, Numeric]


@dataclass(frozen=True, eq=False)
class Setter:
    """What a reader sets `control` with.

    `then` maps other controls to formulas, whose values they take whenever this control is set. It
    lets a drag, a click and a slider all move one point.
    """

    control: Formula
    then: Then = field(default_factory=dict, kw_only=True)


@dataclass(frozen=True, eq=False)
class Widget(Setter):
    """It shows only while `when` is true, and widgets of one `group` fold away together.

    `shows` is the value that it displays, if that is not its control's.
    """

    label: str
    _: KW_ONLY
    group: str = ""
    when: Numeric = 1
    shows: Numeric = None


@final
@dataclass(frozen=True, eq=False)
class Slider(Widget):
    """`text` is written beside it. With `seconds`, a play button sweeps it in that time.

    With a `notch`, a key moves it that far, and it comes to rest on a multiple. Its number can be
    `typed` if it has no play button.
    """

    low: float
    high: float
    step: float
    _: KW_ONLY
    text: Numeric = ""
    seconds: float = 0
    notch: float = 0
    typed: bool = True


@final
@dataclass(frozen=True, eq=False)
class Choice(Widget):
    """Sets its control to the position of an option."""

    options: Sequence[str]


@final
@dataclass(frozen=True, eq=False)
class Toggles(Widget):
    """Sets its control, (options,), to 1 for each option that is on. One always stays on."""

    options: Sequence[str]


@final
@dataclass(frozen=True, eq=False)
class Stepper(Widget):
    """Sets its control to a whole number, with a minus and a plus button."""

    low: int
    high: int


@final
class Switch(Widget):
    """Sets its control to 0 or 1."""


@final
class Button(Widget):
    """Adds 1 to its control, which so counts the presses."""


class Gesture(Setter):
    """A use of the pointer or the keys on a panel."""


@final
@dataclass(frozen=True, eq=False)
class Drag(Gesture):
    """Sets its control to the pointer's place in the window. `at` is where the handle is."""

    at: Numeric


@final
class Turn(Gesture):
    """Changes its control, two angles in radians, as the pointer is dragged."""


@final
@dataclass(frozen=True, eq=False)
class Nearest(Gesture):
    """Sets its control to the position in `xy` of the point under the pointer.

    A hover sets −1 over empty space. With `click`, only a click on a point counts. `reach` is how
    near the pointer must be, in the panel's pixels, so half a cell's width makes cells to click.
    """

    xy: Numeric
    _: KW_ONLY
    click: bool = False
    reach: float = 9


@final
@dataclass(frozen=True, eq=False)
class Zoom(Gesture):
    """Sets its control to the window's centre and how often it is halved, (3,), up to `most` times.

    The wheel, a pinch and the keys + and − zoom; a drag and the arrow keys pan. Such a panel may
    be shown at any size, so the control `scale` gets that size as a share of its own.
    """

    scale: Formula
    most: float


@final
@dataclass(frozen=True, eq=False)
class Lasso(Gesture):
    """Sets its control, (corners, 2), to the outline being drawn, and does `then` when it ends.

    A drag draws while `when` is true or Shift is held. It needs a `Zoom` on its panel.
    """

    when: Numeric


@final
@dataclass(frozen=True, eq=False)
class Loop:
    """Work that a page repeats while it plays. `step` maps each state to its next value.

    `pace` is in steps a second, and may be infinite. The Step button takes `stride` steps.
    `record` is like `step`, but is done once for each picture. `text` is written by the buttons.
    When `fault` is not empty, the page pauses, shows that text, and goes back to the last picture
    that was `safe`. All states begin again when a control changes that any start depends on.
    `guide` explains each widget in a line, by its label.
    """

    step: Then
    pace: Numeric
    stride: Numeric = 1
    text: Numeric = ""
    record: Then = field(default_factory=dict)
    fault: Numeric = ""
    safe: Numeric = 1
    guide: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # A page lays a step out once, and repeats it in the same memory.
        names = {state.name for state in self.step}
        for node in formulas_in(self.step.values()):
            first = node.args[0] if node.op in ("arange", "pick", "choose") else None
            if isinstance(first, Formula) and names & first.controls:
                raise ValueError(f"In a step, {node.op} cannot depend on a state. Use np.where.")

    @property
    def restarts(self) -> list[str]:
        """The controls that the states' starts depend on."""
        starts = (state.args[0] for state in (*self.step, *self.record))
        return sorted({node.name for node in formulas_in(starts) if node.op == "control"})


@final
@dataclass(frozen=True, eq=False)
class Film:
    """For each control, values (keys, ...) that it passes through at even intervals.

    `hold` is the share of each interval spent resting at a key; moves between rests are eased.
    A `stepped` film shows its keys one by one, for values that cannot be blended, such as codes.
    """

    keys: Mapping[Formula, Array]
    seconds: float = 8
    hold: float = 0
    stepped: bool = False

    def at(self, share: float) -> dict[str, Array]:
        """The controls' values when `share` of the film has run."""
        if self.stepped:
            return {c.name: v[min(int(share * len(v)), len(v) - 1)] for c, v in self.keys.items()}
        settings = {}
        for control, values in self.keys.items():
            place = share * (len(values) - 1)
            if self.hold:
                place = np.clip(share * (len(values) - 1 + self.hold) - self.hold / 2, 0, None)
                place = eased(place, self.hold)
            first = min(int(place), len(values) - 2)
            part = min(place - first, 1)
            settings[control.name] = values[first] * (1 - part) + values[first + 1] * part
        return settings


def eased(place: Numeric, hold: float) -> Numeric:
    """`place`, resting at each whole number for `hold` of the time and gliding between them."""
    whole = np.floor(place)
    t = np.clip((place - whole - hold / 2) / (1 - hold), 0, 1)
    return whole + t * t * (3 - 2 * t)
