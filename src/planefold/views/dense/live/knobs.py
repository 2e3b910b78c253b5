"""What the student of a live page can set, as controls and the widgets that set them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np

from planefold.arrays import Numeric
from planefold.scene import Button, Choice, Formula, Stepper, Toggles, arange, choose, control, take
from planefold.scene.controls import Widget
from planefold.views.dense.live.task import Task
from planefold.views.parts.playground_settings import ALL_ROWS, LIVE, SLOPED

USUAL_ACTIVATIONS = ("tanh", "relu", "sigmoid", "identity", "leaky_relu", "sine")
# With more inputs than this, their switches fold away.
MOST_UNFOLDED = 10


@final
@dataclass(frozen=True, eq=False)
class Menu:
    """A choice among `values`."""

    widget: Choice
    values: Sequence[Any]

    @staticmethod
    def of(name: str, texts: Mapping[Any, str], first: object) -> "Menu":
        """A setting's menu, from its values with their texts. Numbers are put in order."""
        values = sorted(texts) if isinstance(first, int | float) else list(texts)
        chosen = control(name, values.index(first))
        return Menu(Choice(chosen, LIVE[name].label, [texts[value] for value in values]), values)

    @property
    def value(self) -> Numeric:
        return take(self.values, self.widget.control)

    @property
    def text(self) -> Numeric:
        return take(self.widget.options, self.widget.control)

    def each(self, case: Callable[[Any], Numeric]) -> Numeric:
        """`case` of the chosen value."""
        return choose(self.widget.control, [case(value) for value in self.values])


@final
@dataclass(frozen=True, eq=False)
class Knobs:
    """The first task's settings are where they start. `speed` is in epochs a second.

    A menu that is not `shown` has only its first value, so that a page carries no other.
    """

    tasks: Sequence[Task]
    most_layers: int
    most_neurons: int
    speed: float
    shown: Sequence[str] = tuple(LIVE)
    activations: Sequence[str] = USUAL_ACTIVATIONS

    @cached_property
    def menus(self) -> dict[str, Menu]:
        own = self.tasks[0].settings
        names = (own.activation,) if isinstance(own.activation, str) else own.activation
        names = ("tanh",) if own.perceptron else names[:1] if len(set(names)) == 1 else names
        offers: dict[str, Mapping[Any, str]] = {name: s.menu for name, s in LIVE.items() if s.menu}
        offers["data"] = {task: self._title(task) for task in self.tasks}
        offers["activation"] = {(name,): SLOPED[name] for name in self.activations}
        firsts: dict[str, Any] = vars(own) | {
            "data": self.tasks[0],
            "activation": names,
            "speed": self.speed,
        }
        if own.batch_size >= (~self.tasks[0].tested).sum():
            firsts["batch_size"] = ALL_ROWS
        menus = {}
        for name, texts in offers.items():
            first = firsts[name]
            others = texts if name in self.shown else {}
            menus[name] = Menu.of(name, {**others, first: texts.get(first) or _text(first)}, first)
        return menus

    def value(self, name: str) -> Numeric:
        """An option of training: the reader's choice if `live` offers it, and else the run's."""
        return self.menus[name].value if name in LIVE else getattr(self.tasks[0].settings, name)

    def by_task(self, case: Callable[[Task], Numeric]) -> Numeric:
        """`case` of the chosen task."""
        return self.menus["data"].each(case)

    def by_outputs(self, case: Callable[..., Numeric], *arrays: Numeric) -> Numeric:
        """`case` of the chosen task and of arrays, (rows, outputs), which it can count on."""
        # Every case is built while the first task is chosen, so each is cut to its own width.
        if len(self.tasks) == 1:
            return case(self.tasks[0], *arrays)
        return self.by_task(lambda t: case(t, *(take(a, np.arange(t.outputs), 1) for a in arrays)))

    def is_chosen(self, task: Task) -> Numeric:
        return self.menus["data"].widget.control == self.tasks.index(task)

    @cached_property
    def draws(self) -> Formula:
        """How many times new weights have been drawn."""
        return control("weights", 0)

    @cached_property
    def depth(self) -> Formula:
        """The number of hidden layers in use."""
        return control("layers", len(self.tasks[0].settings.hidden))

    @cached_property
    def neurons(self) -> list[Formula]:
        own = self.tasks[0].settings.hidden
        widths = [*own, *[own[-1] if own else min(4, self.most_neurons)] * self.most_layers]
        return [control(f"neurons{n + 1}", widths[n]) for n in range(self.most_layers)]

    @cached_property
    def switches(self) -> dict[Task, Formula]:
        names = ["inputs", *(f"inputs{n}" for n in range(2, len(self.tasks) + 1))]
        return {t: control(name, t.switches.on) for t, name in zip(self.tasks, names, strict=True)}

    @cached_property
    def inputs(self) -> Numeric:
        """The positions of the inputs that are switched on."""
        off = self.by_task(lambda task: take(self.switches[task], task.switches.owners) < 0.5)
        return take(np.argsort(off), arange(np.maximum(np.sum(~off), 1)))

    @cached_property
    def widgets(self) -> dict[str, list[Widget]]:
        """The widgets of each setting in `LIVE`."""
        menus: dict[str, list[Widget]] = {name: [m.widget] for name, m in self.menus.items()}
        data, label = menus.pop("data"), LIVE["inputs"].label
        inputs: list[Widget] = [
            Toggles(
                switches,
                label,
                task.switches.names,
                group=label if len(switches) > MOST_UNFOLDED else "",
                when=self.is_chosen(task),
            )
            for task, switches in self.switches.items()
            if len(switches) > 1
        ]
        layers = Stepper(self.depth, LIVE["layers"].label, 0, self.most_layers)
        neurons: list[Widget] = [
            Stepper(
                width, f"{LIVE['neurons'].label} {n}", 1, self.most_neurons, when=self.depth >= n
            )
            for n, width in enumerate(self.neurons, 1)
        ]
        if not self.most_layers:
            menus["activation"] = []
        return {
            "data": data if len(self.tasks) > 1 else [],
            **menus,
            "weights": [Button(self.draws, LIVE["weights"].label)],
            "inputs": inputs,
            "layers": [layers] if self.most_layers else [],
            "neurons": neurons,
        }

    def _title(self, task: Task) -> str:
        """The data's name, with a number if an earlier set has it too."""
        names = [each.context.data.name or "data" for each in self.tasks]
        place = self.tasks.index(task)
        earlier = names[:place].count(names[place])
        return f"{names[place]} ({earlier + 1})" if earlier else names[place]


def _text(value: float | tuple[str, ...]) -> str:
    """A run's own number, or its activations, which the usual menu lacks."""
    if isinstance(value, tuple):
        return ", ".join(SLOPED[name] for name in value)
    return f"{value:.3g}" if value < 100 else f"{value:,.0f}"
