"""Sentences that several views share."""

import numpy as np

from planefold.arrays import Array
from planefold.data.target import Values
from planefold.errors import listed, plural
from planefold.geometry.projection import variance_kept
from planefold.geometry.slices import TRUE_ENOUGH, Plane
from planefold.network import Network
from planefold.numerals import percent
from planefold.run.run import Run
from planefold.scene.part import Part, notes_of
from planefold.views.context import RARE
from planefold.views.dense_context import DenseContext

# Rows within one of this many cells a side look like one point.
CELLS = 150
BY_PREDICTION = "The rows have no labels, so they are coloured by prediction."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(noun, count)}"


def at_most(most: int, count: int) -> int:
    """How many of `count` things to name. Naming a last one is as short as "1 more"."""
    return count if count <= most + 1 else most


def joined(words: list[str], most: int = 6, conjunction: str = "and") -> str:
    """As in "a, b and c"."""
    if not 1 < len(words) <= most:
        return listed(words, most)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def units_note(shown: int, count: int) -> str:
    """A panel's note, if it shows only some of a layer's neurons."""
    return f"The {shown} of {count:,} that matter most" if shown < count else ""


def shape(network: Network) -> str:
    return "-".join(map(str, network.sizes))


def layer_name(network: Network, depth: int) -> str:
    if depth == 0:
        return "the input"
    return "the output layer" if depth == len(network.layers) else f"layer {depth}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def recipe(context: DenseContext) -> str:
    """The network's shape, activations, output function and loss."""
    network = context.network
    *hidden, last = (layer.function.label for layer in network.layers)
    if last == "identity":
        last = "logit" if network.classes and network.targets is None else "linear"
    parts = [f"{joined(list(dict.fromkeys(hidden)))} hidden neurons"] if hidden else []
    read = "" if network.targets is None else " read by the nearest target point"
    parts.append(f"{last} output{read}")
    if loss := context.run.settings.get("loss"):
        parts.append(f"{loss.replace('_', '-')} loss")
    return f"The network is {shape(network)}: {', '.join(parts)}."


def result(run: Run, score: float) -> str:
    """Such as "93% right" or "R² 0.87"."""
    written = run.target.label_score(score)
    return f"{written} right" if run.classes else written


def score_words(run: Run, split: str, share: float) -> str:
    """Such as "On 30 test rows: 93% right", for one of `Run.splits`."""
    noun = {"test_score": "test row", "train_score": "training row", "score": "row"}[split]
    return f"On {counted(int(run.splits()[split].sum()), noun)}: {result(run, share)}"


def fair_score(run: Run) -> str:
    """The score on the test rows if there are any, and otherwise on the others."""
    if not (on := run.evaluation):
        return ""
    said = score_words(run, on.split, on.score)
    # Where one class is rare, always naming the other is nearly as often right.
    if on.auc is not None and on.data.counts.max() > RARE * on.data.counts.min():
        guess = np.mean(on.y == on.guess)
        said += f" (guessing gets {percent(float(guess))}), AUC {on.auc:.2f}"
    return said


def projection_note(plane: Plane, values: Array, *, brief: bool = False) -> str:
    """What the axes of a layer's projection are, and the share of its variance that they keep."""
    if len(values) > 1 and not np.ptp(values, axis=0).any():
        return "Every row lands on the same point"
    lead = "Weighted sums:" if brief else "A projection by weighted sums, with"
    kept = f"{lead} {percent(variance_kept(plane, values))} of the variation"
    return "" if plane.kind == "whole" else kept


def sample_note(shown: int, rows: int) -> list[str]:
    return [f"The points are a sample: {shown:,} of {rows:,} rows."] if shown < rows else []


def outliers_note(far: int) -> list[str]:
    return [f"The frame is not stretched to fit {counted(far, 'far outlier')}."] if far else []


def rows_note(context: DenseContext) -> list[str]:
    """Whether the rows drawn are all of the data."""
    if not (data := context.run.data):
        stated = context.run.bounds is not None or context.choices.bounds is not None
        bounds = "stated bounds" if stated else "default bounds"
        return [f"There is no data, so it is drawn between {bounds}."]
    distinct = len({row.tobytes() for row in context.X})
    copies = f"Equal rows lie on one another: there are {distinct:,} different ones."
    return [
        *sample_note(len(context.shown), len(data)),
        *outliers_note(int((~context.near).sum())),
        *([copies] if 2 * distinct < len(context.X) else []),
        *([] if data.label else [BY_PREDICTION]),
    ]


def agreement(context: DenseContext, share: float) -> str:
    if context.network.classes:
        return f"agrees with the network on {percent(share)} of rows"
    return f"matches the network with an R² of {Values().write_score(max(share, 0))}"


def crowding_note(context: DenseContext) -> list[str]:
    """Says so if different rows fall on few places of the input's plane."""
    if context.plane.kind == "whole" or not len(context.X):
        return []
    low, high = context.window.reshape(2, 2).T
    shares = (context.plane.project(context.typical) - low) / (high - low)
    places = len(np.unique(np.floor(shares * CELLS), axis=0))
    if 4 * places > len({row.tobytes() for row in context.typical}):
        return []
    fall = f"{len(shares):,} rows fall on about {counted(places, 'place')}"
    return [f"On this plane the {fall}, so most lie hidden under others."]


def plane_note(context: DenseContext) -> list[str]:
    """What the input's plane is, when it is not the whole space, and how far to trust it."""
    plane, count = context.plane, counted(len(context.network.features), "feature")
    if plane.kind == "whole":
        return []
    if not context.run.data:
        return [f"This is a slice through {count}, with the rest at their bounds' middle."]
    coded = context.domain.categorical.any()
    which = {
        "features": "along two features, with the rest at their means"
        + (" or commonest categories" if coded else ""),
        "rows": "through three chosen rows",
        "gradients": "along the directions to which the network responds most",
        "tuned": "tilted to agree with the network as far as it can",
        "components": "along the data's principal components",
    }[plane.kind]
    text = f"The plane is a slice through {count}, {which}. "
    if coded and not plane.axes:
        text += "Each category has an axis of its own, so the background blends them. "
    text += "Rows are projected onto it"
    text += "." if plane.axes else ", and arrows show which way the main features move them."
    text += f" The slice {agreement(context, plane.agreement)}"
    if plane.is_true:
        return [f"{text}."]
    if plane.agreement >= TRUE_ENOUGH:
        text += ", but misses too many of those that it puts in a small class"
    if plane is context.run.plane:
        return [f"{text}: no plane is true to this network, so no background is drawn."]
    return [f"{text}, so the background says little about the points on it."]


def unreal_note(context: DenseContext) -> list[str]:
    """Says so if the user's X is no row that the data could hold."""
    if not context.choices.x or not context.run.data:
        return []
    domain, x, names = context.domain, context.start, np.array(context.network.features)
    faults = {
        "outside the data's range": ((x < domain.low) | (x > domain.high)) & ~domain.categorical,
        "not whole, as it is in every row": domain.whole & (x % 1 > 0),
    }
    found = {fault: joined(names[odd].tolist()) for fault, odd in faults.items() if odd.any()}
    return [f"X starts with {columns} {fault}." for fault, columns in found.items()]


def small_print(context: DenseContext, *more: Part) -> list[str]:
    """The notes that end a figure: `more`, and then those on X, the rows and the network."""
    return notes_of([more, unreal_note(context), rows_note(context), recipe(context)])
