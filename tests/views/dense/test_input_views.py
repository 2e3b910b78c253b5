"""`data`, `lines` and `regions`, as data."""

import re
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.path import Path
from runs import forward, run
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import planefold as pf
from planefold.scene.theme import PAPER, area_colour, class_colour
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.maps.pulls import feature_pulls


def column(figure, mark, key="xy", panel=0):
    return figure.value(getattr(figure.scene.panels[panel].mark(mark), key))


def painted_colour(figure, points):
    """The colour of the class whose area is under each point, by the nonzero rule."""
    colours = np.zeros(len(points))
    areas = zip(column(figure, "areas")[::4], column(figure, "areas", "fill")[::4], strict=True)
    for xy, colour in areas:
        rings = [r[np.isfinite(r[:, 0])] for r in np.split(xy, np.flatnonzero(np.isnan(xy[:, 0])))]
        depth = sum(Path(ring).contains_points(points) * 1 for ring in rings if len(ring) > 2)
        colours[np.broadcast_to(depth % 2 == 1, len(points))] = class_colour(
            colour - area_colour(0)
        )
    return colours


@pytest.mark.parametrize("name", ["fruit", "penguins", "relu", "derived", "points", "band"])
def test_the_background_is_the_prediction(name):
    trained, figure = run(name), pf.views.regions(run(name))
    window = figure.scene.panels[0].frame.window
    points = np.random.default_rng(0).uniform(window[::2], window[1::2], (2000, 2))
    predicted = trained.network.decide(trained.plane.lift(points))
    keys = np.array([key.mark.fill for key in figure.scene.legend[: len(trained.classes)]])
    agree = np.mean(painted_colour(figure, points) == keys[predicted])
    assert agree == 1 if name == "relu" else agree > 0.998


def test_wrong_rows_are_ringed_and_test_rows_hollow():
    trained, figure = run("fruit"), pf.views.regions(run("fruit"))
    X, wrong = trained.data.X, trained.network.predict(trained.data.X) != trained.data.labels
    hollow = column(figure, "rows")[column(figure, "rows", "fill") == PAPER]
    assert sorted(column(figure, "wrong").tolist()) == sorted(X[wrong].tolist())
    assert sorted(hollow.tolist()) == sorted(X[trained.held_out].tolist())


@pytest.mark.parametrize("labels", [[3, 4], [1, 2], ["no", "yes"]])
def test_the_users_labels_colour_points_and_regions_alike(labels):
    X = np.random.default_rng(0).integers(0, 6, (200, 2))
    trained = pf.train((X, np.array(labels)[(X.sum(axis=1) > 5) * 1]), test_share=0)
    figure = pf.views.regions(trained)
    lead = "label =" if "yes" in labels else "class"
    assert [key.label for key in figure.scene.legend] == [f"{lead} {name}" for name in labels]
    under = painted_colour(figure, column(figure, "rows"))
    np.testing.assert_array_equal(under, column(figure, "rows", "fill"))
    # Whole-number features still give a boundary that passes between them.
    boundary = column(figure, "boundary").reshape(-1, 2)
    assert np.nanmax(np.abs(boundary.sum(axis=1) - 5.5)) < 0.5


def test_a_far_outlier_does_not_shrink_the_picture():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 10 == 1
    X = (rng.normal(size=(400, 2)) + 5 * y[:, None]) * [0.01, 1e6]
    X[0] = 1e4, 1e12
    figure = pf.views.regions(pf.train((X, y)))
    assert (figure.scene.panels[0].frame.span < 1.2 * np.ptp(X[1:], axis=0)).all()
    assert "1 far outlier" in " ".join(figure.scene.notes)


def test_a_class_that_the_plane_misses_is_named():
    network = pf.Network([pf.Layer(np.eye(3), [0, 0, -9], "softmax")], classes=["a", "b", "c"])
    assert "never predicts class c." in " ".join(pf.views.regions(network).scene.notes)


def test_fifteen_classes_have_fifteen_colours():
    figure = pf.views.data(pf.train(pf.dataset("blobs", classes=15), hidden=[2], epochs=1))
    assert len(set(column(figure, "rows", "fill"))) == len(figure.scene.legend) == 15


def test_a_sample_says_so_and_keeps_a_rare_class():
    X = np.random.default_rng(0).normal(size=(30_000, 2))
    y = np.where(np.arange(30_000) == 7, 2, X[:, 0] > 0)
    figure = pf.views.data(pf.train((X, y), hidden="none", epochs=1))
    drawn = len(column(figure, "rows"))
    assert f"{drawn:,} of 30,000 rows" in " ".join(figure.scene.notes)
    assert len(set(column(figure, "rows", "fill"))) == 3


def test_cut_points_are_where_one_feature_changes_class():
    cuts = column(pf.views.regions(run("band")), "cuts", panel=2)[:, 0, :1]
    assert len(cuts) == 2
    np.testing.assert_allclose(run("band").network(cuts), 0.5, atol=1e-6)


@pytest.mark.parametrize(("name", "layer"), [("fruit", 1), ("penguins", 1), ("penguins", 2)])
def test_lines_are_where_sums_are_zero_and_arrows_face_the_rise(name, layer):
    trained, figure = run(name), pf.views.lines(run(name), layer=layer)

    def sums(xy):
        return forward(trained.network, trained.plane.lift(xy))[layer - 1][0]

    lines = column(figure, "lines")
    for neuron, (line, arrows) in enumerate(
        zip(lines, np.split(column(figure, "facing"), len(lines)), strict=True)
    ):
        assert np.nanmax(np.abs(sums(line)[:, neuron])) < (1e-9 if layer == 1 else 0.02)
        assert (sums(arrows[:, 3])[:, neuron] > 0).all()


def test_a_line_thickens_as_its_neuron_fires():
    figure, X = pf.views.lines(run("fruit")), run("fruit").data.X[::10]
    widths = np.array([column(figure.at(x=x), "lines", "width") for x in X])
    outputs = forward(run("fruit").network, X)[0][1]
    assert np.corrcoef(widths.ravel(), outputs.ravel())[0, 1] == pytest.approx(1)


def test_softmax_classes_have_boundaries_and_no_lines():
    names = [mark.name for mark in pf.views.lines(run("fruit"), layer=2).scene.panels[0].marks]
    assert "boundary" in names and "lines" not in names


def test_the_neighbours_vote_as_scikit_learns_do():
    data = run("penguins").data
    oracle = make_pipeline(StandardScaler(), KNeighborsClassifier(5)).fit(data.X, data.labels)
    figure = pf.views.data(run("penguins"), neighbours=5)
    for x in (data.X[:160:8] + data.X[-160::8]) / 2 + 0.01:
        votes, winner = re.match(
            r"(\d).* for (\w+)", figure.at(x=x).value(figure.scene.status)[0]
        ).groups()
        assert (winner, int(votes)) == (
            oracle.predict([x])[0],
            round(5 * oracle.predict_proba([x]).max()),
        )


def test_choosing_the_plane_and_x():
    trained = run("penguins")
    data, figure = trained.data, pf.views.lines(trained, plane="Body Mass (g), 1", row=5)
    assert figure.scene.panels[0].labels == (data.features[3], data.features[0])
    np.testing.assert_array_equal(figure.controls["x"], data.X[data.row_numbers == 5][0])
    plane = DenseContext.of(trained, plane=[1, 200, 300]).plane
    rows = data.X[np.isin(data.row_numbers, [1, 200, 300])]
    np.testing.assert_allclose(plane.lift(plane.project(rows)), rows)
    assert pf.views.lines(trained, x={"body mass (g)": 9000}).controls["x"][3] == 9000


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"plane": "1,beak"}, "Unknown feature 'beak'"),
        ({"plane": "1,1"}, "two different features"),
        ({"row": 4}, "Row 4 is not among"),
        ({"x": [1, 2]}, "one value for each"),
        ({"layer": 9}, "Choose from: 1, 2, 3"),
        ({"bounds": [1, 0, 0, 1]}, "low to high"),
        ({"colour": "red"}, "Unknown option of lines"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(pf.PlanefoldError, match=words):
        pf.views.lines(run("penguins"), **options)


def test_a_frame_trains_directly_and_its_rows_are_matched_by_name():
    import pandas as pd

    data = run("fruit").data
    frame = pd.DataFrame({"kind": data.labels, "b": data.X[:, 1], "a": data.X[:, 0]})
    trained = pf.train(frame, label="kind", features=["a", "b"])
    assert trained.network.predict(frame.iloc[0]) == trained.network.predict(data.X[:1])
    np.testing.assert_array_equal(pf.views.lines(trained, x=frame.iloc[0]).controls["x"], data.X[0])
    with pytest.raises(pf.PlanefoldError, match="Unknown option of train 'lr'"):
        pf.train(frame, lr=0.1)


def test_each_area_carries_its_own_name_and_the_score_is_stated():
    trained, figure = run("fruit"), pf.views.regions(run("fruit"))
    names = column(figure, "area names", "text")
    assert trained.network.predict(column(figure, "area names")).tolist() == names.tolist()
    assert figure.scene.status == f"On 30 test rows: {trained.summary()['test_score']:.0%} right"


def test_a_value_has_one_colour_however_many_rows_are_drawn():
    legends = [view(run("bumps")).scene.legend[:3] for view in (pf.views.regions, pf.views.moves)]
    assert [(k.label, k.mark.fill) for k in legends[0]] == [
        (k.label, k.mark.fill) for k in legends[1]
    ]


@pytest.mark.parametrize("name", ["mixed", "text"])
@pytest.mark.parametrize("cut", [0, 1.5])
def test_rows_with_categories_and_gaps_lie_on_their_predictions_as_often_as_stated(name, cut):
    trained = replace(run(name), model=replace(run(name).network, cut=cut))
    figure, X = pf.views.regions(trained), DenseContext.of(trained).X
    under = painted_colour(figure, column(figure, "rows"))
    share = np.mean(under == class_colour(trained.network.decide(X)))
    assert share == pytest.approx(trained.plane.agreement) and share > 0.9


def test_arrows_go_to_the_columns_that_matter_most():
    _, names = feature_pulls(DenseContext.of(run("mixed")))
    assert set(names[:3]) == {"plan: monthly", "calls", "spend"}


def test_a_small_class_far_from_the_rest_is_kept_in_the_frame():
    y = np.arange(1000) < 15
    X = np.random.default_rng(0).normal(size=(1000, 2)) + 60 * y[:, None]
    figure = pf.views.regions(pf.train((X, y), hidden="none", epochs=2))
    assert (figure.scene.panels[0].frame.window[1::2] > X.max(axis=0)).all()
    assert "outlier" not in " ".join(figure.scene.notes)


def test_rows_that_fall_on_few_places_are_said_to():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(3, size=300), rng.integers(4, size=300), rng.random(300)])
    trained = pf.train((X, X[:, 0] + X[:, 1] + 0.5), hidden="none", epochs=2)
    notes = " ".join(pf.views.regions(trained, plane="1,2").scene.notes)
    assert "300 rows fall on about 12 places" in notes


def test_a_regression_key_holds_both_ends_of_its_colours():
    figure = pf.views.regions(run("bumps"))
    keys, rows = [key.mark.fill for key in figure.scene.legend[:-1]], column(figure, "rows", "fill")
    assert min(keys) <= rows[rows != PAPER].min() and rows.max() <= max(keys)


def test_a_class_that_is_not_drawn_has_no_key():
    network = pf.Network([pf.Layer(np.eye(3), [0, 0, -9], "softmax")], classes=["ab", "bc", "cd"])
    assert [key.label for key in pf.views.regions(network).scene.legend] == ["ab", "bc"]


def test_predicted_and_true_values_have_axes_of_their_own():
    labels = Chart(DenseContext.of(run("wave")), 2).labels
    assert labels == tuple(f"{kind} {run('wave').data.label}" for kind in ("predicted", "true"))


@pytest.mark.parametrize("name", ["fruit", "bumps"])
def test_training_ends_on_the_runs_own_scores(name):
    figure, facts = pf.views.training(run(name)), run(name).summary()
    said = re.findall(
        r"(test|training) rows: (?:R² )?([\d.]*\d)", figure.value(figure.scene.status)[1]
    )
    scale = 100 if run(name).classes else 1
    assert [split for split, _ in said] == ["test", "training"]
    expected = [facts["test_score"], facts["train_score"]]
    assert [float(text) / scale for _, text in said] == pytest.approx(expected, abs=0.005)


def test_a_lines_name_stands_where_its_neuron_fires():
    panel = pf.views.lines(run("fruit")).scene.panels[0]
    names = next(m for m in panel.marks if list(np.ravel(getattr(m, "text", ""))).count("pearness"))
    assert (np.diag(forward(run("fruit").network, names.xy)[0][0]) > 0).all()
