"""What the student of a live page can set, as controls and the widgets that set them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, final

import numpy as np

from planefold.arrays import Numeric
from planefold.scene import Button, Choice, Stepper, Toggles, arange, choose, control, take
from planefold.scene.controls import Widget
from planefold.views.dense.live.task import Task
from planefold.views.parts.playground_settings import ALL_ROWS, LIVE, SLOPED

USUAL_ACTIVATIONS = ("tanh", "relu", "sigmoid", "identity", "leaky_relu", "sine")
# With more inputs than this, their switches fold away.
MOST_UNFOLDED = 10


@final
class Menu:
    """A setting's choice among `values`, from their texts. Numbers are put in order."""

    def __init__(self, name: str, texts: Mapping[Any, str], first: object) -> None:
        self.values = sorted(texts) if isinstance(first, int | float) else list(texts)
        self.place = control(name, self.values.index(first))
        self.widget = Choice(self.place, LIVE[name].label, [texts[v] for v in self.values])

    def each(self, case: Callable[[Any], Numeric]) -> Numeric:
        """`case` of the chosen value."""
        return choose(self.place, [case(value) for value in self.values])


@final
class Knobs:
    """They start at the first task's `settings`. `speed` is in epochs a second.

    A menu that is not `shown` has only its first value, so that a page carries no other.
    """

    def __init__(
        self,
        tasks: Sequence[Task],
        most_layers: int,
        most_neurons: int,
        speed: float,
        shown: Sequence[str] = tuple(LIVE),
        activations: Sequence[str] = USUAL_ACTIVATIONS,
    ) -> None:
        self.tasks, self.settings, self.shown = tasks, tasks[0].settings, shown
        self.most_layers, self.most_neurons = most_layers, most_neurons
        self.menus = self._menus(speed, activations)
        self.by_task: Callable[[Callable[[Task], Numeric]], Numeric] = self.menus["data"].each

        hidden = self.settings.hidden
        widths = [*hidden, *[hidden[-1] if hidden else min(4, most_neurons)] * most_layers]
        self.draws = control("weights", 0)  # How many times new weights have been drawn.
        self.depth = control("layers", len(hidden))
        self.neurons = [control(f"neurons{n + 1}", widths[n]) for n in range(most_layers)]
        names = ["inputs", *(f"inputs{n}" for n in range(2, len(tasks) + 1))]
        self.switches = {t: control(name, t.on) for t, name in zip(tasks, names, strict=True)}
        off = self.by_task(lambda task: take(self.switches[task], task.owners) < 0.5)
        # The positions of the inputs that are switched on.
        self.inputs = take(np.argsort(off), arange(np.maximum(np.sum(~off), 1)))

    def value(self, name: str) -> Numeric:
        """An option of training: the reader's choice if `live` offers it, and else the run's."""
        menu = self.menus.get(name)
        return take(menu.values, menu.place) if menu else getattr(self.settings, name)

    def by_outputs(self, case: Callable[..., Numeric], *arrays: Numeric) -> Numeric:
        """`case` of the chosen task and of arrays, (rows, outputs), which it can count on."""
        # Every case is built while the first task is chosen, so each is cut to its own width.
        if len(self.tasks) == 1:
            return case(self.tasks[0], *arrays)
        return self.by_task(lambda t: case(t, *(take(a, np.arange(t.outputs), 1) for a in arrays)))

    def is_chosen(self, task: Task) -> Numeric:
        return self.menus["data"].place == self.tasks.index(task)

    def widgets(self, name: str) -> Sequence[Widget]:
        """Those of a setting in `LIVE`. There are none if it leaves nothing to choose."""
        label, has_layers = LIVE[name].label, self.most_layers > 0
        match name:
            case "weights":
                return [Button(self.draws, label)]
            case "inputs":
                return [
                    Toggles(
                        switches,
                        label,
                        task.switch_names,
                        group=label if len(switches) > MOST_UNFOLDED else "",
                        when=self.is_chosen(task),
                    )
                    for task, switches in self.switches.items()
                    if len(switches) > 1
                ]
            case "layers":
                return [Stepper(self.depth, label, 0, self.most_layers)] if has_layers else []
            case "neurons":
                return [
                    Stepper(width, f"{label} {n}", 1, self.most_neurons, when=self.depth >= n)
                    for n, width in enumerate(self.neurons, 1)
                ]
        is_offered = {"data": len(self.tasks) > 1, "activation": has_layers}.get(name, True)
        return [self.menus[name].widget] if is_offered else []

    def _menus(self, speed: float, activations: Sequence[str]) -> dict[str, Menu]:
        own, task = self.settings, self.tasks[0]
        offers: dict[str, Mapping[Any, str]] = {name: s.menu for name, s in LIVE.items() if s.menu}
        offers["data"] = dict(zip(self.tasks, _titles(self.tasks), strict=True))
        offers["activation"] = {(name,): SLOPED[name] for name in activations}
        names = (own.activation,) if isinstance(own.activation, str) else own.activation
        names = ("tanh",) if own.perceptron else names[:1] if len(set(names)) == 1 else names
        firsts = {name: setting.default for name, setting in LIVE.items()} | vars(own)
        firsts |= {"data": task, "activation": names, "speed": speed}
        if own.batch_size >= len(task.trained):
            firsts["batch_size"] = ALL_ROWS
        menus = {}
        for name, texts in offers.items():
            first, others = firsts[name], texts if name in self.shown else {}
            menus[name] = Menu(name, {**others, first: texts.get(first) or _text(first)}, first)
        return menus


def _titles(tasks: Sequence[Task]) -> list[str]:
    """Each data set's name, with a number if an earlier set has it too."""
    names = [task.context.data.name or "data" for task in tasks]
    counts = [names[: place + 1].count(name) for place, name in enumerate(names)]
    return [f"{name} ({n})" if n > 1 else name for name, n in zip(names, counts, strict=True)]


def _text(value: Any) -> str:
    """A run's own number, or its activations, which the usual menu lacks."""
    if isinstance(value, tuple):
        return ", ".join(SLOPED[name] for name in value)
    return f"{value:.3g}" if value < 100 else f"{value:,.0f}"
