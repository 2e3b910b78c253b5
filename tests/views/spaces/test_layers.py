from functools import cache

import numpy as np
import pytest
from chromium import on_screen, setting, settle
from recordings import digits, recorded
from runs import run
from scipy.spatial import procrustes
from sklearn.neighbors import NearestNeighbors

import planefold as pf
from planefold.views.context import shown_rows


@cache
def figure():
    return pf.views.layers(digits(), row=100)


def column(shown, mark, key="xy", panel=0):
    return shown.value(getattr(shown.scene.panels[panel].mark(mark), key))


def test_each_stop_is_that_spaces_picture_and_rows_glide_between():
    stops = [column(figure().at(layer=depth), "rows") for depth in range(3)]
    for space, xy in zip(digits().spaces, stops, strict=True):
        assert procrustes(space.xy[shown_rows(digits())], xy)[2] < 1e-4
    np.testing.assert_allclose(column(figure().at(layer=0.5), "rows"), (stops[0] + stops[1]) / 2)
    np.testing.assert_array_equal(column(figure(), "rows"), stops[2])


def test_the_ringed_rows_are_the_models_mistakes_at_each_checkpoint():
    shown = shown_rows(digits())
    for stop, (_, recording) in enumerate(digits().model.checkpoints):
        then = figure().at(checkpoint=stop)
        wrong = recording.scores.argmax(axis=1)[shown] != digits().data.y[shown]
        ringed = column(then, "mistakes")[column(then, "mistakes", "alpha") > 0]
        np.testing.assert_array_equal(ringed, column(then, "rows")[wrong])


def test_the_followed_row_has_its_trail_and_each_layers_neighbours():
    place = np.flatnonzero(shown_rows(digits()) == 99)[0]
    for depth, space in enumerate(digits().spaces):
        shown = figure().at(layer=depth)
        found = NearestNeighbors(n_neighbors=4).fit(space.values)
        expected = space.rows[found.kneighbors(return_distance=False)[99]]
        assert column(shown, "names", "text", 2).tolist() == [
            f"row {r + 1}" for r in (99, *expected)
        ]
        np.testing.assert_allclose(
            column(figure(), "trail")[0, depth], column(shown, "rows")[place]
        )


def test_the_film_runs_through_the_layers_and_then_through_training():
    film = figure().scene.film
    assert film.at(0) == {"layer": 0, "checkpoint": 2}
    assert film.at(0.6) == pytest.approx({"layer": 2, "checkpoint": 0})
    assert figure().at(checkpoint=0).value(figure().scene.status).item().startswith("Epoch 0. ")


def test_a_model_with_no_answers_opens_on_its_narrowest_layer():
    X, y = run("digits").data.X[:300], run("digits").data.y[:300]
    shown = pf.views.layers(recorded({"in": X, "code": X[:, 18:24], "out": X + 1}, y))
    assert shown.value(shown.scene.panels[0].title) == "At code, 6 wide"
    assert not any("model" in key.label for key in shown.scene.legend)


def test_a_reader_chooses_a_row_and_a_layer(visit):
    page = visit(figure())
    element, xy = page.locator(".pf-figure"), column(figure(), "rows")
    loneliest = NearestNeighbors().fit(xy).kneighbors()[0][:, 0].argmax()
    page.mouse.click(*on_screen(element, xy[loneliest]))
    assert setting(element, "followed") == [shown_rows(digits())[loneliest]]
    page.mouse.click(*on_screen(element, column(figure(), "dots", panel=1)[0], panel=1))
    settle(page)
    assert "At pixels" in page.locator(".pf-verdict").inner_text()
    page.get_by_label("Layer", exact=False).and_(page.locator("input")).press("ArrowRight")
    page.get_by_text("At block 1").wait_for()


def test_rings_start_off_when_most_rows_are_wrong():
    rng = np.random.default_rng(0)
    layers, y = {"a": rng.normal(size=(90, 3))}, np.arange(90) % 3
    for wrong, ringed in ((10, 1), (80, 0)):
        said = np.where(np.arange(90) < wrong, (y + 1) % 3, y)
        figure = pf.views.layers(pf.from_activations(layers, y, predictions=said))
        assert figure.controls["ringed"] == ringed
