from itertools import product

import numpy as np
import pytest

import planefold as pf


def table(figure):
    cells = figure.value(figure.scene.panels[0].mark("table").text)
    return np.char.replace(cells, "−", "-").astype(float).reshape(-1, 5)


def test_the_match_is_on_exactly_when_there_is_money():
    expected = [[m, t, w, 5 * m + 2 * t + w, m] for m, t, w in product([0, 1], repeat=3)]
    assert table(pf.views.neuron(parts="table")).tolist() == expected


def test_it_fires_only_strictly_above_the_threshold():
    figure = pf.views.neuron(parts="table")
    assert table(figure.at(threshold=3))[:, 4].tolist() == [0, 0, 0, 0, 1, 1, 1, 1]
    assert table(figure.at(threshold=2.9))[3, 4] == 1
    tenths = figure.at(**{"weight 2": 0.1, "weight 3": 0.2, "threshold": 0.3})
    assert table(tenths)[3, 4] == 0


def test_the_line_follows_the_sliders():
    gate = pf.Network([pf.Layer([[1], [1]], [-1.5], "step")])
    figure = pf.views.neuron(gate, parts="line", threshold="no").at(**{"weight 1": 2, "bias": -1})
    ends = figure.value(figure.scene.panels[0].mark("line").xy)[0]
    assert ends @ [2, 1] == pytest.approx([1, 1])
    assert np.linalg.norm(ends[0] - ends[1]) > 1


def test_the_plane_cuts_the_cube_where_the_sum_meets_the_threshold():
    # Seen from straight above, the panel's axes are the first two inputs, from −1 to 1.
    figure = pf.views.neuron(parts="line").at(angles=[0, np.pi / 2])
    seen = (figure.value(figure.scene.panels[0].mark("plane").xy)[0] + 1) / 2
    corners = {(0.7, 0), (0.5, 0), (0.3, 1), (0.1, 1)}
    assert set(map(tuple, seen.round(6).tolist())) == corners


@pytest.mark.parametrize(("layer", "neuron"), [(1, 2), (2, 1), (3, 3)])
def test_any_neuron_of_a_run_gives_the_networks_own_output(layer, neuron):
    run = pf.train("penguins", hidden=[7, 3], epochs=5)
    figure = pf.views.neuron(run, layer=str(layer), neuron=neuron, row=5, parts="activation")
    x = run.data.X[run.data.row_numbers == 5]
    sums, outputs = run.network.trace(x)[layer - 1]
    drawn = figure.value(figure.scene.panels[0].mark("X").xy)[0]
    assert drawn == pytest.approx([sums[0, neuron - 1], outputs[0, neuron - 1]])


def test_a_table_is_refused_for_inputs_that_are_not_switches():
    smooth = pf.Network([pf.Layer([[1], [1]], [0], "sigmoid")])
    with pytest.raises(pf.PlanefoldError, match="cell, wiring, line, activation"):
        pf.views.neuron(smooth, parts="table")


def test_switches_and_sliders_work_in_a_browser(visit):
    page = visit(pf.views.neuron())
    page.get_by_role("checkbox", name="money").uncheck()
    page.get_by_text("It stays quiet").wait_for()
    page.get_by_role("slider", name="weight of weather").fill("4")
    page.get_by_text("It fires: go").wait_for()
    said = page.get_by_role("status").inner_text().replace("\xa0", " ")
    assert "5 × 0 (money) + 2 × 0 (team) + 4 × 1 (weather) = 4, above" in said


def test_one_input_that_is_held_is_counted_in_the_singular():
    network = pf.Network([pf.Layer(np.arange(1, 6)[:, None], [0], "sigmoid")])
    figure = pf.views.neuron(network, parts="wiring", x=[0, 0, 0, 0, -2])
    texts = [mark.text for mark in figure.scene.panels[0].marks if hasattr(mark, "text")]
    assert "− 10 from 1 more input" in [text for text in texts if isinstance(text, str)]
