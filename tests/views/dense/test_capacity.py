import numpy as np
import pytest

import planefold as pf


def test_a_ring_needs_three_neurons_and_the_scores_are_real():
    figure = pf.views.capacity(pf.train("ring", hidden=[2], epochs=1), hidden="0,2,3,6")
    *rungs, scores = figure.scene.panels
    assert len(rungs) == 4
    assert figure.scene.status.startswith("3 hidden neurons")
    alone = pf.train("ring", hidden=[2], activation="tanh", restarts=4)
    right = alone.network.predict(alone.data.X) == alone.data.labels
    expected = [100 * right[rows].mean() for rows in (~alone.held_out, alone.held_out)]
    assert scores.mark("scores").xy[:, 1, 1] == pytest.approx(expected)


def test_a_curve_starts_as_the_least_squares_line_and_comes_close():
    run = pf.train("wave", hidden=[2], epochs=1)
    *rungs, scores = pf.views.capacity(run, hidden=[0, 16]).scene.panels
    line = rungs[0].mark("fit").xy[0]
    best = np.polyfit(run.data.X[:, 0], run.data.y, 1)
    assert np.polyfit(*line.T, 1) == pytest.approx(best, abs=0.1)
    assert scores.mark("scores").xy[1, 1, 1] > 0.9


@pytest.mark.parametrize("hidden", ["1.5", "-1", "many", [], range(20), 10**6])
def test_bad_ladders_are_refused(hidden):
    with pytest.raises(pf.PlanefoldError, match="hidden"):
        pf.views.capacity(pf.train("fruit", hidden="none", epochs=1), hidden=hidden)
