"""What a model's outputs are taken to mean."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, hamming_loss
from sklearn.preprocessing import LabelEncoder
from torch import nn

import planefold as pf
from planefold.analysis.health import health_of
from planefold.importers.answers import read_outputs
from planefold.importers.outputs import Asked, Outputs
from planefold.numerals import percent

RANDOM = np.random.default_rng(0)
Y = np.arange(150) % 3
X = RANDOM.normal(size=(150, 4)) * [1, 1, 0.2, 0.2] + 6 * np.eye(4)[Y] * [1, 1, 0, 0]
CODES = PCA(2).fit(X)
ENCODER = {"0.weight": CODES.components_, "0.bias": -CODES.components_ @ CODES.mean_}
AUTOENCODER = ENCODER | {"1.weight": CODES.components_.T, "1.bias": CODES.mean_}
LOGISTIC = LogisticRegression().fit(X, Y)


def weights(model):
    return {"weight": np.atleast_2d(model.coef_), "bias": np.atleast_1d(model.intercept_)}


@pytest.mark.parametrize("model", [AUTOENCODER, ENCODER])
@pytest.mark.parametrize("y", [Y, np.array(list("abc"))[Y], np.arange(150) % 5, X[:, 3] + 0.5])
def test_outputs_that_answer_no_label_have_no_score(model, y, tmp_path):
    pf.from_model(model, (X, y), activation="identity").save(tmp_path / "run.npz")
    for run in (pf.load(tmp_path / "run.npz"), pf.from_model(tmp_path / "run.npz", (X, y))):
        assert (run.answers, run.network.classes) == (False, ())
        assert np.array_equal(run.data.labels, y)
        assert "score" not in run.summary()


@pytest.mark.parametrize("y", [np.arange(150) % 25 == 0, np.arange(150) % 4])
def test_an_autoencoder_with_few_labels_or_one_for_each_output(y):
    run = pf.from_model(AUTOENCODER, (X, y.astype(int)), activation="identity")
    assert not run.answers
    assert "autoencoder" in run.notes[-1]


def test_an_encoder_with_an_output_for_each_class():
    y = np.arange(150) % 2
    assert "task='embedding'" in pf.from_model(ENCODER, (X, y)).notes[-1]
    assert not pf.from_model(ENCODER, (X, y), task="embedding").answers


def test_inputs_as_their_own_targets():
    raw, errors = 3 * X + 1, ((CODES.inverse_transform(CODES.transform(X)) - X) ** 2).mean(axis=1)
    frame = pd.DataFrame(X, columns=list("wxyz"))
    for data, options in [((frame, frame), {}), ((raw, raw.copy()), {"preprocess": (1, 3)})]:
        run = pf.from_model(AUTOENCODER, data, activation="identity", **options)
        assert (run.answers, run.data.label) == (False, "reconstruction error")
        assert np.allclose(run.data.y, errors)
    assert not pf.from_model(AUTOENCODER, X, activation="identity").answers


def test_a_real_autoencoder(shared):
    x, y = RANDOM.normal(size=(200, 29)), np.arange(200) % 25 == 0
    run = pf.from_model(shared / "models" / "fraud_ae.h5", (x, y.astype(int)))
    assert (run.network.sizes, run.answers, run.classes) == ([29, 14, 7, 7, 29], False, (0, 1))


def test_logits_are_scored_on_data_that_lacks_classes():
    run = pf.from_model(weights(LOGISTIC), (X[Y > 0], Y[Y > 0]))
    assert (run.classes, run.summary()["score"]) == ((0, 1, 2), LOGISTIC.score(X[Y > 0], Y[Y > 0]))


@pytest.mark.parametrize("pair", [(0, 1), (1, 2), (-1, 1)])
def test_a_linear_output_that_was_fitted_to_its_labels(pair):
    y = np.array(pair)[(Y == 0).astype(int)]
    model = LinearRegression().fit(X, y)
    expected = np.array(pair)[(model.predict(X) > np.mean(pair)).astype(int)]
    for run in (pf.from_model(weights(model), (X, y)), pf.from_model(model, (X, y), classes=pair)):
        assert np.array_equal(run.network.predict(X), expected)
        assert not run.network.gives_probabilities
    moved = pf.from_model(weights(model), (X, y), threshold=pair[0] + 0.1).network
    assert np.array_equal(moved.predict(X) == pair[1], model.predict(X) > pair[0] + 0.1)


@pytest.mark.parametrize("y", [Y == 0, X[:, 2] + RANDOM.normal(0, 0.5, 150) > 0.6])
def test_a_logit_is_cut_at_zero(y):
    model = LogisticRegression().fit(X, y)
    network = pf.from_model(weights(model), (X, y)).network
    assert network.gives_probabilities
    assert np.array_equal(network.predict(X), model.predict(X))


@pytest.mark.parametrize("names", [["Cat", "dog", "Eel"], ["size 2", "size 10", "size 3"]])
def test_numbered_outputs_follow_the_order_of_label_encoder(names):
    labels = np.array(names)[Y]
    model = LogisticRegression().fit(X, codes := LabelEncoder().fit_transform(labels))
    for source in (model, weights(model)):
        assert pf.from_model(source, (X, labels)).summary()["score"] == model.score(X, codes)


@pytest.mark.parametrize(
    "names", [["AABB", "AaBb", "aabb"], ["EU", "NA", "APAC"], ["Yes", "yes", "?"]]
)
def test_a_models_classes_always_win(names, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd")).assign(label=np.array(names)[Y])
    model = LogisticRegression().fit(frame[list("abcd")], frame.label)
    frame.to_csv(tmp_path / "t.csv", index=False)
    for source in (frame, tmp_path / "t.csv"):
        run = pf.from_model(model, source)
        assert run.data.labels.tolist() == frame.label.tolist()
        assert run.summary()["score"] == model.score(frame[list("abcd")], frame.label)


@pytest.mark.parametrize("model", [LOGISTIC, weights(LOGISTIC)])
def test_classes_may_name_numbered_labels(model, tmp_path):
    pd.DataFrame(X, columns=list("abcd")).assign(label=Y).to_csv(tmp_path / "t.csv", index=False)
    for source in ((X, Y), tmp_path / "t.csv"):
        run = pf.from_model(model, source, classes="owl,cat,yak")
        assert run.data.labels.tolist() == np.array(["owl", "cat", "yak"])[Y].tolist()
        assert run.summary()["score"] == LOGISTIC.score(X, Y)


@pytest.mark.parametrize("model", [LOGISTIC, weights(LOGISTIC)])
@pytest.mark.parametrize("labels", [[0, 1, 2, -1], ["b", "c", "d", "a"]])
def test_a_few_unknown_labels_are_left_out(model, labels):
    run = pf.from_model(model, (X, np.array(labels)[np.where(np.arange(150) < 2, 3, Y)]))
    assert run.summary()["score"] == LOGISTIC.score(X[2:], Y[2:])
    assert f"rows 1, 2: the model does not know the label {labels[3]}" in run.data.left_out[0]


def test_a_rare_class_that_is_ranked_well_is_not_called_chance():
    x = np.random.default_rng(1).normal(size=(3000, 2))
    y = np.random.default_rng(2).random(3000) < 0.02 * np.exp(x[:, 0])
    assert pf.from_model(LogisticRegression().fit(x, y), (x, y)).notes == ()


def test_even_classes_that_are_ranked_well_but_cut_badly_are_noted():
    run = pf.from_model(
        {"weight": np.eye(4)[:1], "bias": np.array([99.0])}, (X[Y < 2], 1 - Y[Y < 2])
    )
    assert run.summary()["score"] == 0.5
    assert "ranks the rows better than luck would.\nTry another threshold=" in run.notes[0]


@pytest.mark.parametrize("layers", [None, "*"])
@pytest.mark.parametrize("after", [nn.Identity(), nn.Sigmoid()])
def test_several_labels_a_row_are_scored_one_by_one(after, layers):
    truths = (X[:, :3] + RANDOM.normal(0, 0.3, (150, 3)) > 0).astype(int)
    model = LinearRegression().fit(X, X[:, :3])
    run = pf.from_model(linear(model, after), (X, truths), layers=layers)
    wrong = (said := X[:, :3] > 0) != truths
    assert (run.data.label, run.data.y.tolist()) == ("labels wrong", wrong.sum(axis=1).tolist())
    assert f"gets {percent(1 - hamming_loss(truths, said))} of the labels" in run.notes[0]
    assert f"all of them in {percent(accuracy_score(truths, said))} of the rows" in run.notes[0]


def test_names_that_are_numbers_too():
    run = pf.from_model(LOGISTIC, (X, Y), classes="1,2,3")
    assert np.array_equal(run.data.labels, Y + 1)
    assert run.summary()["score"] == LOGISTIC.score(X, Y)


def test_a_stray_number_does_not_displace_a_rare_class():
    y = np.concatenate([[9, 9, 2], Y[3:] % 2])
    assert pf.from_model(weights(LOGISTIC), (X, y), task="classification").classes == (0, 1, 2)


def linear(model, *after):
    """A module that computes a scikit-learn model's linear function, in two layers."""
    coefficients, bias = weights(model).values()
    first, last = nn.Linear(4, 4, bias=False), nn.Linear(4, len(bias))
    first.weight.data = torch.eye(4)
    last.weight.data, last.bias.data = (
        torch.tensor(coefficients).float(),
        torch.tensor(bias).float(),
    )
    return nn.Sequential(first, last, *after)


def untrained(outputs):
    torch.manual_seed(1)
    return nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, outputs))


def autoencoder():
    module = nn.Sequential(nn.Linear(4, 2), nn.Linear(2, 4))
    module.load_state_dict({name: torch.tensor(w.copy()) for name, w in AUTOENCODER.items()})
    return module


def dead():
    module = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3))
    nn.init.constant_(module[0].bias, -1000)
    return module


FIRST, WORDS, VALUES = (Y == 0).astype(int), np.array(["ant", "bee", "cow"]), X @ np.eye(4)[:, :2]
SQUARES, LOGIT = LinearRegression().fit(X, FIRST), LogisticRegression().fit(X, FIRST)
SCALED = LogisticRegression().fit((X - X.mean(0)) / X.std(0), Y)
STRAYS = np.where(np.arange(150) < 5, 7, Y)
FRAME = pd.DataFrame(X, columns=list("abcd"))
MANY = np.tile(X, (30, 1)) + RANDOM.normal(0, 0.01, (4500, 4)), np.tile(Y, 30)
CLASSES, REGRESSION = "classification", "regression"
# The module, its data and options; then the task, classes and score that are right.
READINGS = {
    "logits": (linear(LOGISTIC), (X, Y), {}, (CLASSES, (0, 1, 2), 1)),
    "softmax": (linear(LOGISTIC, nn.Softmax(1)), (X, WORDS[Y]), {}, (CLASSES, tuple(WORDS), 1)),
    "log-softmax": (linear(LOGISTIC, nn.LogSoftmax(1)), (X, Y), {}, (CLASSES, (0, 1, 2), 1)),
    "more rows than spaces hold": (linear(LOGISTIC), MANY, {}, (CLASSES, (0, 1, 2), 1)),
    "a frame": (linear(LOGISTIC), FRAME.assign(label=Y), {}, (CLASSES, (0, 1, 2), 1)),
    "one-hot labels": (linear(LOGISTIC), (X, np.eye(3)[Y]), {}, (CLASSES, (0, 1, 2), 1)),
    "a class is absent": (linear(LOGISTIC), (X[Y > 0], Y[Y > 0]), {}, (CLASSES, (0, 1, 2), 1)),
    "one logit": (linear(LOGIT), (X, FIRST), {}, (CLASSES, (0, 1), 1)),
    "one sigmoid": (linear(LOGIT, nn.Sigmoid()), (X, FIRST), {}, (CLASSES, (0, 1), 1)),
    "one tanh": (linear(LOGIT, nn.Tanh()), (X, 2 * FIRST - 1), {}, (CLASSES, (-1, 1), 1)),
    "fitted to 0 and 1": (linear(SQUARES), (X, FIRST), {}, (CLASSES, (0, 1), 1)),
    "a threshold on a fit": (
        linear(SQUARES),
        (X, FIRST),
        {"threshold": 9},
        (CLASSES, (0, 1), 2 / 3),
    ),
    "a threshold": (linear(LOGIT), (X, FIRST), {"threshold": 1 - 1e-9}, (CLASSES, (0, 1), 2 / 3)),
    "strays": (linear(LOGISTIC), (X, STRAYS), {}, (CLASSES, (0, 1, 2), 1)),
    "renamed text": (
        linear(LOGISTIC),
        (X, WORDS[Y]),
        {"classes": "x,y,z"},
        (CLASSES, (*"xyz",), 1),
    ),
    "ordered text": (
        linear(LOGISTIC),
        (X, WORDS[::-1][Y]),
        {"classes": "cow,bee,ant"},
        (CLASSES, ("cow", "bee", "ant"), 1),
    ),
    "in another order": (linear(LOGISTIC), (X, (Y + 1) % 3), {}, (CLASSES, (0, 1, 2), 0)),
    "unscaled": (linear(SCALED), (X - 40, Y), {}, (CLASSES, (0, 1, 2), 1 / 3)),
    "saturated": (
        linear(LOGISTIC, nn.Softmax(1)),
        (X - 4000, np.arange(150) // 50),
        {},
        (CLASSES, (0, 1, 2), 1 / 3),
    ),
    "untrained": (
        untrained(2),
        (np.vstack([X, X]), np.arange(300) // 150),
        {},
        (CLASSES, (0, 1), 0.5),
    ),
    "a regression": (linear(SQUARES), (X, SQUARES.predict(X)), {}, (REGRESSION, (), 1)),
    "two values": (linear(LinearRegression().fit(X, VALUES)), (X, VALUES), {}, (REGRESSION, (), 1)),
    "one of two values": (
        linear(LinearRegression().fit(X, VALUES)),
        (X, VALUES[:, 0]),
        {},
        (REGRESSION, (), 1),
    ),
    "an unlabelled sigmoid": (linear(LOGIT, nn.Sigmoid()), X, {}, (CLASSES, (0, 1), None)),
    "unlabelled logits": (linear(LOGISTIC), FRAME, {}, (CLASSES, (0, 1, 2), None)),
    "an unlabelled value": (linear(SQUARES), X, {}, (REGRESSION, (), None)),
    "other classes": (untrained(16), (X, Y), {}, (CLASSES, (0, 1, 2), None)),
    "an embedding": (linear(LOGISTIC), (X, Y), {"task": "embedding"}, (CLASSES, (0, 1, 2), None)),
    "an autoencoder": (autoencoder(), (X, Y), {}, (CLASSES, (0, 1, 2), None)),
    "its own inputs": (autoencoder(), (X, X), {}, (REGRESSION, (), None)),
}


@pytest.mark.parametrize(("module", "data", "options", "right"), READINGS.values(), ids=READINGS)
def test_a_model_is_read_alike_whether_dense_or_recorded(module, data, options, right):
    dense, recorded = (pf.from_model(module, data, layers=by, **options) for by in (None, "*"))
    assert dense.is_dense and not recorded.is_dense
    task, classes, score = right
    for run in (dense, recorded):
        facts = run.summary()
        assert (facts["task"], run.classes) == (task, classes)
        assert facts.get("score") == pytest.approx(score, abs=1e-5)
    assert (dense.notes, dense.data.left_out) == (recorded.notes, recorded.data.left_out)
    assert np.allclose(dense.data.y, recorded.data.y, atol=1e-5)
    assert np.allclose(dense.decisions, recorded.decisions, atol=1e-5)
    last = recorded.spaces[-1].values  # A recorded layer stays as the model gave it.
    last = np.exp(last) if isinstance(module[-1], nn.LogSoftmax) else last
    assert np.allclose(dense.spaces[-1].values, last, atol=1e-5)


@pytest.mark.parametrize("layers", [None, "*"])
@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("log-softmax", "ends in log-softmax"),
        ("more rows than spaces hold", "sample of 4,000 of the 4,500 rows"),
        ("saturated", "Rescaling does not help"),
        ("unscaled", "probably trained on.\nGive that scaling as preprocess="),
    ],
)
def test_what_both_readings_note(case, said, layers):
    module, data, _, _ = READINGS[case]
    assert said in pf.from_model(module, data, layers=layers).notes[0]


def test_a_dead_layer_is_the_cause_in_both_readings():
    """Only weights show which neurons are off, so each reading has its own words for the fault."""
    dense, recorded = (pf.from_model(dead(), (X, Y), layers=by) for by in (None, "*"))
    for run in (dense, recorded):
        fault = health_of(run).findings[0]
        assert fault.kind == "dead"
        assert run.notes[0].endswith(f"a constant guess gets 33%. {fault}")
    assert dense.notes[1:] == recorded.notes[1:]


def test_a_few_swapped_classes_are_named():
    y = np.arange(600) % 10
    said = np.where(np.random.default_rng(0).random(600) < 0.7, y, np.arange(600) // 60)
    run = pf.from_activations(
        {"layer": y}, np.array([*"acbdefghij"])[y], predictions=np.eye(10)[said]
    )
    assert f"would get {np.mean(said == y):.0%}" in run.notes[0]
    assert run.notes[0].endswith("a, c, b, d, e, f, g, h, i, j.")


def test_a_class_that_swallows_a_rare_one_is_not_called_swapped():
    y = np.repeat([0, 1, 2, 3], [10, 90, 100, 100])
    assert pf.from_activations({"layer": y}, y, predictions=np.where(y == 1, 0, y)).notes == ()


PETS = np.array(["cat", "dog", "ant"])


@pytest.mark.parametrize(
    ("predictions", "options"),
    [
        (Y, {"classes": PETS}),
        (PETS[Y], {"classes": PETS}),
        (np.eye(3)[Y] * 4, {"classes": PETS}),
        (pd.DataFrame(np.eye(3)[Y] * 0.7 + 0.1, columns=PETS), {}),
    ],
)
@pytest.mark.parametrize("y", [PETS[Y], Y])
def test_predictions_follow_the_classes_that_name_them(y, predictions, options):
    run = pf.from_activations({"layer": X}, y, predictions=predictions, **options)
    assert (run.classes, run.summary()["score"]) == (tuple(PETS), 1)


@pytest.mark.parametrize("order", [sorted, list])
def test_labels_that_spell_numbers_go_in_the_order_that_the_model_bears_out(order):
    names, y = order(map(str, range(12))), np.arange(120) % 12
    run = pf.from_model({"weight": np.eye(12)}, (np.eye(12)[y], np.array(names)[y]))
    assert (run.classes, run.summary()["score"]) == (tuple(names), 1)
    assert any("in order: 0, 1, 10, 11, 2" in note for note in run.notes) == (order is sorted)


def test_some_of_a_thousand_named_classes_get_no_score():
    outputs = Outputs(1000, classes=("ant", "bee", "cow", *map("class {}".format, range(997))))
    answers = read_outputs(outputs, pf.dataset(X, WORDS[Y]), Asked())
    assert not answers.answers and "1,000 classes (ant, bee, cow" in answers.notes[0]
