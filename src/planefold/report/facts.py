"""What was read and where the model came from, in sentences for the page and the terminal."""

from itertools import compress

from planefold.errors import plural
from planefold.learning.settings import PENALTIES
from planefold.numerals import amount
from planefold.run.run import Run
from planefold.views.context import ViewContext
from planefold.views.dense_context import DenseContext
from planefold.views.parts.rows.examples import pictures, texts
from planefold.views.wording import counted, joined, recipe

# The most columns that are named, of those that a page holds.
NAMED_COLUMNS = 60
RULES = {"adam": "Adam", "sgd": "SGD", "momentum": "SGD with momentum"}


def reading(run: Run) -> list[str]:
    """What was read. `Dataset.left_out` says what was not."""
    data, features = run.data, run.data.features if run.data else run.network.features
    inputs = f"{counted(len(features), 'feature')}: {joined(list(features), 12)}"
    if not data:
        return [f"The network takes {inputs}."]
    some = f"{len(data):,} of the" if len(data) < data.rows_read else "All"
    rows = f"{some} {data.rows_read:,} rows of {data.name} are"
    rows = rows if data.rows_read > 1 else f"The one row of {data.name} is"
    said = f"{rows} used, with {inputs}." if features else f"{rows} used."
    held = f", from {amount(data.y.min())} to {amount(data.y.max())}"
    if data.classes:
        sizes = zip(data.classes, data.counts, strict=True)
        held = ": " + joined([f"{name} ({count:,})" for name, count in sizes], 12)
    return [said, f"The label is {data.label}{held}."] if data.label else [said]


def holding(context: ViewContext) -> list[str]:
    """Which of the data a page holds, all of which its reader can take out of it."""
    if context.held is None:
        return []
    data, held = context.data, len(context.held)
    first = ", mistakes first" if context.state.answers else ""
    first = first if context.run.held_out is None else ", test rows and mistakes first"
    rows = f"{held:,} of the {len(data):,} rows{first}"
    rows = rows if held < len(data) else f"all {counted(held, 'row')}"
    owns = data.row_names is not None, texts(context), pictures(context)
    kinds = compress(["name", "text", "picture"], owns)
    names = [data.label] * bool(data.target) + list(data.features)
    is_numbered = all(name.startswith("column ") for name in names)  # The table had no header.
    noun = "" if is_numbered else f"the {plural('column', len(names))} "
    columns = [noun + joined(names, NAMED_COLUMNS)] if names else []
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
    rule = str(settings.get("optimizer"))
    rule = "the perceptron rule" if settings.get("activation") == "step" else RULES.get(rule, rule)
    epochs = counted(round(settings["epochs"] or 0), "epoch")
    rows = counted(int((~run.held_out).sum()), "row")
    used = [
        f"{key} {settings[key]:.2g}".replace("_", " ") for key in PENALTIES if settings.get(key)
    ]
    penalty = f", with a penalty of {joined(used)}" if used else ""
    return f"{size} It was trained by {rule} for {epochs} on {rows}{penalty}."
