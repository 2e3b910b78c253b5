"""What was read and where the model came from, in sentences for the page and the terminal."""

from planefold.learning.settings import PENALTIES
from planefold.numerals import amount
from planefold.run.run import Run
from planefold.views.dense_context import DenseContext
from planefold.views.wording import counted, joined, recipe


def reading(run: Run) -> list[str]:
    """What was read. `Dataset.left_out` says what was not."""
    data, features = run.data, run.data.features if run.data else run.network.features
    inputs = f"{counted(len(features), 'feature')}: {joined(list(features), 12)}"
    if not data:
        return [f"The network takes {inputs}."]
    used = (
        f"{len(data):,} of the {data.rows_read:,}"
        if len(data) < data.rows_read
        else f"All {len(data):,}"
    )
    with_inputs = f", with {inputs}" if features else ""
    said = [f"{used} rows of {data.name} are used{with_inputs}."]
    if data.rows_read == 1:
        said = [f"The one row of {data.name} is used{with_inputs}."]
    if data.label and data.classes:
        sizes = [
            f"{name} ({count:,})" for name, count in zip(data.classes, data.counts, strict=True)
        ]
        said.append(f"The label is {data.label}: {joined(sizes, 12)}.")
    elif data.label:
        said.append(
            f"The label is {data.label}, from {amount(data.y.min())} to {amount(data.y.max())}."
        )
    return said


def origin(run: Run) -> str:
    """Where the network came from."""
    settings = run.settings
    source = f" Source: {settings['source']}." if "source" in settings else ""
    if not run.is_dense:
        layers = joined([space.name for space in run.spaces], 16)
        rows = counted(len(run.space_rows), "row")
        return f"The model was recorded on {rows}, at: {layers}.{source}"
    network = run.network
    size = (
        f"{recipe(DenseContext.of(run))} It has {network.parameters.size:,} weights and biases. "
        f"Each neuron is one hyperplane, so it has {counted(network.hyperplanes, 'hyperplane')}."
    )
    if run.held_out is None or "epochs" not in settings:
        return size + source
    rule = (
        "the perceptron rule" if settings.get("activation") == "step" else settings.get("optimizer")
    )
    rule = {"adam": "Adam", "sgd": "SGD", "momentum": "SGD with momentum"}.get(str(rule), rule)
    epochs = counted(round(settings.get("epochs") or 0), "epoch")
    rows = counted(int((~run.held_out).sum()), "row")
    used = [
        f"{name.replace('_', ' ')} {settings[name]:.2g}" for name in PENALTIES if settings.get(name)
    ]
    penalty = f", with a penalty of {joined(used)}" if used else ""
    return f"{size} It was trained by {rule} for {epochs} on {rows}{penalty}."
