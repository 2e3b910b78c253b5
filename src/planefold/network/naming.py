"""What neurons are called when there is no data to say what they track."""

from collections.abc import Sequence
from itertools import count, islice

from planefold.cells.categories import Label
from planefold.network.layer import Layer


def neuron_names(
    layers: Sequence[Layer], features: Sequence[str], classes: Sequence[Label], label: str
) -> list[tuple[str, ...]]:
    """Each layer's names: its own, or else h1, h2... and then the classes or the label."""
    *hidden, last = layers
    if classes:
        outputs = tuple(map(str, classes[-last.width :]))
    elif label and last.width == 1:
        outputs = (label,)
    else:
        outputs = tuple(f"output {number + 1}" for number in range(last.width))
    outputs = last.names or outputs
    taken = {*features, *outputs, *(name for layer in hidden for name in layer.names)}
    free = (name for number in count(1) if (name := f"h{number}") not in taken)
    return [*(layer.names or tuple(islice(free, layer.width)) for layer in hidden), outputs]
