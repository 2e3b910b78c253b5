"""Exact linear regions, beside regioncam.

Both cut the square from −1 to 1 by the same random network, Planefold in float64 and regioncam in
float32. Each time is the best of several.
"""

from itertools import pairwise

import numpy as np
import regioncam

import planefold as pf
from benchmarks.report import Row, best_of, show

WINDOW = ((-1, 1), (-1, 1))


def random_network(sizes: list[int]) -> pf.Network:
    """ReLU layers as PyTorch starts them, in float32 because regioncam works in it."""
    rng = np.random.default_rng(0)
    layers = []
    for number, (inputs, width) in enumerate(pairwise(sizes), 2):
        values = (rng.uniform(-1, 1, (inputs + 1, width)) / np.sqrt(inputs)).astype(np.float32)
        activation = "relu" if number < len(sizes) else "identity"
        layers.append(pf.Layer(values[:-1], values[-1], activation))
    return pf.Network(layers)


def peer_count(network: pf.Network) -> int:
    """The peer skips the output layer, which cuts nothing."""
    camera = regioncam.Regioncam(1.0)
    for layer in network.layers[:-1]:
        camera.linear(layer.weights.astype(np.float32), layer.bias.astype(np.float32))
        camera.relu()
    return camera.num_faces


def shaded_areas(network: pf.Network) -> None:
    cells = pf.regions(network, WINDOW)
    for index in range(len(network.classes)):
        for lead in (0, 0.01, 0.02, 0.04):
            cells.area_of(index, lead)


def measure() -> list[Row]:
    large, small = random_network([2, 128, 128, 128, 1]), random_network([2, 32, 32, 3])
    count, expected = len(pf.regions(large, WINDOW)), peer_count(large)
    ours = best_of(7, lambda: pf.regions(large, WINDOW))
    theirs = best_of(3, lambda: peer_count(large))
    return [
        Row(
            "exact regions, 2-128-128-128 ReLU",
            f"{ours:.3f} s, {count:,} regions",
            f"regioncam {theirs:.3f} s, {expected:,} regions",
            f"{theirs / ours:.1f}×",
            "10× regioncam, the same count",
            theirs / ours >= 10 and count == expected,
        ),
        Row(
            "exact regions of 2-32-32-3, with each class's area at four leads",
            f"{best_of(20, lambda: shaded_areas(small)) * 1000:.1f} ms",
        ),
    ]


if __name__ == "__main__":
    show(measure())
