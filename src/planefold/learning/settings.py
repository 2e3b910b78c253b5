"""The options of training: read, checked, and completed with defaults."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, final, get_args

from planefold import limits
from planefold.errors import PlanefoldError, listed
from planefold.learning.optimizers import RULES
from planefold.learning.reading import HIDDEN_ACTIVATIONS as HIDDEN_ACTIVATIONS
from planefold.learning.reading import read_activation, read_derived, read_hidden, read_output
from planefold.network.model import probability
from planefold.options import Help, Options, Reader, Within, items

if TYPE_CHECKING:
    from planefold.data.dataset import Dataset

    # None until `Settings.resolved` or `train` chooses the value, so later code need not check.
    Unset = Any
else:
    Unset = None

Loss = Literal["cross_entropy", "squared_error"]
Rule = Literal["sgd", "momentum", "adam"]
LOSSES, OPTIMIZERS = get_args(Loss), tuple(RULES)
PENALTIES = ("l1", "l2", "group_lasso")
MOST_RESTARTS = 1000
Penalty = Annotated[float | Unset, Within(0, 1e12)]


@final
@dataclass(frozen=True)
class Settings(Options):
    """Each option takes a Python value or the command line's text. None asks for the default.

    Once read, `hidden` is "auto" or a tuple of widths, `activation` a name or a tuple of names,
    `output` a name or a tuple of points, and `derived` a tuple of kinds or of terms.
    """

    hidden: Annotated[
        Any, Reader(read_hidden), Help("Hidden widths, none, or auto (the default).", "8,8")
    ] = "auto"
    activation: Annotated[
        Any, Reader(read_activation), Help("One for all hidden layers (tanh), or one each.", "NAME")
    ] = None
    output: Annotated[Any, Reader(read_output), Help("softmax, sigmoid or points.", "KIND")] = None
    derived: Annotated[
        tuple, Reader(read_derived), Help("Add features: square, product, sine.", "A,B")
    ] = ()
    loss: Annotated[Loss | Unset, Help("cross_entropy or squared_error.", "NAME")] = None
    optimizer: Annotated[Rule | Unset, Help("sgd, momentum or adam (the default).", "NAME")] = None
    learning_rate: Annotated[float | Unset, Within(1e-12, 1e12), Help("Each step's size.")] = None
    batch_size: Annotated[int | Unset, Within(1, limits.ROWS), Help("Rows to a step.")] = None
    epochs: Annotated[int | Unset, Within(0, limits.EPOCHS), Help("Exactly this many.")] = None
    l1: Annotated[Penalty, Help("A penalty on the weights' sizes.")] = None
    l2: Annotated[Penalty, Help("A penalty on the weights' squares.")] = None
    restarts: Annotated[int | Unset, Within(1, MOST_RESTARTS), Help("Starts to try.")] = None
    test_share: Annotated[float, Within(0, 0.99), Help("The share of rows held out (0.2).")] = 0.2
    seed: Annotated[int, Within(0, 2**63 - 1), Help("One seed gives one run (0).")] = 0
    group_lasso: Annotated[Penalty, Help("A penalty that switches whole columns off.")] = None
    average: Annotated[bool | None, Help("Keep the weights' running average.", "yes|no")] = None
    threshold: Annotated[
        float | None,
        Reader(lambda _, given: probability(given)),
        Help("The probability above which the second class wins (0.5).", "P"),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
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
        output = self.output or {0: "linear", 2: "sigmoid"}.get(len(data.classes), "softmax")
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
            l1=self.l1 or 0.0,
            l2=self.l2 or 0.0,
            group_lasso=self.group_lasso or 0.0,
        )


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
