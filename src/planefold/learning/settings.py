"""The options of training: read, checked, and completed with defaults."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, final

import numpy as np

from planefold import limits
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError, check_choice, listed
from planefold.learning.optimizers import RULES
from planefold.network import ACTIVATIONS, DERIVED
from planefold.network.layer import frozen_numbers
from planefold.options import as_float, flag, items, real, whole

OUTPUTS = ("softmax", "sigmoid", "points", "linear")
LOSSES = ("cross_entropy", "squared_error")
OPTIMIZERS = tuple(RULES)
HIDDEN_ACTIVATIONS = tuple(name for name in ACTIVATIONS if name != "softmax")
MOST_RESTARTS = 1000


@final
@dataclass(frozen=True)
class Settings:
    """Each option takes a Python value or the command line's text. None asks for the default.

    Once read, `hidden` is "auto" or a tuple of widths, `activation` a name or a tuple of names,
    `output` a name or a tuple of points, and `derived` a tuple of kinds or of terms.
    """

    hidden: Any = "auto"
    activation: Any = None
    output: Any = None
    derived: Any = ()
    loss: Any = None
    optimizer: Any = None
    learning_rate: Any = None
    batch_size: Any = None
    epochs: Any = None
    l1: Any = 0
    l2: Any = 0
    restarts: Any = None
    test_share: Any = 0.2
    seed: Any = 0
    group_lasso: Any = 0
    average: Any = False

    def __post_init__(self) -> None:
        readers = {
            "hidden": _hidden,
            "activation": _activation,
            "output": _output,
            "derived": _derived,
            "loss": lambda v: _choice("loss", v, LOSSES),
            "optimizer": lambda v: _choice("optimizer", v, OPTIMIZERS),
            "learning_rate": lambda v: real("learning_rate", v, 1e-12, 1e12),
            "batch_size": lambda v: whole("batch_size", v, 1, limits.ROWS),
            "epochs": lambda v: whole("epochs", v, 0, limits.EPOCHS),
            "l1": lambda v: real("l1", v, 0, 1e12),
            "l2": lambda v: real("l2", v, 0, 1e12),
            "group_lasso": lambda v: real("group_lasso", v, 0, 1e12),
            "average": lambda v: flag("average", v),
            "restarts": lambda v: whole("restarts", v, 1, MOST_RESTARTS),
            "test_share": lambda v: real("test_share", v, 0, 0.99),
            "seed": lambda v: whole("seed", v, 0, 2**63 - 1),
        }
        for field in fields(self):
            value = getattr(self, field.name)
            value = field.default if value is None else value
            vars(self)[field.name] = None if value is None else readers[field.name](value)
        names = self.activation
        if "step" in _items(names or ()) and self.hidden:
            raise PlanefoldError(
                "A step has no slope, so a network of steps cannot learn by gradient. Use "
                "activation sigmoid, or hidden none for one step neuron and the perceptron rule."
            )
        if isinstance(names, tuple) and self.hidden != "auto" and len(names) != len(self.hidden):
            raise PlanefoldError(
                f"Got {len(names)} activations ({listed(names)}) for {len(self.hidden)} hidden "
                "layers. Give one for all, or one a hidden layer."
            )

    @property
    def perceptron(self) -> bool:
        return bool(self.activation == "step")

    @property
    def fragile(self) -> bool:
        """Whether the layers are so narrow or so many that a random start loses the data."""
        return len(self.hidden) > (2 if max(self.hidden, default=0) <= 3 else 8)

    def plain(self) -> dict[str, Any]:
        """The options as values that JSON holds and `train` takes."""
        return {name: _lists(value) for name, value in vars(self).items()}

    def resolved(self, data: Dataset, rows: int) -> "Settings":
        """With defaults for `rows` training rows of `data`, but for epochs and restarts."""
        if self.hidden == "auto":
            raise PlanefoldError("Only train() can choose hidden auto. Give widths, such as 8,8.")
        output = self.output or ("linear", "", "sigmoid", "softmax")[min(len(data.classes), 3)]
        by_chance = output in ("softmax", "sigmoid") and not self.perceptron
        loss = self.loss or ("cross_entropy" if by_chance else "squared_error")
        if self.perceptron:
            _check_perceptron(data, output, loss, self.optimizer or "sgd")
        _check_output(data, output, loss)
        optimizer = self.optimizer or ("sgd" if self.perceptron else "adam")
        batch = self.batch_size or (1 if self.perceptron else default_batch(rows))
        rate = {"sgd": 0.1, "momentum": 0.02, "adam": 0.01}[optimizer]
        # Wide layers, or many, add up many small changes.
        widest = max((len(data.features), *self.hidden))
        rate /= 10 if widest > 100 or len(self.hidden) > 8 else 2 if widest > 16 else 1
        if optimizer != "adam" and output not in ("softmax", "sigmoid"):
            rate /= 5  # Nothing bounds a linear output's gradient, and only Adam makes up for that.
        return replace(
            self,
            activation=self.activation or "tanh",
            output=output,
            loss=loss,
            optimizer=optimizer,
            learning_rate=self.learning_rate or rate,
            batch_size=min(batch, rows),
        )


def default_batch(rows: int) -> int:
    return 32 if rows <= 8000 else 256


def _check_perceptron(data: Dataset, output: Any, loss: str, optimizer: str) -> None:
    if len(data.classes) != 2:
        raise PlanefoldError(
            f"One step neuron tells two classes apart, but {data.label} has "
            f"{len(data.classes) or 'numbers to predict'}. Choose another activation."
        )
    if (output, loss, optimizer) != ("sigmoid", "squared_error", "sgd"):
        raise PlanefoldError(
            "A step neuron learns by the perceptron rule. Leave out output, loss and optimizer."
        )


def _check_output(data: Dataset, output: Any, loss: str) -> None:
    shown = output if isinstance(output, str) else "points"
    if (output == "linear") == bool(data.classes):
        fitting = "softmax, sigmoid or points" if data.classes else "linear"
        raise PlanefoldError(f"Output {shown} does not suit {data.task}. Use {fitting}.")
    if loss == "cross_entropy" and shown in ("points", "linear"):
        raise PlanefoldError(
            f"Loss cross_entropy needs probabilities, which output {shown} does not give. "
            "Use squared_error."
        )
    if isinstance(output, tuple) and len(output) != len(data.classes):
        raise PlanefoldError(
            f"Got {len(output)} target points for {len(data.classes)} classes "
            f"({listed(data.classes)}). Give one a class."
        )


def _lists(value: Any) -> Any:
    return [_lists(item) for item in value] if isinstance(value, tuple) else value


def _items(value: Any) -> list[Any]:
    return [item.lower() if isinstance(item, str) else item for item in items(value)]


def _choice(kind: str, value: Any, allowed: Iterable[str]) -> str:
    name = str(value).strip().lower().replace("-", "_").replace(" ", "_")
    check_choice(kind, name, allowed)
    return name


def _hidden(value: Any) -> str | tuple[int, ...]:
    parts = _items(value)
    if isinstance(value, str) and parts in (["auto"], ["none"]):
        return "auto" if parts == ["auto"] else ()
    if not all(as_float(item).is_integer() and float(item) > 0 for item in parts):
        raise PlanefoldError(
            f"hidden must be auto, none, or widths of 1 or more such as 8,8, not {value!r}."
        )
    widths = tuple(int(float(item)) for item in parts)
    limits.check(len(widths) + 1, limits.LAYERS, "layers")
    limits.check(max(widths, default=0), limits.COLUMNS, "neurons in a layer")
    return widths


def _activation(value: Any) -> str | tuple[str, ...] | None:
    names = tuple(_choice("activation", name, HIDDEN_ACTIVATIONS) for name in _items(value))
    return names[0] if len(names) == 1 else names or None


def _output(value: Any) -> str | tuple[tuple[float, ...], ...]:
    if isinstance(value, str):
        return _choice("output", value, OUTPUTS)
    points = frozen_numbers(value, "Target points")
    if points.ndim != 2 or not points.size or len(np.unique(points, axis=0)) < len(points):
        raise PlanefoldError(
            f"output must be one of {listed(OUTPUTS)}, or a different point for each class, "
            "such as [[-1, -1], [1, 1]]."
        )
    if not 1e-3 <= np.abs(points).max() <= 1e3:
        raise PlanefoldError("Target points must reach between 0.001 and 1,000 from the origin.")
    return tuple(map(tuple, points.tolist()))


def _derived(value: Any) -> tuple[Any, ...]:
    parts = _items(value)
    if all(isinstance(item, str) for item in parts):
        kinds = {_choice("derived feature", k, list(DERIVED)[1:]) for k in parts if k != "none"}
        return tuple(kind for kind in DERIVED if kind in kinds)
    try:
        return tuple((str(kind), tuple(map(int, columns))) for kind, columns in parts)
    except (TypeError, ValueError, OverflowError) as error:
        raise PlanefoldError(
            "derived takes square, product and sine, or terms such as ('product', (0, 1)), "
            f"not {value!r}."
        ) from error
