import numpy as np
import pytest
from runs import forward, run

import planefold as pf
from planefold.render.canvas import Canvas
from planefold.scene import Text
from planefold.scene.formula import Evaluator
from planefold.views.dense_context import DenseContext


def xy(figure, name):
    return figure.value(figure.scene.panels[0].mark(name).xy)


def in_frame(figure, name):
    """A mark's places as shares of the window."""
    window = figure.value(figure.scene.panels[0].frame.window)
    return (xy(figure, name).reshape(-1, 2) - window[::2]) / (window[1::2] - window[::2])


def filmed_stages(figure):
    return np.array([figure.scene.film.at(share)["stage"] for share in np.linspace(0, 1, 2000)])


def thin():
    """A small shift, then a squeeze onto a slanted sliver."""
    squeeze = pf.Layer([[1, 0.98], [0.98, 1]], [0, 0], "tanh")
    layers = [
        pf.Layer(np.eye(2), [0.015, 0], "tanh"),
        squeeze,
        pf.Layer([[1], [-1]], [0], "sigmoid"),
    ]
    return pf.Network(layers, classes=("a", "b"))


@pytest.mark.parametrize("name", ["mixed", "text"])
def test_rows_with_categories_and_gaps_end_at_the_last_hidden_layers_values(name):
    network, X = run(name).network, DenseContext.of(run(name)).X
    hidden = forward(network, network.encode(X))[-2][1]
    assert hidden.shape[1] == 2
    assert xy(pf.views.warp(run(name)), "rows") == pytest.approx(hidden, abs=1e-9)
    ends = xy(pf.views.moves(run(name), layer=len(network.layers) - 1), "rows")
    assert np.abs(ends[:, None] - hidden).max(axis=2).min(axis=1).max() < 1e-9


def test_a_plane_that_says_little_about_the_rows_has_no_grid():
    figure = pf.views.warp(run("digits"))
    assert not xy(figure, "grid").size and "no grid" in " ".join(figure.scene.notes)


def test_the_grid_is_the_image_of_straight_lines_and_is_smooth_where_it_bends():
    figure, network = pf.views.warp(run("points")), run("points").network
    start, end = xy(figure.at(stage=0), "grid"), xy(figure, "grid")
    assert end == pytest.approx(forward(network, start)[-2][1], abs=1e-9)
    middles = forward(network, (start[:, 1:] + start[:, :-1]) / 2)[-2][1]
    chords, out = np.diff(end @ [1, 1j]), (middles - end[:, :-1]) @ [1, 1j]
    assert np.abs((out * chords.conj()).imag / (np.abs(chords) + 1e-12)).max() < 0.003 * np.ptp(end)


def test_a_small_shift_is_quick_and_the_film_ends_on_the_last_hidden_layer():
    stages = filmed_stages(pf.views.warp(thin()))
    shift, fold = (((stages > k) & (stages < k + 1)).sum() for k in (1, 2))
    assert 0 < 3 * shift < fold
    assert (np.diff(stages) > -1e-9).all() and set(range(7)) <= set(stages.round(9))
    assert stages[-1] == 6 and filmed_stages(pf.views.warp(thin(), until=9))[-1] == 9


@pytest.mark.parametrize("shape", [True, "9:16"])
def test_a_full_frame_holds_the_rows_and_no_sliver(shape):
    figure = pf.views.warp(run("points"), full_frame=shape)
    for stage in np.arange(0, 6, 0.25):
        shares = in_frame(figure.at(stage=stage), "rows")
        assert shares.min() > 0 and shares.max() < 1
    start = in_frame(figure.at(stage=0), "grid")
    assert (start.min(axis=0) < 0).all() and (start.max(axis=0) > 1).all()
    sliver, filled = (in_frame(pf.views.warp(thin(), full_frame=f), "grid") for f in (False, shape))
    for shares, is_thin in ((sliver, True), (filled, False)):
        across = np.linalg.svd(shares - shares.mean(axis=0), full_matrices=False)[2][1]
        assert (np.ptp(shares @ across) < 0.2) == is_thin


def test_a_full_frame_has_only_the_users_words_and_gives_time_to_read_them():
    long = "空間を曲げて、二つの渦を一本の直線で分けられるようにします。" * 2
    figure = pf.views.warp(thin(), full_frame=True, captions={0: "Anfang", 2: long, 3: ""})
    canvas = Canvas(figure.scene, (640, 480))
    assert {item.area for item in canvas.items} == {(0, 640, 0, 480)}
    for stage, caption in [(0, "Anfang"), (1, "Anfang"), (1.5, long), (5, "")]:
        marks = [item.bound(Evaluator({"stage": stage})).mark for item in canvas.items]
        assert "".join(t for m in marks if isinstance(m, Text) for t in m.text) == caption
    stages = filmed_stages(figure)
    assert ((stages > 1) & (stages <= 2)).mean() * figure.scene.film.seconds > 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"captions": "a|b"}, "7 stages, but got 2. They are: The input, Layer 1: multiply"),
        ({"captions": {40: "a"}}, "from 0 to 9"),
        ({"until": 0}, "from 1 to 9"),
        ({"full_frame": "1:0"}, "a shape from"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(pf.PlanefoldError, match=message):
        pf.views.warp(thin(), **options)


def test_the_last_move_ends_on_the_straight_borders_between_the_targets():
    figure, (a, b) = pf.views.warp(run("points")).at(stage=8), run("points").network.targets
    marks = figure.scene.panels[0].marks
    (border,) = [m for m in marks if m.name == "boundary" and figure.value(m.alpha)]
    places = border.xy[np.isfinite(border.xy).all(axis=2)]
    assert len(places) >= 2 and (places - (a + b) / 2) @ (b - a) == pytest.approx(0, abs=1e-9)
    assert figure.value(figure.scene.panels[0].mark("zero").alpha) == 0


def test_target_points_appear_with_the_last_move():
    figure = pf.views.warp(run("points"))
    targets = figure.scene.panels[0].mark("targets")
    np.testing.assert_array_equal(targets.xy, run("points").network.targets)
    assert (figure.value(targets.alpha), figure.at(stage=8).value(targets.alpha)) == (0, 1)
