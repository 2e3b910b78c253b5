"""What neurons are called when there is no data to say what they track."""

from itertools import count, islice

from planefold.network.network import Network


def plain_names(network: Network, label: str = "") -> list[tuple[str, ...]]:
    """Each layer's names: the user's, or else h1, h2... and then what the outputs stand for."""
    *hidden, last = network.layers
    outputs = last.names or _output_names(network, label)
    taken = {*network.features, *outputs, *(name for layer in hidden for name in layer.names)}
    free = (name for number in count(1) if (name := f"h{number}") not in taken)
    return [*(layer.names or tuple(islice(free, layer.width)) for layer in hidden), outputs]


def _output_names(network: Network, label: str) -> tuple[str, ...]:
    width = network.layers[-1].width
    if network.classes and network.targets is None:
        return tuple(map(str, network.classes[-width:]))
    if width == 1 and not network.classes:
        return (label or "output",)
    return tuple(f"output {number + 1}" for number in range(width))
