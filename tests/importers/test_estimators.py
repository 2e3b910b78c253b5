"""Anything with predict_proba or predict, against its own predictions."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, special
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC

import planefold as pf
from planefold.numerals import percent

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 3))
TOWNS = np.array(["Oslo", "Rome", "Bern"])[np.arange(200) % 3]
CHURN = np.where(X[:, 0] + (TOWNS == "Rome") + RANDOM.normal(0, 0.5, 200) > 0.5, "yes", "no")
KIND = (X + RANDOM.normal(0, 0.7, X.shape)).argmax(axis=1) + 3
FRAME = pd.DataFrame(X, columns=list("abc")).assign(town=pd.Categorical(TOWNS), owns=X[:, 1] > 0)
FRAME.loc[::9, "b"] = np.nan
BOOSTING = HistGradientBoostingClassifier(max_iter=10).fit(FRAME, CHURN)


def predicted(run):
    return run.target.labels(run.decisions)


@pytest.mark.parametrize("form", ["frame", "pair", "file", "polars", "dataset"])
def test_boosting_on_a_table_with_text_and_gaps(form, tmp_path):
    table = FRAME.iloc[:, ::-1].assign(extra=1.5, churn=CHURN)
    table.to_csv(path := tmp_path / "t.csv", index=False)
    data = {"frame": table, "pair": (FRAME, CHURN), "file": path, "polars": pl.read_csv(path)}
    data["dataset"] = pf.dataset(table, label="churn")
    run = pf.from_model(BOOSTING, data[form], label="churn")
    assert (run.classes, run.data.features, run.notes) == (("no", "yes"), tuple(FRAME), ())
    assert run.summary()["score"] == BOOSTING.score(FRAME, CHURN)
    np.testing.assert_allclose(special.softmax(run.scores, 1), BOOSTING.predict_proba(FRAME))
    np.testing.assert_allclose(run.model.live.scores(run.data.X[::-1]), run.scores[::-1])


def test_it_is_saved_explained_and_refused_by_views_of_weights(tmp_path):
    pf.from_model(BOOSTING, (FRAME, CHURN), held_out=np.arange(200) < 50).save(tmp_path / "r.npz")
    run = pf.load(tmp_path / "r.npz")
    assert run.summary()["test_score"] == BOOSTING.score(FRAME[:50], CHURN[:50])
    pf.explain(run).save(tmp_path / "page.html")
    assert "HistGradientBoostingClassifier" in (tmp_path / "page.html").read_text()
    with pytest.raises(pf.PlanefoldError, match="regions"):
        pf.views.regions(run)


@pytest.mark.parametrize(
    ("model", "y", "probabilities", "graded"),
    [
        (RandomForestClassifier(5, random_state=0), KIND, True, True),
        (KNeighborsClassifier(4), KIND, True, True),
        (SVC(), CHURN, False, True),
        (FixedThresholdClassifier(KNeighborsClassifier(9), threshold=0.2), CHURN, True, True),
        (NearestCentroid(metric="manhattan"), CHURN, False, False),
    ],
)
def test_the_answers_are_the_models_own(model, y, probabilities, graded):
    run = pf.from_model(model.fit(X, y), (X, y))
    assert np.array_equal(predicted(run), model.predict(X))
    assert (run.model.gives_probabilities, run.model.graded) == (probabilities, graded)
    assert np.isfinite(run.scores).all()


def test_a_regressor_of_whole_numbers_stays_one():
    model = RandomForestRegressor(1, random_state=0).fit(X, KIND)
    run = pf.from_model(model, (X, KIND))
    assert (run.classes, run.summary()["score"]) == ((), pytest.approx(model.score(X, KIND)))


@pytest.mark.parametrize("model", [KNeighborsClassifier(), OneVsRestClassifier(SVC())])
def test_a_model_of_several_labels(model):
    truths = (X + RANDOM.normal(0, 0.5, X.shape) > 0).astype(int)
    run = pf.from_model(model.fit(X, truths), (X, truths))
    assert np.array_equal(run.data.y, (model.predict(X) != truths).sum(axis=1))
    assert f"all of them in {percent(model.score(X, truths))} of the rows" in run.notes[0]
    assert "multilabel" in pf.from_model(model, X).notes[0]
    same = pf.from_activations({"input": X}, truths, predictions=model.predict(X))
    assert same.notes == run.notes
    assert not pf.from_activations({"input": X}, truths).data.label


class Rule:
    def __init__(self, method, function):
        setattr(self, method, function)


@pytest.mark.parametrize(
    "model",
    [
        Rule("predict", lambda x: np.where(x[:, 0] > 0, "yes", "no")),
        Rule("predict", lambda x: (x[:, 0] > 0).astype(int)),
        Rule("predict", lambda x: special.expit(x[:, 0])),
        Rule("predict_proba", lambda x: special.softmax(x[:, :1] * [0, 1], axis=1)),
    ],
)
def test_an_object_of_no_library(model):
    run = pf.from_model(model, (X, CHURN))
    assert np.array_equal(predicted(run) == "yes", X[:, 0] > 0)
    np.testing.assert_allclose(run.model.live.scores(X), run.scores)
    assert np.array_equal(pf.from_model(model, X).decisions, X[:, 0] > 0)


def test_rows_with_gaps_are_left_out_if_the_model_refuses_them():
    numbers, scaler = FRAME[["a", "b"]], StandardScaler().fit(FRAME[["a", "b"]])
    model = KNeighborsClassifier().fit(scaler.transform(numbers.dropna()), CHURN[FRAME.b.notna()])
    run = pf.from_model(model, FRAME.assign(label=CHURN), preprocess=scaler)
    assert np.array_equal(predicted(run), model.predict(scaler.transform(numbers.dropna())))
    assert "a missing value in b" in run.data.left_out[0]


@pytest.mark.parametrize("options", [{}, {"dummy_na": True}, {"prefix_sep": "="}])
def test_a_model_of_dummies_joins_the_raw_table(options):
    table = FRAME.assign(town=FRAME.town.mask(X[:, 2] > 1), label=CHURN)
    dummies = pd.get_dummies(table[["a", "town"]], **options)
    model = KNeighborsClassifier().fit(dummies, CHURN)
    run = pf.from_model(model, table)
    assert np.array_equal(predicted(run), model.predict(dummies))
    assert run.data.features == ("a", "town")
    np.testing.assert_allclose(run.model.scores_of(run.data.X[::-1]), run.scores[::-1])


def test_a_forgotten_scaler_is_named():
    model = KNeighborsClassifier().fit(StandardScaler().fit_transform(X), KIND)
    raw = X + np.array([90, 0, 0])
    assert "on standardised inputs" in pf.from_model(model, (raw, KIND)).notes[0]


def test_a_frame_keeps_its_own_types():
    model = Rule("predict", lambda frame: np.where(frame.day.dt.day > 15, "yes", "no"))
    model.feature_names_in_ = ["a", "day"]
    table = FRAME.assign(day=pd.date_range("2020-01-01", periods=200), label=CHURN)
    assert np.array_equal(predicted(pf.from_model(model, table)), model.predict(table))


def test_ids_that_the_model_ignores_are_no_features():
    table = FRAME[["a", "b"]].fillna(0).assign(email=[f"p{n}@example.org" for n in range(200)])
    steps = make_column_transformer((StandardScaler(), ["a"]))
    model = make_pipeline(steps, KNeighborsClassifier()).fit(table, CHURN)
    run = pf.from_model(model, table.assign(label=CHURN), features="email,b,a")
    assert run.data.features == ("a", "b")
    assert np.array_equal(predicted(run), model.predict(table))
    np.testing.assert_allclose(run.model.scores_of(run.data.X), run.scores)


def test_text_becomes_categories_for_a_model_that_takes_only_those():
    model = Rule("predict", lambda frame: np.array(["no", "no", "yes"])[frame.town.cat.codes])
    model.feature_names_in_ = ["a", "town"]
    run = pf.from_model(model, FRAME.assign(town=TOWNS, label=CHURN))
    assert np.array_equal(predicted(run) == "yes", TOWNS == "Rome")
    np.testing.assert_allclose(run.model.scores_of(run.data.X[1:2]), run.scores[1:2])


TEXTS = [f"the food was {'bad' if c == 'no' else 'good'} on day {n}" for n, c in enumerate(CHURN)]


def test_a_pipeline_of_words(tmp_path):
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(TEXTS, CHURN)
    for data in ((TEXTS, CHURN), pd.DataFrame({"review": TEXTS, "label": CHURN})):
        run = pf.from_model(model, data)
        np.testing.assert_allclose(np.exp(run.scores), model.predict_proba(TEXTS))
        np.testing.assert_allclose(run.model.live.scores(TEXTS[:3]), run.scores[:3])
    run.save(tmp_path / "run.npz")
    pf.explain(pf.load(tmp_path / "run.npz")).save(tmp_path / "page.html")


def test_a_table_with_a_column_of_words():
    table = FRAME[["a", "town"]].assign(review=TEXTS)
    steps = make_column_transformer((OneHotEncoder(), ["town"]), (TfidfVectorizer(), "review"))
    model = make_pipeline(steps, LogisticRegression()).fit(table, CHURN)
    run = pf.from_model(model, table.assign(label=CHURN))
    np.testing.assert_allclose(np.exp(run.scores), model.predict_proba(table))


@pytest.mark.parametrize("width", [40, 30_000])
def test_a_sparse_matrix(width):
    counts = sparse.random(200, width, 0.05, random_state=0)
    model = MultinomialNB().fit(counts, KIND)
    assert np.array_equal(predicted(pf.from_model(model, (counts, KIND))), model.predict(counts))


@pytest.mark.parametrize(
    ("model", "data", "options", "message"),
    [
        (BOOSTING, None, {}, "needs data"),
        (BOOSTING, (FRAME[["a", "b"]], CHURN), {}, "lacks c, town, owns"),
        (BOOSTING, (FRAME, CHURN), {"layers": "*"}, "has no layers"),
        (BOOSTING, (FRAME, KIND), {}, "does not know 3, 4, 5"),
        (KNeighborsClassifier().fit(X, KIND), (X[:, :2], KIND), {}, "takes 3 inputs"),
        (KNeighborsClassifier(), (X, KIND), {}, "not fitted"),
        (Rule("predict", lambda x: x[:3]), (X, KIND), {}, r"shape \(3, 3\) for 200 rows"),
    ],
)
def test_refusals(model, data, options, message):
    with pytest.raises(pf.PlanefoldError, match=message):
        pf.from_model(model, data, **options)


def test_the_step_that_keeps_weights_from_being_drawn_is_named():
    model = make_pipeline(PolynomialFeatures(), LogisticRegression()).fit(X, KIND)
    run = pf.from_model(model, (X, KIND))
    assert np.array_equal(predicted(run), model.predict(X))
    assert run.notes[0].startswith("The model uses PolynomialFeatures")
