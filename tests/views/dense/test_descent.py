import numpy as np
import pytest
from sklearn.metrics import log_loss

import planefold as pf
from planefold.analysis.landscape import along_path


@pytest.fixture(scope="module")
def run():
    return pf.train("fruit", hidden=[2], epochs=60)


def loss_at(run, parameters):
    rows = ~run.held_out
    return log_loss(run.data.y[rows], run.network.with_parameters(parameters)(run.data.X[rows]))


def test_contours_over_two_weights_are_level_and_the_path_is_theirs(run):
    figure = pf.views.descent(run, weights="7,bias of pear")
    panel = figure.scene.panels[0]
    path = figure.value(panel.mark("path").xy)[0]
    assert path == pytest.approx(run.history.parameters[:, [6, 14]])
    levels = []
    for contour in panel.mark("contours").xy:
        parameters, losses = run.network.parameters, []
        for parameters[[6, 14]] in contour[np.isfinite(contour[:, 0])][::3]:
            losses.append(loss_at(run, parameters))
        assert losses == pytest.approx([np.mean(losses)] * len(losses), rel=0.02)
        levels.append(np.mean(losses))
    assert levels == sorted(levels)


def test_the_paths_plane_is_the_best_through_its_end():
    path = np.random.default_rng(0).normal(size=(30, 8)).cumsum(axis=0)
    plane, sizes = along_path(path), np.linalg.svd(path - path[-1])[1] ** 2
    assert plane.kept == pytest.approx(sizes[:2].sum() / sizes.sum())
    assert np.sum((plane.lift(plane.path) - path) ** 2) == pytest.approx(sizes[2:].sum())


def test_the_walk_ends_at_the_final_loss(run):
    figure = pf.views.descent(run).at(angles=[0, 0])
    flat, relief, _ = figure.scene.panels
    assert figure.value(flat.mark("weights").xy)[0] == pytest.approx([0, 0])
    start = figure.at(checkpoint=0)
    assert not np.ptp(start.value(flat.mark("path").xy)[0], axis=0).any()
    # Seen from the front, the cube's height runs over the losses at the ends of the legend.
    low, high = (np.log(float(figure.scene.legend[i].label.split()[-1])) for i in (0, 3))
    share = (figure.value(relief.mark("weights").xy)[0, 1] + 1) / 2
    final = loss_at(run, run.network.parameters)
    assert np.exp(low + share * (high - low)) == pytest.approx(final, rel=0.06)


def test_a_model_without_history_has_a_landscape_but_one_without_data_has_none(run):
    assert len(pf.views.descent(pf.Run(run.network, run.data)).scene.panels) == 2
    with pytest.raises(pf.PlanefoldError, match="needs data"):
        pf.views.descent(run.network)
    with pytest.raises(pf.PlanefoldError, match="two different weights"):
        pf.views.descent(run, weights="3,3")
