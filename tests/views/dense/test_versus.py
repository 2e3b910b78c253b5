from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path
from recordings import digits, recorded
from runs import forward, run
from sklearn.metrics import confusion_matrix

import planefold as pf
from planefold.geometry.contest import contest


def column(figure, mark):
    return figure.value(figure.scene.panels[0].mark(mark).xy)


@given(st.integers(0, 999), st.integers(1, 6), st.sampled_from([2, 3]))
def test_a_contests_plane_and_areas_give_the_true_winner(seed, width, count):
    rng = np.random.default_rng(seed)
    values, weights, bias = (rng.normal(size=s) for s in [(50, width), (width, count), count])
    flat, winners = contest(values, weights, bias), np.argmax(values @ weights + bias, axis=1)
    assert np.array_equal(np.argmax(flat.xy @ flat.vectors + flat.bias, axis=1), winners)
    window = np.array([-2, 2, -2, 2]) * np.abs(flat.xy).max()
    for index in np.unique(winners):
        inside = Path(flat.area(index, window)).contains_points(flat.xy)
        assert np.array_equal(inside, winners == index)


def with_cut():
    return replace(run("relu"), model=replace(run("relu").network, cut=1.5))


@pytest.mark.parametrize(
    ("source", "group"),
    [
        (lambda: run("digits"), [1, 8, 9]),
        (digits, [3, 8]),
        (lambda: run("penguins"), [0, 1, 2]),
        (lambda: run("points"), [0, 1]),
        (with_cut, [0, 1]),
    ],
)
def test_every_row_lies_in_the_area_of_the_class_that_the_model_prefers(source, group):
    model = source()
    figure = pf.views.versus(model, classes=[model.classes[index] for index in group])
    xy, fill = column(figure, "rows"), figure.scene.panels[0].mark("rows").fill
    own = np.unique(fill, return_inverse=True)[1]
    areas = [Path(ring[np.isfinite(ring[:, 0])]) for ring in column(figure, "areas")]
    drawn = np.argmax([area.contains_points(xy) for area in areas], axis=0)
    rows = np.isin(model.data.y, group)
    winners = model.scores[rows][:, group].argmax(axis=1)
    expected = confusion_matrix(np.searchsorted(group, model.data.y[rows]), winners)
    assert np.array_equal(confusion_matrix(own, drawn), expected)
    rings = [figure.value(m.xy) for m in figure.scene.panels[0].marks if m.name == "wrong"]
    rings = set(map(tuple, np.vstack([xy[:0], *rings])))
    assert rings >= set(map(tuple, xy[own != drawn]))
    assert len(rings) == np.sum((model.decisions != model.data.y)[rows])


def test_a_row_lost_to_a_class_not_shown_is_ringed_too():
    early = replace(run("digits"), model=run("digits").at(2))
    scores, y = early.scores[early.data.y < 2], early.data.y[early.data.y < 2]
    wrong, beaten = np.sum(scores.argmax(axis=1) != y), np.sum(scores[:, :2].argmax(axis=1) != y)
    figure = pf.views.versus(early, classes=[0, 1])
    assert len(column(figure, "wrong")) == wrong > beaten
    assert f"gives {wrong - beaten} on the right side" in figure.scene.status


def test_it_opens_on_the_most_confused_pair():
    early = replace(run("digits"), model=run("digits").at(2))
    counts = confusion_matrix(early.data.y, forward(early.network, early.data.X)[-1][0].argmax(1))
    a, b = np.unravel_index(np.triu(counts + counts.T, 1).argmax(), counts.shape)
    figure = pf.views.versus(early)
    assert figure.value(figure.scene.panels[0].title) == f"class {a} against class {b}"
    assert sum(figure.value(key.when) for key in figure.scene.legend) == 3


def test_what_has_no_contest_is_refused():
    with pytest.raises(pf.PlanefoldError, match="two or three different classes, not 4"):
        pf.views.versus(run("digits"), classes="0,1,2,3")
    with pytest.raises(pf.PlanefoldError, match="ends in dense layers"):
        pf.views.versus(recorded({"a": np.eye(4)}, np.arange(4)))
