"""`warp` where a layer is three wide."""

from functools import cache

import numpy as np
import pytest
from runs import forward, numbers, run

import planefold as pf
from planefold.scene import Nearest, Text, Turn
from planefold.views.dense_context import DenseContext
from planefold.views.held_rows import linked


@cache
def ring():
    return pf.train(pf.dataset("ring", rows=300), hidden=[3], l2=0.01, restarts=1)


def column(figure, name, key="xy"):
    return figure.value(getattr(figure.scene.panels[0].mark(name), key))


def rows(figure):
    """Where the rows are drawn, in the order of the context and not of depth."""
    (hover,) = [g for g in figure.scene.panels[0].gestures if isinstance(g, Nearest)]
    return figure.value(hover.xy)


def camera(values, xy):
    """The affine map from values to where they are drawn, which must be exact."""
    padded = np.insert(values, values.shape[1], 1, axis=1)
    matrix = np.linalg.lstsq(padded, xy)[0]
    np.testing.assert_allclose(padded @ matrix, xy, atol=1e-7)
    return lambda points: points @ matrix[:-1] + matrix[-1]


def area(tiles):
    x, y = tiles[..., 0], tiles[..., 1]
    return np.abs(np.sum(x * np.roll(y, 1, axis=1) - y * np.roll(x, 1, axis=1), axis=1)).sum() / 2


@pytest.mark.parametrize("full_frame", [False, True])
def test_the_rows_grid_and_sheet_are_the_networks_values_seen_from_one_side(full_frame):
    network, X = ring().network, DenseContext.of(ring()).X
    figure = pf.views.warp(ring(), full_frame=full_frame)
    start = figure.at(stage=0)
    to_input = camera(rows(start), X)
    sums, outputs = forward(network, X)[0]
    for stage, values in enumerate([sums - network.layers[0].bias, sums], 1):
        camera(values, rows(figure.at(stage=stage)))
    turned = figure.at(stage=3, angles=[1, 0.4])
    seen = camera(outputs, rows(turned))
    for name in ("grid", "sheet"):
        carried = forward(network, to_input(column(start, name)))[0][1]
        np.testing.assert_allclose(column(turned, name), seen(carried), atol=1e-7)
    window = DenseContext.of(ring()).window
    assert area(to_input(column(start, "sheet"))) == pytest.approx(np.diff(window)[::2].prod())


def test_each_edge_is_numbered_and_named_for_the_neuron_that_runs_along_it():
    figure, context = pf.views.warp(ring()), DenseContext.of(ring())
    seen = camera(forward(ring().network, context.X)[0][1], rows(figure))
    names, low, high = [m for m in figure.scene.panels[0].marks if isinstance(m, Text)][:3]
    steps = figure.value(high.xy) - figure.value(low.xy)
    rises = numbers(figure.value(high.text)) - numbers(figure.value(low.text))
    for name, step, rise in zip(figure.value(names.text), steps, rises, strict=True):
        way = seen(rise * np.eye(3)[context.names[1].index(name)]) - seen(np.zeros(3))
        np.testing.assert_allclose(step, 0.78 * way, atol=0.02)


def test_the_film_ends_on_a_level_cut_with_each_answer_on_its_own_side():
    figure, X = pf.views.warp(ring(), full_frame=True), DenseContext.of(ring()).X
    film = figure.scene.film
    end = figure.at(**film.at(1))
    cut, heights = column(end, "cuts")[..., 1], rows(end)[:, 1]
    is_core = ring().network.predict(X) == "core"
    assert heights[is_core].min() > cut.min() and heights[~is_core].max() < cut.max()
    assert np.ptp(cut) < 0.06 * np.ptp(heights) and column(end, "cuts", "alpha").all()
    assert film.at(1)["angles"][0] == pytest.approx(2 * np.pi) and not film.at(0.2)["angles"].any()
    assert not column(figure.at(stage=2), "cuts", "alpha").any()


def test_the_cut_follows_a_pages_threshold():
    figure = pf.views.warp(linked(DenseContext.of(ring()))).at(threshold=0.9, angles=[0, -0.1])
    cut, heights = column(figure, "cuts")[..., 1].mean(), rows(figure)[:, 1]
    chances = forward(ring().network, linked(DenseContext.of(ring())).X)[-1][1][:, 0]
    assert ((heights < cut) == (chances > 0.9)).all()
    assert ((chances > 0.5) != (chances > 0.9)).any()


def test_three_classes_are_cut_by_walls_and_a_number_by_none():
    assert len(column(pf.views.warp(run("penguins")), "cuts")) == 3
    fitted = pf.train(pf.dataset("bumps", rows=100), hidden=[3], epochs=5, restarts=1)
    assert "cuts" not in {mark.name for mark in pf.views.warp(fitted).scene.panels[0].marks}


@pytest.mark.parametrize("shape", [False, True, "9:16"])
def test_it_stays_in_its_frame_and_fills_it(shape):
    figure = pf.views.warp(ring(), full_frame=shape)
    for share in np.linspace(0, 1, 30):
        shown = figure.at(**figure.scene.film.at(share))
        window = shown.value(figure.scene.panels[0].frame.window)
        xy = np.vstack([rows(shown), column(shown, "sheet").reshape(-1, 2)])
        shares = (xy - window[::2]) / np.diff(window)[::2]
        assert shares.min() >= 0 and shares.max() <= 1
        assert np.ptp(shares, axis=0).max() > (0.6 if shape else 0.45)


def test_nearer_rows_are_larger_and_lie_on_top():
    sizes = column(pf.views.warp(ring()), "rows", "size")
    assert (np.diff(sizes) > -1e-3).all() and sizes[-1] > 1.3 * sizes[0]


def test_only_a_film_that_reaches_three_dimensions_is_solid():
    def turns(figure):
        return any(isinstance(g, Turn) for g in figure.scene.panels[0].gestures)

    assert not turns(pf.views.warp(run("fruit"))) and turns(pf.views.warp(run("fruit"), until=6))
    assert turns(pf.views.warp(run("derived")))


def test_a_drag_and_the_arrow_keys_turn_it_in_a_page(visit):
    page = visit(pf.views.warp(ring()))
    canvas = page.locator("figure canvas.pf-turns")
    before, box = canvas.screenshot(), canvas.bounding_box()
    page.mouse.move(box["x"] + 20, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 130, box["y"] + 100, steps=3)
    page.mouse.up()
    dragged = canvas.screenshot()
    canvas.press("ArrowDown")
    assert before != dragged != canvas.screenshot()
