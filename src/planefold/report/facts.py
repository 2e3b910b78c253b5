"""What was read and where the model came from, in sentences for the page and the terminal."""

from planefold.errors import plural
from planefold.learning.settings import PENALTIES
from planefold.numerals import amount
from planefold.run.run import Run
from planefold.views.context import ViewContext
from planefold.views.dense_context import DenseContext
from planefold.views.parts.rows.examples import Examples
from planefold.views.wording import counted, joined, recipe

# The most columns that are named, of those that a page holds.
MOST_NAMED = 60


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


def holding(context: ViewContext) -> list[str]:
    """Which of the data a page holds, all of which its reader can take out of it."""
    if context.held is None:
        return []
    data, held = context.data, len(context.held)
    rows = f"all {counted(held, 'row')}"
    if held < len(data):
        is_tested = context.run.held_out is not None
        first = (
            "test rows and mistakes" if is_tested else "mistakes" if context.state.answers else ""
        )
        rows = f"{held:,} of the {len(data):,} rows" + (f", {first} first" if first else "")
    examples = Examples.of(context)
    owns = {"name": data.row_names is not None, "text": examples.has_text}
    owns |= {"picture": examples.has_pictures}
    kinds = [kind for kind, is_held in owns.items() if is_held]
    names = [data.label] * bool(data.target) + list(data.features)
    is_numbered = all(name.startswith("column ") for name in names)  # The table had no header.
    noun = "" if is_numbered else f"the {plural('column', len(names))} "
    columns = [noun + joined(names, MOST_NAMED)] if names else []
    with_ = ", and ".join([f"each one's {joined(['number', *kinds])}", *columns])
    return [f"The page holds {rows}, with {with_}."]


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
