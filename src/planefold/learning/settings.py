"""The options of training: read, checked, and completed with defaults."""

# ruff: noqa: RUF009 (the helpers return dataclass fields)

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any, final

from planefold import limits
from planefold.errors import PlanefoldError, listed
from planefold.learning.optimizers import RULES
from planefold.learning.reading import HIDDEN_ACTIVATIONS as HIDDEN_ACTIVATIONS
from planefold.learning.reading import (
    read_activation,
    read_choice,
    read_derived,
    read_hidden,
    read_output,
)
from planefold.network.model import probability
from planefold.options import flag, items, real, whole

if TYPE_CHECKING:
    from planefold.data.dataset import Dataset

LOSSES = ("cross_entropy", "squared_error")
OPTIMIZERS = tuple(RULES)
PENALTIES = ("l1", "l2", "group_lasso")
MOST_RESTARTS = 1000


def _option(help: str, metavar: str, read: Callable[[str, Any], Any], default: Any = None) -> Any:
    """A field of `Settings`. `read` takes the option's name and a value, and checks it."""
    return field(default=default, metadata={"help": help, "metavar": metavar, "read": read})


def _number(help: str, read: Callable[..., float], span: tuple, default: Any = None) -> Any:
    return _option(help, "N", partial(read, low=span[0], high=span[1]), default=default)


def _named(help: str, allowed: Iterable[str]) -> Any:
    return _option(help, "NAME", partial(read_choice, allowed=allowed))


@final
@dataclass(frozen=True)
class Settings:
    """Each option takes a Python value or the command line's text. None asks for the default.

    Once read, `hidden` is "auto" or a tuple of widths, `activation` a name or a tuple of names,
    `output` a name or a tuple of points, and `derived` a tuple of kinds or of terms.
    """

    hidden: Any = _option(
        "Hidden widths, none, or auto (the default).", "8,8", read_hidden, default="auto"
    )
    activation: Any = _option(
        "One for all hidden layers (tanh), or one each.", "NAME", read_activation
    )
    output: Any = _option("softmax, sigmoid or points.", "KIND", read_output)
    derived: Any = _option("Add features: square, product, sine.", "A,B", read_derived, default=())
    loss: Any = _named("cross_entropy or squared_error.", LOSSES)
    optimizer: Any = _named("sgd, momentum or adam (the default).", OPTIMIZERS)
    learning_rate: Any = _number("The size of each step.", real, (1e-12, 1e12))
    batch_size: Any = _number("Rows to a step.", whole, (1, limits.ROWS))
    epochs: Any = _number("Run exactly this many epochs.", whole, (0, limits.EPOCHS))
    l1: Any = _number("A penalty on the weights' sizes.", real, (0, 1e12))
    l2: Any = _number("A penalty on the weights' squares.", real, (0, 1e12))
    restarts: Any = _number("Starts to try; the best is kept.", whole, (1, MOST_RESTARTS))
    test_share: Any = _number("The share of rows held out (0.2).", real, (0, 0.99), default=0.2)
    seed: Any = _number("One seed gives one run (0).", whole, (0, 2**63 - 1), default=0)
    group_lasso: Any = _number("A penalty that switches whole columns off.", real, (0, 1e12))
    average: Any = _option("Keep the running average of the weights.", "yes|no", flag)
    threshold: Any = _option(
        "The probability above which the second class wins (0.5).", "P", lambda _, p: probability(p)
    )

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            value = option.default if value is None else value
            if value is not None:
                vars(self)[option.name] = option.metadata["read"](option.name, value)
        names = self.activation
        if "step" in items(names) and self.hidden:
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
    def penalised(self) -> bool:
        return any(getattr(self, name) for name in PENALTIES)

    @property
    def fragile(self) -> bool:
        """Whether the layers are so narrow or so many that a random start loses the data."""
        return len(self.hidden) > (2 if max(self.hidden, default=0) <= 3 else 8)

    def plain(self) -> dict[str, Any]:
        """The options as values that JSON holds and `train` takes."""
        return {name: _lists(value) for name, value in vars(self).items() if value is not None}

    def resolved(self, data: "Dataset", rows: int) -> "Settings":
        """With defaults for `rows` training rows of `data`, but for epochs and restarts."""
        if self.hidden == "auto":
            raise PlanefoldError("Only train() can choose hidden auto. Give widths, such as 8,8.")
        output = self.output or ("linear", "", "sigmoid", "softmax")[min(len(data.classes), 3)]
        probabilistic = output in ("softmax", "sigmoid") and not self.perceptron
        loss = self.loss or ("cross_entropy" if probabilistic else "squared_error")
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
            average=bool(self.average),
            **{name: getattr(self, name) or 0.0 for name in PENALTIES},
        )


# Each option's help and metavar, for the command line.
OPTIONS = {option.name: option.metadata for option in fields(Settings)}


def default_batch(rows: int) -> int:
    return 32 if rows <= 8000 else 256


def _check_perceptron(data: "Dataset", output: Any, loss: str, optimizer: str) -> None:
    if len(data.classes) != 2:
        raise PlanefoldError(
            f"One step neuron tells two classes apart, but {data.label} has "
            f"{len(data.classes) or 'numbers to predict'}. Choose another activation."
        )
    if (output, loss, optimizer) != ("sigmoid", "squared_error", "sgd"):
        raise PlanefoldError(
            "A step neuron learns by the perceptron rule. Leave out output, loss and optimizer."
        )


def _check_output(data: "Dataset", output: Any, loss: str) -> None:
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
