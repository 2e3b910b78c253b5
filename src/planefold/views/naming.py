"""What classes and neurons are called in pictures and sentences."""

import re
from collections.abc import Sequence
from math import inf, isnan

from planefold.analysis.names import neuron_names
from planefold.arrays import Numeric
from planefold.data.table import LABEL_NAMES
from planefold.errors import plural
from planefold.network import Label
from planefold.options import as_float
from planefold.run.run import Run
from planefold.scene import significant, take
from planefold.scene.words import shorten

Names = list[tuple[str, ...]]

ANSWERS = {"yes", "no", "true", "false"}


def class_names(run: Run) -> list[str]:
    """Each class as it is spoken: "Gentoo", but "churn = 1" where a label says nothing alone."""
    if not all(map(_is_bare, run.classes)):
        return list(map(str, run.classes))
    label = run.data.label if run.data else ""
    is_generic = label.lower() in LABEL_NAMES or re.fullmatch(r"column \d+", label)
    if is_generic and not ANSWERS & {str(name).lower() for name in run.classes}:
        label = ""
    return [f"{label} = {name}" if label else f"class {name}" for name in run.classes]


def answer_text(run: Run, answers: Numeric, room: float = inf) -> Numeric:
    """Classes' positions or values, which may be formulas, as text of at most `room` pixels."""
    names = [shorten(name, room, 12) for name in class_names(run)]
    return take(names, answers) if names else significant(answers, 4)


def axis_labels(names: Sequence[str], noun: str) -> tuple[str, str]:
    """Across and up, for a picture of values with these names. One alone leaves up blank."""
    if len(names) <= 2:
        return names[0], "".join(names[1:])
    return mixes(len(names), noun)


def mixes(count: int, noun: str) -> tuple[str, str]:
    """The axes of a projection."""
    things = f"{count:,} {plural(noun, count)}"
    return f"first mix of {things}", f"second mix of {things}"


def layer_names(run: Run) -> Names:
    """Each layer's neurons. An output that stands for a class is called as that class is."""
    network = run.network
    # "3-like" does for a digit, but "1-like" says nothing of a yes or no.
    spoken = class_names(run) if len(run.classes) == 2 and run.answers else ()
    *hidden, outputs = neuron_names(network, run.data, spoken)
    if network.classes and run.answers and network.targets is None and not network.layers[-1].names:
        outputs = tuple(class_names(run)[-len(outputs) :])
    return [*hidden, outputs]


def _is_bare(label: Label) -> bool:
    text = str(label).strip()
    return len(text) < 2 or text.lower() in ANSWERS or not isnan(as_float(text))
