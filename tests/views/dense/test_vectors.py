import numpy as np
import pytest

import planefold as pf

PETS = pf.Network([pf.Layer([[3, -3], [3, 3]], [0, 0])], classes=["cat", "dog"])


def drawn(figure, name, panel=-2):
    return figure.value(figure.scene.panels[panel].mark(name).xy)


def scores(figure):
    return drawn(figure, "bars", -1)[:, 1, 0]


def test_hand_set_vectors_stand_in_their_own_coordinates():
    figure = pf.views.vectors(PETS, x="2,1")
    assert drawn(figure, "vectors")[:, 3] == pytest.approx(np.array([[3, 3], [-3, 3]]))
    assert drawn(figure, "feet") == pytest.approx(np.array([[1.5, 1.5], [0.5, -0.5]]))
    assert scores(figure) == pytest.approx([9, -3])
    assert np.ptp(figure.scene.panels[0].frame.unit) == pytest.approx(0)


def test_one_class_is_set_against_a_threshold():
    figure = pf.views.vectors(PETS, only="cat", threshold="2", x=(1, 0))
    assert "is above" in figure.value(figure.scene.status)[0]
    higher = figure.at(threshold=3)
    assert "is not above" in higher.value(figure.scene.status)[0]
    assert drawn(higher, "threshold")[0] @ [3, 3] == pytest.approx([3, 3])


@pytest.mark.parametrize(
    ("data", "hidden"), [("fruit", "none"), ("penguins", [9]), ("ring", [3]), ("wave", [4])]
)
def test_scores_are_the_last_layers_sums(data, hidden):
    run = pf.train(data, hidden=hidden, epochs=10)
    x = run.data.X[7]
    figure = pf.views.vectors(run).at(x=x)
    assert scores(figure) == pytest.approx(run.network.trace(x[None])[-1][0][0])


def test_feet_make_right_angles_in_standardised_coordinates():
    run = pf.train("fruit", hidden="none", epochs=30)
    figure = pf.views.vectors(run, x=(150, 7))
    x, tips = drawn(figure, "X")[0], drawn(figure, "vectors")[:, 3]
    assert x == pytest.approx(([150, 7] - run.data.X.mean(axis=0)) / run.data.X.std(axis=0))
    assert np.sum((x - drawn(figure, "feet")) * tips, axis=1) == pytest.approx([0] * 3, abs=1e-9)


def test_the_largest_score_is_the_nearest_target_point():
    run = pf.train("blobs", hidden=[3], output="points", epochs=10)
    figure = pf.views.vectors(run)
    for x in run.data.X[::150]:
        nearest = np.linalg.norm(run.network(x) - run.network.targets, axis=1).argmin()
        assert scores(figure.at(x=x)).argmax() == nearest


def test_training_starts_from_the_first_checkpoint_and_leaves_a_darkening_trail():
    run, x = pf.train("blobs", hidden=[2], epochs=10), np.array([0.3, 0.4])
    figure = pf.views.vectors(run, training="true", x=x)
    first, trails = figure.at(checkpoint=0), figure.scene.panels[0].mark("trails")
    assert scores(first) == pytest.approx(run.at(0).trace(x[None])[-1][0][0])
    assert trails.xy[:3, 0] == pytest.approx(drawn(first, "vectors")[:, 3])
    assert trails.xy[-3:, 1] == pytest.approx(drawn(figure, "vectors")[:, 3])
    assert not first.value(trails.alpha).any()
    assert (np.diff(figure.value(trails.alpha)[::3]) > 0).all()
    with pytest.raises(pf.PlanefoldError, match="checkpoints"):
        pf.views.vectors(PETS, training=True)


def test_one_vector_leaves_the_other_axis_to_the_rows_and_not_to_a_dead_neuron():
    hidden = pf.Layer([[1, 0, 0], [0, 0, 1]], [5, -1, 5], "relu")
    network = pf.Network([hidden, pf.Layer([[2], [0.01], [0]], 0, "sigmoid")])
    figure = pf.views.vectors(pf.Run(network, pf.dataset("moons")))
    assert drawn(figure, "vectors")[0, 3, 1] == pytest.approx(0, abs=1e-6)
    assert drawn(figure, "rows")[:, 1].std() == pytest.approx(1, abs=0.01)


def test_a_lone_vector_with_no_rows_has_no_key_for_other_classes():
    network = pf.Network([pf.Layer([[3, -3], [3, 3]], [0, 0])], classes=["cat", "dog"])
    keys = pf.views.vectors(network, only="cat").scene.legend
    assert [key.label for key in keys] == ["X's foot", "threshold"]
