import numpy as np
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline

import planefold as pf

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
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
