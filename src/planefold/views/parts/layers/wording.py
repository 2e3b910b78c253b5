"""What the pictures of spaces say of themselves."""

from collections.abc import Sequence

from planefold.data.target import Target
from planefold.geometry.pictures import Kind
from planefold.run.space import Space
from planefold.views.parts.layers.layered import Layered
from planefold.views.wording import copies_note, counted, joined, sample_note, sentence

# With more classes than this, colours repeat, and only the names in the picture tell them.
MOST_KEYS = 20

METHODS = {
    Kind.COMPONENTS: "Principal components use no labels.",
    Kind.PROBE_PLANE: "On the probe's plane, a row is placed by a probe that never saw its label.",
    Kind.CLASS_MAP: (
        "A class map is drawn where no plane will do. Each class has a place, and a row lies "
        "among the classes that a probe, blind to its label, takes it for. It shows how the probe "
        "reads the layer, not the layer's own shape."
    ),
    Kind.NEIGHBOUR_MAP: (
        "On a class map by neighbours, a row lies among the classes of its ten nearest rows. It "
        "shows how they read the layer, not the layer's own shape."
    ),
}


def score_text(space: Space, score: float) -> str:
    return Target.of(range(space.folds.classes)).label_score(score)


def spoken(space: Space) -> str:
    return f"the {space.name}" if space.name in ("input", "output") else space.name


def title(space: Space) -> str:
    return f"At {spoken(space)}, {space.width:,} wide"


def scores_note(space: Space, picture_score: float) -> str:
    """The probe's score beside what a picture keeps of it."""
    probe = f"probe {score_text(space, space.probe_score)}"
    if not space.folds.is_cross_validated:
        return probe
    return f"{probe}, picture {score_text(space, picture_score)}"


def note(space: Space) -> str:
    if not space.dimensions:
        return "Every row lands on the same point"
    return f"{sentence(space.picture.kind.value)}: {scores_note(space, space.picture_score)}"


def verdict(space: Space) -> str:
    said = (
        f"At {spoken(space)}, a linear probe on {counted(space.width, 'dimension')} scores "
        f"{score_text(space, space.probe_score)}"
    )
    if not space.folds.is_cross_validated:
        return f"{said}, on the few rows that it was fitted to."
    if not space.probe.beats_chance:
        said += ", no better than guessing"
    return f"{said}. Ten neighbours in this picture score {score_text(space, space.picture_score)}."


def probe_note(space: Space) -> str:
    rows = "rows that it was not fitted to" if space.folds.is_cross_validated else "its own rows"
    return (
        f"The probe is a linear model on every dimension of a layer, scored on {rows}. A "
        "picture's score is that of asking each row's ten neighbours in it."
    )


def small_print(layered: Layered, spaces: Sequence[Space]) -> list[str]:
    """The method behind the pictures of these spaces, and which rows they show."""
    context, first = layered.context, layered.spaces[0]
    run, kinds = context.run, {space.picture.kind for space in spaces}
    notes = [
        probe_note(first),
        *(text for kind, text in METHODS.items() if kind in kinds),
        *pooling_notes(spaces),
    ]
    if layered.test_only:
        scores = [score_text(first, run.score_on(rows)) for rows in run.splits().values()]
        why = f": the model scores {scores[0]} on its training rows and {scores[-1]} on these"
        notes.append(f"Only the test rows are used{why if len(scores) == 2 else ''}.")
    elif run.held_out is not None and run.answers:
        notes.append("The rows include those that the model was trained on.")
    total = len(context.data)
    if layered.test_only and run.held_out is not None:
        total = int(run.held_out.sum())
    notes += sample_note(len(context.shown), total)
    notes += copies_note(len(first.folds.originals), len(first.rows))
    if not all(space.usual.all() for space in spaces):
        notes.append("A far outlier that would leave a picture is drawn at its edge.")
    if len(context.classes) > MOST_KEYS:
        notes.append("Colours repeat, and only some classes have room for their names.")
    if not context.data.label:
        notes.append("The rows have no labels, so the model's own answers stand in.")
    return notes


def pooling_notes(spaces: Sequence[Space]) -> list[str]:
    """How tokens or pixels became one row of numbers, said once for each way."""
    names: dict[str, dict[str, None]] = {}
    for space in spaces:
        if space.pooling:
            names.setdefault(space.pooling.rstrip("."), {})[space.name] = None
    return [f"Pooling in {joined(list(where), 3)}: {how}." for how, where in names.items()]
