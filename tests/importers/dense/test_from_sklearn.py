import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn import linear_model as linear
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import planefold as pf
from planefold.importers.dense.read import read_model

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::FutureWarning"
)
X = np.random.default_rng(0).normal(3, [1, 2, 5, 0.5], (60, 4)).astype(np.float32).astype(float)
NAMES = np.array(["owl", "cat", "yak"])


def random_pipeline(seed):
    random = np.random.default_rng(seed)
    scalers = [
        pre.StandardScaler(),
        pre.StandardScaler(with_mean=False),
        pre.MinMaxScaler((-1, 2)),
        pre.RobustScaler(),
        pre.MaxAbsScaler(),
    ]
    steps = [scalers[seed % 5], *[PCA(3, whiten=bool(seed % 2))] * random.integers(2)]
    hidden = tuple(random.integers(1, 9, random.integers(1, 4)).tolist())
    activation = str(random.choice(["relu", "tanh", "logistic", "identity"]))
    options = {"hidden_layer_sizes": hidden, "activation": activation, "max_iter": 3}
    labels = NAMES[np.arange(60) % random.integers(2, 4)]
    model, y, depth = [
        (MLPClassifier(**options, random_state=seed), labels, len(hidden) + 1),
        (MLPRegressor(**options, random_state=seed), X[:, 0], len(hidden) + 1),
        (LogisticRegression(), labels, 1),
    ][seed % 3]
    return make_pipeline(*steps, model).fit(X, y), depth


@pytest.mark.parametrize("seed", range(24))
def test_random_pipelines_match_live_and_as_onnx(seed, agree, tmp_path):
    model, depth = random_pipeline(seed)
    path = tmp_path / "model.onnx"
    path.write_bytes(to_onnx(model, X.astype(np.float32)).SerializeToString())
    for network in (pf.from_model(model).network, pf.from_model(path).network):
        assert len(network.layers) == depth
        assert network.classes == tuple(getattr(model, "classes_", ()))
        if network.classes:
            agree(network(X), model.predict_proba(X)[:, int(len(network.classes) == 2) :])
            assert (network.predict(X) == model.predict(X)).all()
        else:
            agree(network(X), model.predict(X))


def test_columns_picked_by_name(agree, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd"))
    parts = [("scaled", pre.StandardScaler(), ["c", "a"])]
    model = make_pipeline(
        ColumnTransformer(parts, remainder="passthrough"), SelectKBest(k=3), LogisticRegression()
    ).fit(frame, np.arange(60) % 3)
    path = tmp_path / "model.onnx"
    path.write_bytes(to_onnx(model, frame.astype(np.float32)).SerializeToString())
    for source in (model, path):
        network = pf.from_model(source).network
        assert network.features == tuple("abcd")
        agree(network(X), model.predict_proba(frame))


@pytest.mark.parametrize("model", [MLPRegressor(max_iter=2), LinearRegression()])
def test_several_outputs_of_regression(model, agree):
    network = pf.from_model(model.fit(X, X[:, :3])).network
    assert network.classes == ()
    agree(network(X), model.predict(X))


@pytest.mark.parametrize(
    ("steps", "named"),
    [
        ([pre.MinMaxScaler(clip=True), LogisticRegression()], "MinMaxScaler with clip"),
        ([pre.PolynomialFeatures(), LogisticRegression()], "PolynomialFeatures"),
        ([RandomForestClassifier(2)], "RandomForestClassifier"),
        ([MLPRegressor(loss="poisson", max_iter=1)], "activation exp"),
    ],
)
def test_refused_by_name(steps, named):
    with pytest.raises(pf.PlanefoldError, match=named):
        pf.from_model(make_pipeline(*steps).fit(X, np.arange(60) % 2))


def test_unfitted():
    with pytest.raises(pf.PlanefoldError, match="not fitted"):
        pf.from_model(MLPClassifier())


Y = NAMES[
    (X[:, :3] / [1, 2, 5] + np.random.default_rng(1).normal([0, 1.5, 2.4], 1, (60, 3))).argmax(1)
]


@pytest.mark.parametrize("y", [Y, Y == "cat"])
@pytest.mark.parametrize(
    "model",
    [
        linear.SGDClassifier("log_loss", alpha=0.1, random_state=0),
        linear.LogisticRegressionCV(Cs=2, cv=2),
        OneVsRestClassifier(LogisticRegression()),
        LinearDiscriminantAnalysis(),
        make_pipeline(pre.StandardScaler(), GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2)),
    ],
)
def test_probabilities_are_the_models_own(model, y, agree):
    network = pf.from_model(model.fit(X, y)).network
    assert network.gives_probabilities
    assert network.layers[-1].activation in ("sigmoid", "softmax")
    agree(network(X), model.predict_proba(X)[:, int(len(network.classes) == 2) :])


@pytest.mark.parametrize("y", [Y, Y == "cat"])
@pytest.mark.parametrize(
    "model", [LinearSVC(), linear.RidgeClassifierCV(), linear.SGDClassifier("modified_huber")]
)
def test_margins_are_not_taken_for_logits(model, y, agree):
    network = pf.from_model(model.fit(X, y)).network
    assert not network.gives_probabilities
    assert (network.predict(X) == model.predict(X)).all()
    agree(network(X), model.decision_function(X))


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (LinearRegression(), X[:, 0] * X[:, 1]),
        (LinearSVC(), Y),
        (LinearSVC(), np.where(Y == "cat", 3, 4)),
    ],
)
def test_other_linear_models_as_onnx(model, y):
    reduce = TruncatedSVD(3, random_state=0).fit(X)
    expected = model.fit(reduce.transform(X), y).predict(reduce.transform(X))
    network = pf.from_model(to_onnx(model, np.zeros((1, 3), np.float32)), preprocess=reduce).network
    assert not network.gives_probabilities
    assert network.predict(X).tolist() == pytest.approx(expected.tolist(), abs=1e-3)


def test_one_against_the_rest_decides_where_probabilities_have_reached_one():
    model = linear.SGDClassifier("log_loss", random_state=0).fit(X, Y)
    far = np.random.default_rng(0).normal(0, 1000, (300, 4))
    assert ((model.decision_function(far) > 1000).sum(axis=1) > 1).any()
    assert (pf.from_model(model).network.predict(far) == model.predict(far)).all()


def test_logistic_regression_as_version_1_6_fitted_it(agree):
    facts = json.loads((Path(__file__).with_name("files") / "sklearn_1_6.json").read_text())
    for saved in facts["models"]:
        model = LogisticRegression()
        vars(model).update(
            {k: np.array(v) if isinstance(v, list) else v for k, v in saved["state"].items()}
        )
        network = read_model(model, verify=False).network()
        agree(network(facts["X"]), np.array(saved["outputs"])[:, int(len(network.classes) == 2) :])


@pytest.mark.parametrize(
    "model",
    [linear.RidgeCV(), linear.LassoCV(cv=2), linear.ElasticNetCV(cv=2), linear.BayesianRidge()],
)
def test_linear_regressors(model, agree):
    agree(pf.from_model(model.fit(X, X[:, 0] * X[:, 1])).network(X), model.predict(X))


@pytest.mark.parametrize(
    "model",
    [
        FixedThresholdClassifier(LogisticRegression(), threshold=0.2),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.2, pos_label="cat"),
        FixedThresholdClassifier(
            LogisticRegression(), threshold=1, response_method="decision_function"
        ),
        FixedThresholdClassifier(LinearSVC(), threshold=0.4, pos_label="cat"),
        FixedThresholdClassifier(
            make_pipeline(pre.StandardScaler(), LogisticRegression()), threshold=0.8
        ),
        make_pipeline(pre.StandardScaler(), TunedThresholdClassifierCV(LogisticRegression(), cv=2)),
    ],
)
def test_a_models_own_threshold(model):
    y = np.where(Y == "cat", "cat", "other")
    model.fit(X, y)
    for source in (model, FrozenEstimator(model)):
        network = pf.from_model(source, (X, y)).network
        assert network.cut
        assert (network.predict(X) == model.predict(X)).all()


@pytest.mark.parametrize(
    "model", [MLPClassifier((4,), max_iter=3), OneVsRestClassifier(LogisticRegression())]
)
def test_multilabel(model, agree):
    model.fit(X, labels := (X[:, :3] > 3).astype(int))
    for data in ((X, labels), (X, Y), X):
        run = pf.from_model(model, data)
        agree(run.network(X), model.predict_proba(X))
        assert (run.network.classes, run.answers, "score" in run.summary()) == ((), False, False)
        assert "multilabel" in run.notes[0]
    assert pf.from_model(model, (X, Y), task="classification").answers


def test_a_value_for_each_output_scores_the_first():
    y = np.c_[X[:, 0] * X[:, 1], X[:, 2] ** 2]
    model = LinearRegression().fit(X, y)
    expected = LinearRegression().fit(X, y[:, 0]).score(X, y[:, 0])
    for data in ((X, y), (X, y[:, 0])):
        assert pf.from_model(model, data).summary()["score"] == pytest.approx(expected)
    assert not pf.from_model(model, (X, y[:, 1])).answers


def test_an_imputer_in_an_onnx_file_fills_gaps(agree):
    x = np.where(np.random.default_rng(0).random(X.shape) < [0.2, 0.2, 0, 0.1], np.nan, X)
    filled = ColumnTransformer([("fill", SimpleImputer(), [1, 0])], remainder="passthrough")
    whole = ~np.isnan(x[:, 3])
    model = make_pipeline(filled, pre.StandardScaler(), LogisticRegression()).fit(
        x[whole], Y[whole]
    )
    run = pf.from_model(to_onnx(model, X.astype(np.float32)), (x, Y))
    agree(run.network(run.data.X), model.predict_proba(x[whole]))
