"""The ways in which a control gets its value: widgets, gestures and a film's clock.

`then` maps other controls to formulas, whose values they take whenever this control is set. It
lets a drag, a click and a slider all move one point.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene.formula import Formula

Then = Mapping[Formula, Numeric]


@final
@dataclass(frozen=True, eq=False)
class Slider:
    """`text` is written beside it. With `seconds`, a play button sweeps it in that time.

    `shows` is where its thumb stands, if not at the control. Sliders of one `group` fold away.
    """

    control: Formula
    label: str
    low: float
    high: float
    step: float
    text: Numeric = ""
    seconds: float = 0
    shows: Numeric = None
    group: str = ""
    then: Then = field(default_factory=dict)


@final
@dataclass(frozen=True, eq=False)
class Choice:
    """Sets its control to the position of an option."""

    control: Formula
    label: str
    options: Sequence[str]
    group: str = ""
    then: Then = field(default_factory=dict)


@final
@dataclass(frozen=True, eq=False)
class Switch:
    """Sets its control to 0 or 1."""

    control: Formula
    label: str
    group: str = ""
    then: Then = field(default_factory=dict)


@final
@dataclass(frozen=True, eq=False)
class Drag:
    """Sets its control to the pointer's place in the window. `at` is where the handle is."""

    control: Formula
    at: Numeric
    then: Then = field(default_factory=dict)


@final
@dataclass(frozen=True, eq=False)
class Turn:
    """Changes its control, two angles in radians, as the pointer is dragged."""

    control: Formula
    then: Then = field(default_factory=dict)


@final
@dataclass(frozen=True, eq=False)
class Nearest:
    """Sets its control to the position in `xy` of the point under the pointer.

    A hover sets −1 over empty space. With `click`, only a click on a point counts.
    """

    control: Formula
    xy: Numeric
    click: bool = False
    then: Then = field(default_factory=dict)


Widget = Slider | Choice | Switch
Gesture = Drag | Turn | Nearest


@final
@dataclass(frozen=True, eq=False)
class Film:
    """For each control, values (keys, ...) that it passes through at even intervals.

    `hold` is the share of each interval spent resting at a key; moves between rests are eased.
    """

    keys: Mapping[Formula, Array]
    seconds: float = 8
    hold: float = 0

    def at(self, share: float) -> dict[str, Array]:
        """The controls' values when `share` of the film has run."""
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
