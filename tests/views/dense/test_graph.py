"""The diagram, written sums and verdicts."""

import re

import numpy as np
import pytest
from runs import forward, numbers, run, table

import planefold as pf
from planefold.render.collisions import faults
from planefold.render.lettering import FAMILY
from planefold.render.printing import bound
from planefold.scene import Text
from planefold.scene.formula import Evaluator


def column(figure, mark, key="text", panel=0):
    return figure.value(getattr(figure.scene.panels[panel].mark(mark), key))


def status(figure):
    return figure.value(figure.scene.status)


def test_the_graph_shows_every_value_and_bias():
    network, x = run("bare"), [0.4, -1.1]
    figure = pf.views.graph(network, x=x, split=True)
    for depth, (sums, outputs) in enumerate(forward(network, x), 1):
        biases = [text.removeprefix("bias ") for text in column(figure, f"biases {depth}")]
        np.testing.assert_allclose(numbers(biases), network.layers[depth - 1].bias, atol=0.005)
        for name, values in (("sums", sums), ("values", outputs)):
            shown = numbers(column(figure, f"{name} {depth}"))
            np.testing.assert_allclose(shown, values, atol=0.005)


@pytest.mark.parametrize(
    ("name", "x"),
    [
        *((name, None) for name in ("bare", "fruit", "penguins", "digits", "mixed", "text")),
        ("mixed", {"spend": None}),
    ],
)
def test_a_written_sum_names_its_terms_and_adds_up(name, x):
    figure = pf.views.graph(run(name), x=x)
    for neuron in range(len(figure.scene.widgets[0].options)):
        line = status(figure.at(neuron=neuron))[1]
        written, total = re.search(r": (.*\(bias\)) = ([−\d.]+)", line).groups()
        terms = [
            re.fullmatch(r"(.*?\S)(?<!×)\xa0\(.+\)", t) for t in re.split(" (?=[+−]\xa0)", written)
        ]
        plain = "".join(term[1] for term in terms).translate(str.maketrans("×−\xa0", "*- "))
        assert eval(plain) == pytest.approx(numbers([total])[0], abs=0.012)


def test_diagrams_and_sums_name_columns():
    trained, x = run("mixed"), {"plan": "for life", "calls": 3, "spend": None}
    figure = pf.views.graph(trained, x=x)
    assert tuple(column(figure, "names 0")) == trained.data.features
    assert column(figure, "values 0")[:3].tolist() == ["for life", "3", "gap"]
    assert "(plan: for life)" in status(figure)[1] and "(spend: missing)" in status(figure)[1]


def test_a_categorys_edges_carry_the_weights_of_its_value():
    data = run("text").data
    trained = pf.train(data, hidden=[1], epochs=3)
    names, weights = trained.network.input_names, trained.network.layers[0].weights
    for plan in data.schema[0].categories:
        shown = numbers(column(pf.views.graph(trained, x={"plan": plan}), "weights 1"))
        np.testing.assert_allclose(shown[:1], weights[names.index(f"plan={plan}")], rtol=0.01)


def test_a_neuron_has_one_name_in_graph_and_backprop():
    graph, backprop = pf.views.graph(run("fruit")), pf.views.backprop(run("fruit"))
    assert column(backprop, "names 1").tolist() == column(graph, "names 1").tolist()
    assert "appleness" in column(backprop, "names 1")


def test_a_number_lies_along_its_own_edge_and_clear_of_the_others():
    figure = pf.views.backprop(run("fruit"))
    start, end = column(figure, "edges 2", "xy").transpose(1, 0, 2)
    way = (end - start) @ [1, 1j]
    offsets = (column(figure, "weights 2", "xy")[:, None] - start) @ [1, 1j]
    distances = np.abs((offsets * np.abs(way) / way).imag)
    np.testing.assert_allclose(np.diag(distances), 0, atol=1e-9)
    assert distances[~np.eye(6, dtype=bool)].min() > 8
    np.testing.assert_allclose(column(figure, "weights 2", "angle"), np.angle(way, deg=True))


@pytest.mark.parametrize("name", ["fruit", "digits", "mixed"])
@pytest.mark.parametrize("view", ["graph", "probe", "backprop", "neuron"])
def test_no_text_in_a_diagram_is_under_eleven_pixels(view, name):
    figure = getattr(pf.views, view)(run(name))
    texts = [m for panel in figure.scene.panels for m in panel.marks if isinstance(m, Text)]
    assert min(figure.value(text.size).min() for text in texts) >= 11


def test_only_a_model_of_data_has_its_scores_read_as_chances():
    network = pf.Network([pf.Layer(np.eye(2), [0, 0])], classes=["cat", "dog"])
    joined = pf.from_model(network, (np.eye(2), ["cat", "dog"]))
    bare, model = (pf.views.lines(source, x=[1, 0]) for source in (network, joined))
    assert "X is cat (output 1.000)" in status(bare)[0]
    assert f"X is cat ({np.e / (1 + np.e):.1%}" in status(model)[0]


def test_a_bare_label_is_spoken_with_its_column():
    assert re.match(
        r"For X, the network says churn = [01] ", status(pf.views.lines(run("mixed")))[0]
    )


@pytest.mark.parametrize("output", ["sigmoid", "softmax"])
def test_the_verdict_obeys_the_threshold(output):
    weights = [[1.0]] if output == "sigmoid" else [[0.0, 1.0]]
    layer = pf.Layer(weights, np.zeros(len(weights[0])), output)
    network = pf.Network([layer], classes=["safe", "risky"], cut=np.log(0.2 / 0.8))
    said = [status(pf.views.lines(network, x=np.log(p / (1 - p))))[0] for p in (0.3, 0.1)]
    assert said[0].endswith("risky (30.0%, where 20% is enough)")
    assert said[1].endswith("safe (90.0%, where 80% is enough)")


def test_the_sum_opens_on_a_neuron_that_is_drawn_and_any_can_be_chosen():
    figure = pf.views.graph(run("digits"))
    name = figure.value(figure.scene.status)[1].partition(":")[0]
    assert name in figure.scene.panels[0].mark("names 1").text
    assert figure.at(neuron=31).value(figure.scene.status)[1].partition(":")[0] != name


def test_a_sigmoid_is_never_said_to_reach_one():
    network = pf.Network([pf.Layer([[30.0]], [0], "sigmoid"), pf.Layer([[1]], [-0.5], "step")])
    for x, said in [(1, "over 0.999"), (-1, "under 0.001"), (0, "0.500")]:
        figure = pf.views.graph(network, x=[x])
        assert figure.value(figure.scene.status)[1].endswith(f"makes that {said}")


def test_a_label_that_has_only_a_position_is_not_spoken():
    frame = table().rename(columns={"churn": "column 6"})
    trained = pf.train(frame, label="column 6", hidden="none", epochs=1)
    assert pf.views.data(trained).scene.legend[1].label == "class 1"


def test_a_neuron_that_tracks_a_yes_or_no_is_named_with_its_column():
    names = column(pf.views.graph(pf.train(table(), label="churn", hidden=[1])), "names 1")
    assert re.fullmatch("like churn = [01]", names[0])


def test_a_long_number_keeps_off_the_circles():
    hidden = [pf.Layer(np.ones((n, m)), np.zeros(m), "tanh") for n, m in [(2, 4), (4, 2)]]
    network = pf.Network([*hidden, pf.Layer([[12520], [-15322]], [7385])])
    figure = pf.views.probe(network)
    panel = bound(figure.scene.panels[-1], Evaluator())
    assert panel.mark("weights 3").text[0] == "12520"
    assert faults(panel.viewports, FAMILY) == []
