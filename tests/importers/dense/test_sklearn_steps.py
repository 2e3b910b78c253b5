"""Models that take text and gaps: pipelines with their raw frames, dummies, and their export."""

import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)

import planefold as pf

pytestmark = pytest.mark.filterwarnings("ignore")
NUMBERS, WORDS = ["age", "scale"], ["town", "smoker"]


def people(seed, gaps=0.15, towns=("Oslo", " Rome", "?", "Bern", "Graz")):
    random, rows = np.random.default_rng(seed), 120
    frame = pd.DataFrame(
        {
            "note": [f"case {number} of many" for number in range(rows)],
            "age": random.normal(40, 12, rows).round(),
            "town": random.choice(towns, rows, p=[0.4, 0.3, 0.2, 0.05, 0.05]),
            "floor": random.choice([1, 3, 10], rows),
            "scale": random.normal(3e4, 9e3, rows),
            "smoker": random.choice(["no", "yes"], rows),
        }
    )
    risk = (frame.age - 40) / 12 + (frame.town == "Oslo") + random.normal(size=rows) > 0.5
    for name in (*NUMBERS, *WORDS, "floor") if gaps else ():
        frame[name] = frame[name].mask(
            (random.random(rows) < gaps) & frame.isna().sum(axis=1).lt(2)
        )
    return frame.assign(risk=np.where(risk, "high", "low"))


TRAIN, WHOLE = people(0), people(0, gaps=0)
NEW = people(1, towns=("Oslo", " Rome", "?", "Bern", "Lima")).replace({"floor": {10: 7}})


def hot(**options):
    return OneHotEncoder(**{"handle_unknown": "ignore", "sparse_output": False} | options)


def ordinal(**options):
    return OrdinalEncoder(handle_unknown="use_encoded_value", **{"unknown_value": -1} | options)


def fitted(words, numbers=None, frame=TRAIN, after=()):
    numbers = numbers or make_pipeline(SimpleImputer(), StandardScaler())
    steps = make_column_transformer((words, WORDS), (numbers, NUMBERS), (hot(), ["floor"]))
    last = MLPClassifier((5,), "tanh", max_iter=3, random_state=0)
    return make_pipeline(steps, *after, last).fit(frame.drop(columns="risk"), frame.risk)


def check(model, frame, source=None, rows=None, **options):
    """The run, once its numbers are known to be the model's own on just these rows."""
    run = pf.from_model(model, frame if source is None else source, label="risk", **options)
    kept = frame if rows is None else frame[rows]
    expected = model.predict_proba(kept)[:, 1:]
    assert np.array_equal(run.data.row_numbers, kept.index + 1)
    for x in (run.data.X, kept):
        assert np.abs(run.network(x) - expected).max() < 1e-9
    return run


COMMONEST, CONSTANT = SimpleImputer(strategy="most_frequent"), SimpleImputer(strategy="constant")
WORD_STEPS = [
    hot(),
    hot(drop="first", sparse_output=True),
    hot(drop="if_binary", min_frequency=10, handle_unknown="infrequent_if_exist"),
    hot(drop="first", max_categories=3),
    hot(categories=[["Bern", "Oslo", "Pisa"], ["yes"]]),
    make_pipeline(COMMONEST, hot(drop="if_binary"), StandardScaler()),
    make_pipeline(CONSTANT, hot(min_frequency=10)),
    make_pipeline(SimpleImputer(strategy="most_frequent", add_indicator=True), hot()),
    make_pipeline(COMMONEST, SimpleImputer(missing_values="?", strategy="most_frequent"), hot()),
    make_pipeline(ordinal(encoded_missing_value=-2, min_frequency=10), MinMaxScaler()),
    make_pipeline(ordinal(unknown_value=np.nan), SimpleImputer(add_indicator=True)),
    make_pipeline(ordinal(), hot()),
    make_column_transformer((make_pipeline(CONSTANT, ordinal()), ["town"]), remainder=hot()),
    TargetEncoder(),
]
NUMBER_STEPS = [
    make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler()),
    make_pipeline(StandardScaler(), SimpleImputer(strategy="constant", fill_value=-3)),
    make_pipeline(SimpleImputer(), StandardScaler(), PCA(1)),
    make_pipeline(MinMaxScaler(), make_union(SimpleImputer(), CONSTANT, MissingIndicator())),
]


@pytest.mark.parametrize("number", range(len(WORD_STEPS)))
def test_a_pipeline_gives_its_own_numbers_on_every_row(number, tmp_path):
    after = [[], [SelectKBest(k=5)], [StandardScaler(), PCA(4)]][number % 3]
    after = [] if number == 1 else after
    model = fitted(WORD_STEPS[number], NUMBER_STEPS[number % 4], after=after)
    run = check(model, TRAIN)
    assert run.data.features == ("age", "town", "floor", "scale", "smoker")
    assert run.summary()["score"] == model.score(TRAIN, TRAIN.risk)
    NEW.to_csv(tmp_path / "new.csv", index=False)
    check(model, NEW, tmp_path / "new.csv")


def test_terms_are_the_pipelines_own_columns():
    words = make_pipeline(COMMONEST, hot(drop="if_binary", min_frequency=10))
    network = pf.from_model(fitted(words, NUMBER_STEPS[0])).network
    assert set(network.input_names) == {
        *("age", "age is missing", "scale", "scale is missing", "smoker=yes"),
        *("town=Oslo", "town= Rome", "town=?", "town=Bern, Graz"),
        *("floor=1.0", "floor=3.0", "floor=10.0", "floor is missing"),
    }


def test_rows_that_the_pipeline_refuses_are_left_out():
    model = fitted(OneHotEncoder(), StandardScaler(), WHOLE)
    gaps, new = NEW[[*NUMBERS, *WORDS]].isna().any(axis=1), NEW.town == "Lima"
    notes = check(model, NEW, rows=~gaps & ~new).data.left_out
    assert "in age, town, scale, smoker, which the model has no imputer for" in notes[0]
    assert "a new category in town" in notes[1]


def test_an_imputer_alone_keeps_a_plain_network():
    model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
    frame = TRAIN[NUMBERS]
    assert frame.isna().all(axis=1).any()
    run = pf.from_model(model.fit(frame, TRAIN.risk), frame)
    assert (run.network.input_map, len(run.data)) == (None, len(frame))
    assert np.allclose(run.network(run.data.X), model.predict_proba(frame)[:, 1:])


def test_selectors_arrays_and_gaps_that_are_none():
    frame = TRAIN.astype({"town": object, "smoker": object})
    frame["town"] = frame.town.where(frame.town.notna(), None)
    check(fitted(make_pipeline(CONSTANT, hot()), frame=frame), frame)
    by_kind = make_column_transformer(
        (hot(), make_column_selector(dtype_exclude="number")), remainder=SimpleImputer()
    )
    table = TRAIN.drop(columns="note").assign(
        tall=TRAIN.age > 40, town=TRAIN.town.astype("category")
    )
    check(
        make_pipeline(by_kind, LogisticRegression()).fit(table.drop(columns="risk"), table.risk),
        table,
    )
    cells = TRAIN[["age", "town", "smoker"]].to_numpy()
    by_place = make_column_transformer((hot(), [1, 2]), (SimpleImputer(), [0]))
    model = make_pipeline(by_place, LogisticRegression()).fit(cells, TRAIN.risk)
    for source in ((cells, TRAIN.risk), TRAIN[["age", "town", "smoker", "risk"]]):
        run = pf.from_model(model, source, label="risk")
        expected = model.predict_proba(cells[run.data.row_numbers - 1])[:, 1:]
        assert np.allclose(run.network(run.data.X), expected)


def test_polars_without_pandas(tmp_path):
    TRAIN.to_csv(tmp_path / "people.csv", index=False)
    script = """
import sys
class NoPandas:
    def find_spec(self, name, *_):
        return None if name == "pandas" else finder.find_spec(name, *_)
    def __getattr__(self, name):
        return getattr(finder, name)
from importlib.machinery import PathFinder as finder
sys.meta_path[sys.meta_path.index(finder)] = NoPandas()
import numpy as np, polars as pl, planefold as pf
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
frame = pl.read_csv(sys.argv[1])
steps = make_column_transformer((OneHotEncoder(), ["town"]), (SimpleImputer(), ["age", "scale"]))
model = make_pipeline(steps, LogisticRegression()).fit(frame.drop("risk"), frame["risk"])
run = pf.from_model(model, frame, label="risk")
expected = model.predict_proba(frame)[run.data.row_numbers - 1, 1:]
assert len(run.data) > 115 and np.allclose(run.network(run.data.X), expected)
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "people.csv"], check=True)


def test_preprocess_may_encode():
    model = fitted(hot())
    run = pf.from_model(model[-1], NEW, label="risk", preprocess=model[0])
    assert np.allclose(run.network(run.data.X), model.predict_proba(NEW)[:, 1:])


@pytest.mark.parametrize("other", ["", None])
def test_two_kinds_of_gap_are_refused(other):
    towns = pd.Series([other, *TRAIN.town[1:]], dtype=object)
    with pytest.raises(pf.PlanefoldError, match="two kinds of gap"):
        pf.from_model(fitted(hot(), frame=TRAIN.assign(town=towns)))


def test_a_number_that_stands_for_a_gap_is_refused():
    model = fitted(hot(), SimpleImputer(missing_values=0), WHOLE)
    with pytest.raises(pf.PlanefoldError, match="takes 0 in age for a gap"):
        pf.from_model(model)


@pytest.mark.parametrize(
    "options", [{}, {"drop_first": True}, {"dummy_na": True}, {"prefix_sep": "="}]
)
def test_a_model_trained_on_dummies_joins_the_raw_table(options, tmp_path):
    raw = TRAIN.rename(columns={"smoker": "town_smoker"}).drop(columns="note")
    dummies = pd.get_dummies(
        raw.drop(columns="risk"), columns=["town", "town_smoker", "floor"], **options
    )
    steps = SimpleImputer(add_indicator=True), StandardScaler(), LogisticRegression()
    model = make_pipeline(*steps).fit(dummies, raw.risk)
    raw.to_csv(tmp_path / "raw.csv", index=False)
    some = raw[raw.town != "Graz"]
    for source, rows in ((raw, raw.index), (tmp_path / "raw.csv", raw.index), (some, some.index)):
        run = pf.from_model(model, source, label="risk")
        assert set(run.data.features) == set(raw.columns) - {"risk"}
        for x in (run.data.X, raw.loc[rows]):
            assert np.allclose(run.network(x), model.predict_proba(dummies.loc[rows])[:, 1:])
    assert "No row is in the category of town" in run.notes[-1]


def test_features_may_name_the_dummies_of_a_model_without_names():
    dummies = pd.get_dummies(TRAIN[["age", "town"]]).dropna()
    model = LogisticRegression().fit(dummies.to_numpy(float), TRAIN.risk[dummies.index])
    run = pf.from_model(model, TRAIN, label="risk", features=list(dummies.columns))
    assert run.data.features == ("age", "town")
    assert np.allclose(run.network(run.data.X), model.predict_proba(dummies)[:, 1:])


def test_codes_are_never_fed_to_a_model_of_numbers():
    columns = ["age", "floor", "scale"]
    model = LogisticRegression().fit(WHOLE[columns].to_numpy(), WHOLE.risk)
    assert pf.from_model(model, WHOLE, label="risk").data.features == tuple(columns)
    with pytest.raises(pf.PlanefoldError, match="numbers for 'town'"):
        pf.from_model(model, WHOLE, label="risk", features="age,town,scale")


@pytest.mark.parametrize("add_indicator", [False, True])
def test_table_options(add_indicator, tmp_path):
    steps = make_column_transformer(
        (hot(), WORDS), (SimpleImputer(add_indicator=add_indicator), ["age", "floor"])
    )
    frame = TRAIN.replace("Oslo", "Zürich").assign(age=TRAIN.age + 0.125, test=TRAIN.index % 3 == 0)
    model = make_pipeline(steps, LogisticRegression()).fit(frame.drop(columns="risk"), frame.risk)
    frame.to_csv(
        path := tmp_path / "t.csv", index=False, sep=";", decimal=",", encoding="mac_roman"
    )
    options = {"name": "note", "held_out": "test", "categorical": "floor", "threshold": "0.7"}
    run = check(model, frame, path, decimal="comma", encoding="mac_roman", **options)
    said = np.where(model.predict_proba(frame)[:, 1] > 0.7, "low", "high")
    assert (run.network.predict(frame) == said).all()
    assert run.summary()["test_score"] == np.mean((said == frame.risk)[frame.test])
    assert run.data.row_names[3] == "case 3 of many"
    assert run.data.schema[run.data.features.index("floor")].categories == (1, 3, 10)


def sources():
    yield pf.from_model(fitted(WORD_STEPS[2], NUMBER_STEPS[0]), TRAIN, label="risk", threshold=0.45)
    yield pf.from_model(fitted(WORD_STEPS[9], NUMBER_STEPS[1]), TRAIN, label="risk")
    yield pf.train(TRAIN, label="risk", epochs=3, restarts=1, threshold=0.4)
    yield pf.train(WHOLE, label="floor", features=NUMBERS, epochs=3, restarts=1)


@pytest.mark.parametrize("by_column", [False, True])
def test_export_takes_text_and_gaps_and_imports_back(by_column, tmp_path):
    for run in sources():
        network, path = run.network, tmp_path / "model.onnx"
        pf.export(run, path, by_column=by_column)
        onnx.checker.check_model(path, full_check=True)
        session = onnxruntime.InferenceSession(path)
        if by_column:
            kinds = {i.name: object if "string" in i.type else float for i in session.get_inputs()}
            feed = {name: NEW[name].to_numpy(kind) for name, kind in kinds.items()}
        else:
            feed = {"input": np.float32([f.encode(NEW[f.name]) for f in network.schema]).T}
        output, *label = session.run(None, feed)
        assert np.abs(output - network(NEW)).max() < 1e-6
        assert len(label) == (by_column or network.cut != 0)
        assert all((said == network.predict(NEW)).all() for said in label)
        again = pf.from_model(path).network
        assert (again.schema, again.cut, again.classes) == (
            network.schema,
            network.cut,
            network.classes,
        )
        assert np.array_equal(again(NEW), network(NEW))


def test_an_export_whose_encoder_was_edited_is_refused(tmp_path):
    pf.export(next(sources()), tmp_path / "model.onnx")
    model = onnx.load(tmp_path / "model.onnx")
    next(node for node in model.graph.node if node.op_type == "Equal").op_type = "Less"
    with pytest.raises(pf.PlanefoldError, match="changed after export"):
        pf.from_model(model)


@pytest.mark.parametrize(
    ("name", "label", "header"),
    [("mushrooms.csv", "type", 0), ("german.csv", 20, None), ("horse-colic.csv", 23, None)],
)
def test_real_tables(shared, name, label, header):
    path, gaps = shared / "tables" / name, None if name == "mushrooms.csv" else "?"
    frame = pd.read_csv(path, header=header, na_values=gaps)
    X, y = frame.drop(columns=label), frame[label]
    steps = make_column_transformer(
        (hot(min_frequency=20), make_column_selector(dtype_exclude="number")),
        remainder=make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
    )
    model = make_pipeline(steps, LogisticRegression(C=0.01)).fit(X, y)
    for source in ((X, y), path):
        run = pf.from_model(model, source, label=label if header == 0 else label + 1)
        assert np.allclose(run.network(run.data.X), model.predict_proba(X)[:, 1:], atol=1e-9)
