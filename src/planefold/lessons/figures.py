"""Figures in a lesson's own words, so that none says what has not yet been taught."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import planefold as pf
from planefold.arrays import Numeric
from planefold.scene import join, number, take


def worded(
    figure: pf.Figure,
    title: str,
    caption: str | None = None,
    *,
    readout: Sequence[Numeric] | None = None,
    unfolded: bool = False,
) -> pf.Figure:
    """With no small print, so `caption` must say if the picture is partial or not to scale.

    `readout` has the lines of live text, and `unfolded` shows the sliders that fold away.
    """
    scene = figure.titled(title, caption).scene
    status = scene.status if readout is None else np.stack(list(readout))
    widgets = [replace(w, group="") for w in scene.widgets] if unfolded else scene.widgets
    return pf.Figure(replace(scene, notes=(), status=status, widgets=widgets))


def trainable(data: pf.Dataset, *, page: dict[str, Any], **training: Any) -> pf.Figure:
    """A network for the reader to train. `page` has the options of `live`."""
    run = pf.train(data, epochs=0, restarts=1, **{"test_share": 0, **training})
    return pf.views.live(run, **page)


def plain_names(network: pf.Network) -> dict[str, str]:
    """For a view's `names`: hidden neurons stay h1, h2…, and are not named for a class."""
    return {name: name for layer in network.neuron_names()[:-1] for name in layer}


def at_x(figure: pf.Figure, network: pf.Network) -> list[tuple[Numeric, Numeric]]:
    """Each layer's (sums, outputs) for the figure's X, wherever the reader puts it."""
    steps = network.trace(figure.scene.controls["x"][None])
    return [(sums[0], outputs[0]) for sums, outputs in steps]


def verdict(figure: pf.Figure, network: pf.Network) -> Numeric:
    """Such as "The network says apple", with no percentage."""
    winner = np.argmax(network.read_scores(*at_x(figure, network)[-1]))
    return take([f"The network says {name}" for name in network.classes], winner)


def activations(names: Sequence[object], values: Numeric) -> Numeric:
    """Sigmoids' outputs by name. They never reach 0 or 1, so they are not rounded to those."""
    texts = np.where(values < 0.001, "under 0.001", number(values, 3))
    return listed(names, np.where(values > 0.999, "over 0.999", texts))


def listed(names: Sequence[object], texts: Numeric) -> Numeric:
    """Such as "cat 12.00, dog −6.00"."""
    parts = [part for i, name in enumerate(names) for part in (", ", f"{name}\xa0", texts[i])]
    return join(*parts[1:])
