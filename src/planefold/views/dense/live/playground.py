"""The live view with the built-in data sets, as one page for a class."""

from planefold.data.sources import dataset
from planefold.figure import Figure
from planefold.views.dense.live.view import live

SET_ROWS = 500
DRAWN = ("ring", "xor", "moons", "stripe", "blobs", "spirals3", "band", "wave", "slope", "bumps")


def live_playground() -> Figure:
    """It opens on two spirals, with a network that can separate them."""
    from planefold.learning.train import train

    spirals = train(
        dataset("spirals", rows=SET_ROWS, turns=1.5), hidden=(8, 8), epochs=0, restarts=1
    )
    sets = [*(dataset(name, rows=SET_ROWS) for name in DRAWN), "penguins"]
    return live(spirals, sets=sets, max_layers=6).titled(
        "Planefold playground",
        "Choose data and a network, and press Play. The address of this page keeps your settings.",
    )
