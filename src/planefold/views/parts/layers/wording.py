"""What the pictures of spaces say of themselves."""

from collections.abc import Sequence

from planefold.geometry.folds import Folds
from planefold.geometry.pictures import Kind
from planefold.geometry.probes import Probe
from planefold.numerals import percent
from planefold.run.space import Space
from planefold.views.parts.layers.layered import Layered
from planefold.views.wording import BY_PREDICTION, counted, joined, sample_note, sentence

# With more classes than this, colours repeat, and only the names in the picture tell them.
MOST_KEYS = 20
# Copies are worth a note when they are this share of the rows.
HIDDEN = 0.1

METHODS = {
    Kind.COMPONENTS: "Principal components are the layer seen from its widest side.",
    Kind.NEIGHBOUR_MAP: (
        "A neighbour map keeps rows beside their nearest rows. The gaps between far groups, and "
        "the sizes of groups, mean little."
    ),
}


def spoken(space: Space) -> str:
    return f"the {space.name}" if space.name in ("input", "output") else space.name


def title(space: Space) -> str:
    return f"At {spoken(space)}, {space.width:,} wide"


def note(space: Space) -> str:
    """What kind of picture a space has, and how true it is."""
    if space.cloud.is_one_point:
        return "Every row lands on the same point"
    kind = sentence(space.picture.kind.value)
    if space.picture.kind is Kind.WHOLE:
        return kind
    return f"{kind}: keeps {percent(space.neighbours_kept)} of each row's ten nearest"


def verdict(space: Space) -> str:
    """What the probe reads in a space, and how sure that is."""
    folds, probe = space.folds, space.probe
    said = f"At {spoken(space)}, a linear probe"
    score = folds.target.label_score(probe.score)
    if not folds.is_cross_validated:
        return f"{said} scores {score}, on the few rows that it was fitted to."
    if not folds.are_enough:
        return too_few(folds)
    said = f"{said} scores {score} ({interval(probe)})"
    return f"{said}." if probe.beats_chance else f"{said}, no better than guessing."


def interval(probe: Probe) -> str:
    """A probe's 95% interval, as in "88% to 92%"."""
    return " to ".join(probe.folds.target.write_interval(probe.interval))


def too_few(folds: Folds) -> str:
    rows = "rows" if folds.held_out is None else "test rows"
    return f"There are too few {rows} to score the layers fairly."


def probe_note(folds: Folds) -> str:
    said = "The probe is a linear model on every dimension of a layer"
    if not folds.is_cross_validated:
        return f"{said}, scored on its own rows."
    said = f"{said}. Each row is scored by a fit that lacked it"
    if not folds.are_enough:
        return f"{said}. {too_few(folds)}"
    tested = f", and only the {counted(int(folds.scored.sum()), 'test row')} count"
    return f"{said}{'' if folds.held_out is None else tested}."


def methods(spaces: Sequence[Space]) -> list[str]:
    """How to read the kinds of picture that these spaces have."""
    kinds = {space.picture.kind for space in spaces}
    return [text for kind, text in METHODS.items() if kind in kinds]


def small_print(layered: Layered, spaces: Sequence[Space]) -> list[str]:
    """The method behind the pictures of these spaces, and which rows they show."""
    context, run = layered.context, layered.context.run
    total, trained = len(context.data), ""
    if layered.test_only and run.held_out is not None:
        scores = [run.target.label_score(run.score_on(rows)) for rows in run.splits().values()]
        trained, total = "Only the test rows are drawn", int(run.held_out.sum())
        if len(scores) == 2:
            trained += (
                f": the model scores {scores[0]} on its training rows and {scores[1]} on these"
            )
    elif run.held_out is not None and run.answers and not run.held_out.all():
        trained = "The rows drawn include those that the model was trained on"
    notes = [*methods(spaces), *pooling_notes(spaces), *([f"{trained}."] if trained else [])]
    notes += sample_note(int(layered.sampled.sum()), total)
    if any(space.cloud.has_copy.mean() > HIDDEN for space in spaces):
        notes.append("Rows that a layer holds alike lie on one spot, and hide one another.")
    if not all(space.usual.all() for space in spaces):
        notes.append("A far outlier that would leave a picture is drawn at its edge.")
    if len(context.classes) > MOST_KEYS:
        notes.append("Colours repeat, and only some classes have room for their names.")
    return notes + [BY_PREDICTION] * bool(run.target and not context.data.target)


def pooling_notes(spaces: Sequence[Space]) -> list[str]:
    """How tokens or pixels became one row of numbers, said once for each way."""
    names: dict[str, dict[str, None]] = {}
    for space in spaces:
        if space.pooling:
            names.setdefault(space.pooling.rstrip("."), {})[space.name] = None
    return [f"Pooling in {joined(list(where), 3)}: {how}." for how, where in names.items()]
