import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import planefold as pf

WINE = load_wine(as_frame=True)
FRAME, Y = WINE.data.iloc[:, [0, 6, 9, 12]], WINE.target.to_numpy()
X, KINDS = FRAME.to_numpy(), np.array(["barolo", "grignolino", "barbera"])
SCALER = StandardScaler().fit(X)
SCALED = LogisticRegression().fit(SCALER.transform(X), Y)
NAMED = make_pipeline(StandardScaler(), LogisticRegression()).fit(FRAME, KINDS[Y])
TABLE = FRAME.assign(kind=KINDS[Y], extra=X[:, 0] * 2)


def weights(model):
    return {"weight": model.coef_, "bias": model.intercept_}


def test_columns_are_matched_by_name(tmp_path):
    TABLE.iloc[:, ::-1].rename(columns=str.upper).to_csv(path := tmp_path / "wine.csv", index=False)
    for data in (path, pf.dataset(path, label="kind"), (X, KINDS[Y])):
        run = pf.from_model(NAMED, data, label="kind")
        assert [name.lower() for name in run.data.features] == list(FRAME.columns)
        assert (run.network.features, run.network.classes) == (run.data.features, run.data.classes)
        assert run.summary()["score"] == NAMED.score(FRAME, KINDS[Y])
        assert (run.held_out, run.notes) == (None, ())
        assert run.settings == {"source": "scikit-learn LogisticRegression"}


def test_a_mismatch_shows_both_sides():
    with pytest.raises(pf.PlanefoldError, match=r"takes: alcohol, .*proline.*has: .*strength"):
        pf.from_model(NAMED, TABLE.rename(columns={"alcohol": "strength"}), label="kind")
    with pytest.raises(pf.PlanefoldError, match=r"takes 4 inputs.* 5 features .*extra"):
        pf.from_model(SCALED, TABLE, label="kind")
    with pytest.raises(pf.PlanefoldError, match=r"not know gavi.*barolo.*has: barbera, gavi"):
        pf.from_model(NAMED, TABLE.replace("barolo", "gavi"), label="kind")
    with pytest.raises(pf.PlanefoldError, match=r"not know 3.*0, 1, 2.*1, 2, 3"):
        pf.from_model(SCALED, (X, Y + 1))
    with pytest.raises(pf.PlanefoldError, match=r"takes: alcohol.*has: bill"):
        pf.from_model(NAMED, "penguins")


def test_images_are_rows_of_pixels():
    run = pf.from_model(SCALED, (X.reshape(-1, 2, 2), Y), preprocess=SCALER)
    assert np.array_equal(run.data.X, X)


def test_data_may_lack_classes():
    run = pf.from_model(NAMED, TABLE[Y < 2], label="kind")
    assert run.data.counts.tolist() == [0, 59, 71]
    assert (run.data.labels == KINDS[Y[Y < 2]]).all()


def test_constant_columns_count_when_the_model_took_them():
    digits = load_digits(as_frame=True).frame[:300]
    x, y = digits.to_numpy()[:, :-1], digits.target
    model = LogisticRegression(tol=0.1).fit(x, y)
    assert (pf.from_model(model, digits).decisions == model.predict(x)).all()


@pytest.mark.parametrize("preprocess", [SCALER, (SCALER.mean_, SCALER.scale_)])
def test_preprocess_and_classes(preprocess, agree):
    run = pf.from_model(SCALED, (X, KINDS[Y]), preprocess=preprocess, classes=", ".join(KINDS))
    agree(run.network(X), SCALED.predict_proba(SCALER.transform(X)))
    assert (run.network.classes, run.notes) == (tuple(KINDS), ())
    assert (run.data.y == Y).all()


def test_preprocess_may_name_and_reduce_the_columns(agree):
    steps = make_pipeline(StandardScaler(), PCA(2)).fit(FRAME)
    model = LogisticRegression().fit(steps.transform(FRAME), Y)
    run = pf.from_model(model, TABLE.assign(kind=Y), label="kind", preprocess=steps)
    agree(run.network(run.data.X), model.predict_proba(steps.transform(FRAME)))


def test_an_assumed_order_of_classes_is_stated():
    run = pf.from_model(weights(SCALED), (X, Y + 3), preprocess=SCALER)
    assert run.network.classes == (3, 4, 5)
    assert "in order: 3, 4, 5" in run.notes[-1]


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ((X, Y), {}, "on standardised inputs"),
        ((X, KINDS[Y]), {"preprocess": SCALER}, "in the order barolo, grignolino, barbera."),
        ((X, KINDS[Y]), {}, "barbera, and on standardised inputs"),
        ((SCALER.transform(X), Y), {"preprocess": SCALER}, "scaled already"),
        ((X, np.arange(len(X)) % 3), {}, "Rescaling does not help"),
    ],
)
def test_no_better_than_chance_is_said_first(data, options, cause):
    note = pf.from_model(weights(SCALED), data, **options).notes[0]
    assert note.startswith("The model does no better than chance")
    assert cause in note


def test_regression_no_better_than_the_mean():
    y = X @ [1, 2, 3, 0.01]
    model = LinearRegression().fit(SCALER.transform(X), y)
    assert "standardised inputs" in pf.from_model(model, (X, y)).notes[0]
    assert "scaled target" in pf.from_model(model, (X, 9 * y + 99), preprocess=SCALER).notes[0]
    assert pf.from_model(model, (X, y.round()), preprocess=SCALER).notes == ()


def test_unlabelled_rows():
    frame = FRAME.iloc[:, ::-1].copy()
    frame.iloc[4, 0] = np.nan
    for rows in (frame, frame.to_numpy()[:, ::-1]):
        run = pf.from_model(NAMED, rows)
        assert (run.data.label, run.data.rows_read, run.data.row_numbers[4]) == ("", 178, 6)
        assert (run.data.labels == np.delete(NAMED.predict(FRAME), 4)).all()
        assert "score" not in run.summary()


def test_a_hand_set_network():
    network = pf.Network([pf.Layer([[1], [-1]], [0], "step")])
    frame = pd.DataFrame({"x2": [0, 1, 0, 3], "x1": [1, 0, 2, 0.5], "class": ["on", "off"] * 2})
    run = pf.from_model(network, frame)
    assert run.network.predict(frame).tolist() == ["on", "off"] * 2
    assert run.summary()["score"] == 1


def test_bounds_are_stated():
    run = pf.from_model(weights(SCALED))
    assert (run.bounds.tolist(), run.network.classes) == ([[-1, 1]] * 4, ())
    assert "every feature from -1 to 1" in run.notes[-1]
    run = pf.from_model(NAMED, bounds=[(11, 15), (0, 5), (1, 13), (200, 1700)])
    assert run.bounds.shape == (4, 2)
    assert "proline from 200 to 1700" in run.notes[-1]
    assert pf.from_model(weights(SCALED), classes="3,4,5").network.classes == (3, 4, 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": "a,b"}, "3 classes apart, but classes= .* has 2"),
        ({"classes": "a,a,b"}, "different"),
        ({"bounds": (1, 0)}, "low must be below high"),
        ({"bounds": [(0, 1)] * 3}, "each of 4 features"),
        ({"preprocess": ([0] * 4, [1, 0, 1, 1])}, "no scale of 0"),
        ({"preprocess": StandardScaler()}, "not fitted"),
        ({"preprocess": "standard"}, "fitted scaler"),
        ({"activation": "relu"}, "own activations"),
        ({"task": "ranking"}, "Unknown task"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(pf.PlanefoldError, match=message):
        pf.from_model(SCALED, **options)


def test_default_bounds_follow_folded_scaling():
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[:, [0, 3]], Y)
    (low, high), middle = pf.from_model(model).bounds.T, X[:, [0, 3]].mean(axis=0)
    assert ((low < middle) & (middle < high)).all()


def test_more_numbered_classes_than_a_table_would_have():
    run = pf.from_model({"weight": np.eye(30)}, (np.eye(30), np.arange(30)))
    assert (len(run.network.classes), run.summary()["score"]) == (30, 1)


@pytest.mark.parametrize(("rows", "score"), [("2,1,high\n", 1), ("2,1,high\n0,1,high\n", 0.5)])
@pytest.mark.parametrize("names", [(), ("a", "b")])
def test_a_classifier_takes_one_class_or_one_row(tmp_path, rows, score, names):
    (tmp_path / "few.csv").write_text("a,b,label\n" + rows)
    network = pf.Network([pf.Layer([[1], [-1]], [0], "sigmoid")], names, ("low", "high"))
    run = pf.from_model(network, tmp_path / "few.csv")
    assert (run.summary()["score"], run.data.classes) == (score, ("low", "high"))
    assert not any("chance" in note for note in run.notes)
    pf.explain(run).save(tmp_path / "few.html")
