"""`full_frame` and `captions`, in every view that moves."""

import av
import numpy as np
import pytest
from runs import run

import planefold as pf
from planefold.render.canvas import Canvas
from planefold.scene import Text
from planefold.scene.formula import Evaluator
from planefold.views import VIEWS

# Each view that moves, with a run on which it does.
MOVING = {
    **dict.fromkeys(["warp", "training", "probe", "lines", "data", "graph", "vectors"], "fruit"),
    **dict.fromkeys(["backprop", "moves", "descent", "activations", "surfaces", "layers"], "fruit"),
    "pieces": "relu",
    "space": "ring",
}


def during(figure, formula, count=400):
    """A formula's values through the film."""
    film = figure.scene.film
    return np.array([Evaluator(film.at(share))(formula) for share in np.linspace(0, 1, count)])


def words(figure, share):
    values = Evaluator(figure.scene.film.at(share))
    marks = [item.bound(values).mark for item in Canvas(figure.scene, (640, 360)).items]
    return " ".join(text for m in marks if isinstance(m, Text) for text in np.ravel(m.text))


@pytest.mark.parametrize(("view", "name"), MOVING.items())
def test_a_full_frame_has_each_caption_in_turn_and_none_of_the_views_prose(view, name):
    plain = VIEWS[view](run(name)).scene
    figure = VIEWS[view](run(name), full_frame=True, captions={0: "Anfang", 1: "Ende"})
    first, middle = words(figure, 0), words(figure, 0.5 if view == "layers" else 0.99)
    assert "Anfang" in first and "Ende" not in first
    assert "Ende" in middle and "Anfang" not in middle
    assert not any(text in first for text in (plain.title, plain.caption, *plain.notes[-1:]))


def test_a_list_shares_the_time_and_slows_the_film_without_changing_its_course():
    plain, long = pf.views.probe(run("mixed")), "word " * 60
    figure = pf.views.probe(run("mixed"), captions=f"one|{long}|three")
    said, film = during(figure, figure.scene.status), figure.scene.film
    assert list(dict.fromkeys(said)) == ["one", long, "three"]
    third = plain.scene.film.seconds / 3
    assert np.mean(said == "one") * film.seconds == pytest.approx(third, abs=0.15)
    assert np.mean(said == long) * film.seconds > 14
    (x,) = plain.scene.film.keys
    rows = {row.tobytes() for row in plain.scene.film.keys[x]}
    assert {row.tobytes() for row in during(figure, x)} <= rows


def test_captions_of_training_start_at_their_epochs():
    figure = pf.views.training(run("fruit"), captions={10: "later"})
    said, epochs = (during(figure, f) for f in (figure.scene.status, figure.scene.stages.now))
    assert ((said == "later") == (epochs >= 10)).all() and set(said) == {"", "later"}


def test_a_training_film_fills_its_frame_with_the_networks_own_answers():
    trained = run("fruit")
    figure = pf.views.training(trained, full_frame=True).at(checkpoint=40)
    (panel,) = figure.scene.panels
    dots, network = (
        panel.mark("areas"),
        trained.at(int(np.argmax(trained.history.epochs == figure.value(figure.scene.stages.now)))),
    )
    xy, colours = figure.value(dots.xy), figure.value(dots.fill)
    assert (colours - colours.min() == network.decide(xy)).all()
    assert np.ptp(panel.frame.to_pixels(xy), axis=0) == pytest.approx(panel.frame.size, abs=10)
    border = figure.value(panel.mark("boundary").xy).reshape(-1, 2)
    scores = np.sort(network.scores(border[np.isfinite(border).all(axis=1)]), axis=1)
    assert np.median(scores[:, -1] - scores[:, -2]) < 1e-3


def test_a_full_frame_says_that_it_is_a_slice_or_a_sample():
    assert "slice" in words(pf.views.training(run("penguins"), full_frame=True), 1)
    many = pf.train(pf.dataset("moons", rows=2500), hidden=[2], epochs=1, restarts=1)
    assert "A sample of the rows" in words(pf.views.lines(many, full_frame=True), 0)
    assert "sample" not in words(pf.views.lines(run("fruit"), full_frame=True), 0)


def test_a_film_takes_the_shape_of_its_frame(tmp_path):
    pf.views.data(run("fruit"), full_frame="9:16").save(tmp_path / "a.mp4", fps=1, seconds=1)
    with av.open(tmp_path / "a.mp4") as file:
        assert next(file.decode(video=0)).to_ndarray(format="rgb24").shape == (1280, 720, 3)


def test_a_figure_that_does_not_move_takes_no_captions():
    with pytest.raises(pf.PlanefoldError, match="Nothing in this figure moves"):
        pf.views.regions(run("fruit"), captions="a")
