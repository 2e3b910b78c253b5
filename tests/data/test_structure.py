"""Repeated subjects and time: the test rows are those that new data would resemble."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import planefold as pf
from planefold.analysis.health import health_of
from planefold.data.copies import components, row_groups
from planefold.data.likeness import standardised, within
from planefold.data.near_copies import NEAR_COPIES
from planefold.learning.split import folds, hold_out
from planefold.report.performance import cautions, headline

QUICK = {"hidden": [32], "epochs": 60, "restarts": 1}
NO_SKILL = "do not show that it has learnt"


def customers(count=150, each=12, seed=0):
    """Each customer's rows look alike, and a coin decides the customer's label."""
    rng, who = np.random.default_rng(seed), np.arange(count).repeat(each)
    X = rng.normal(size=(count, 6))[who] + rng.normal(0, 0.05, (len(who), 6))
    frame = pd.DataFrame(X, columns=list("abcdef"))
    frame = frame.assign(customer_id=1000 + who, churn=rng.integers(2, size=count)[who])
    return frame.sample(frac=1, random_state=0, ignore_index=True)


def walks(rows=1000, seed=0):
    steps = np.random.default_rng(seed).normal(size=(rows, 4))
    frame = pd.DataFrame(steps.cumsum(axis=0), columns=["a", "b", "c", "y"])
    return frame.assign(date=pd.date_range("2020-01-01", periods=rows))


def sides(frame, column, marks):
    return pd.Series(marks).groupby(frame[column]).nunique().max()


def test_likeness_within_groups_is_the_intraclass_correlation():
    rng, groups = np.random.default_rng(0), np.arange(4000) // 4
    values = rng.normal(size=1000)[groups] + rng.normal(size=4000)
    pairs = pd.Series(values).rank().to_numpy().reshape(-1, 4)
    wanted = np.corrcoef(pairs.T)[np.triu_indices(4, 1)].mean()
    assert within(standardised(values, categorical=False), groups) == pytest.approx(wanted, 0.01)


def test_repeated_subjects_stay_on_one_side_and_claim_no_skill(tmp_path):
    frame = customers()
    run = pf.train(frame, label="churn", **QUICK)
    assert sides(frame, "customer_id", run.held_out) == 1
    assert sides(frame, "customer_id", folds(run.data, 4, 0)) == 1
    assert run.held_out.sum() == 360 and run.evaluation.evidence == pytest.approx(30)
    assert "from 30 values of customer_id that it never saw" in headline(run)[0]
    assert NO_SKILL in cautions(run)[0] and "150 values of customer_id" in run.notes[0]
    run.save(tmp_path / "run.npz")
    assert headline(pf.load(tmp_path / "run.npz")) == headline(run)
    assert pf.train(frame, label="churn", group=False, **QUICK).evaluation.score > 0.95


@pytest.mark.parametrize(
    ("name", "form"), [("email", "c{}@example.com"), ("phone", "555-01{}"), ("patient", "P{}")]
)
def test_any_id_that_repeats_is_a_group_even_if_dropped(name, form):
    frame = customers()
    frame[name] = frame.pop("customer_id").map(form.format)
    for options in {}, {"drop": name}, {"name": name}, {"features": "a,b"}:
        data = pf.dataset(frame, label="churn", **options)
        assert data.group_by == name and name not in data.features
        assert sides(frame, name, hold_out(data, 0.2, 0)) == 1


def test_a_column_of_any_name_with_one_label_a_value_is_a_group():
    frame = customers()
    frame["cow"] = frame.pop("customer_id").map("cow-{}".format)
    frame["town"] = [f"town {i % 30}" for i in range(len(frame))]
    data = pf.dataset(frame, label="churn")
    assert (data.group_by, data.features) == ("cow", (*"abcdef", "town"))
    assert data.left_out == ("Left out column cow: subjects, each with one label.",)
    for options in {"group": False}, {"features": "a,cow"}, {"drop": "a,b,c,d,e,f,town"}:
        data = pf.dataset(frame, label="churn", **options)
        assert data.groups is None and "cow" in data.features


def test_a_trained_model_is_given_its_subjects():
    class Lookup:
        def predict(self, rows):
            return rows["cow"].map(known).to_numpy()

    frame = customers()
    frame["cow"] = frame.pop("customer_id").map("cow-{}".format)
    known = dict(zip(frame.cow, frame.churn, strict=True))
    run = pf.from_model(Lookup(), frame, label="churn")
    assert "cow" in run.data.features and run.evaluation.score == 1


@pytest.mark.parametrize(("noise", "group"), [(0, "make"), (1, "")])
def test_a_column_that_only_nearly_fixes_a_value_stays_a_feature(noise, group):
    rng, make = np.random.default_rng(0), np.arange(600) % 30
    price = rng.permutation(30)[make] + 0.5 + rng.normal(0, noise, 600)
    frame = pd.DataFrame({"make": [f"m{i}" for i in make], "age": rng.random(600), "y": price})
    data = pf.dataset(frame)
    assert (data.group_by, "make" in data.features) == (group, not group)


def test_a_group_can_be_named_and_may_have_few_values():
    frame = customers(8, 100).rename(columns={"customer_id": "farm"})
    frame["churn"] = (frame.a > frame.groupby("farm").a.transform("median")).astype(int)
    assert pf.dataset(frame, label="churn").groups is None
    for source in frame, pf.dataset(frame, label="churn"):
        data = pf.dataset(source, label="churn", group="farm")
        held = hold_out(data, 0.2, 0)
        assert "farm" not in data.features and held.sum() == 200
        assert sides(frame, "farm", held) == 1
    arrays = frame[["a", "b"]].to_numpy(), frame.churn
    for subjects in frame.farm, frame.farm.astype(str).tolist():
        assert sides(frame, "farm", hold_out(pf.dataset(arrays, group=subjects), 0.2, 0)) == 1
    with pytest.raises(pf.PlanefoldError, match="800 values"):
        pf.dataset(arrays, group=[1, 2])
    assert pf.dataset(data, group="false").groups is None
    with pytest.raises(pf.PlanefoldError, match="same farm"):
        pf.dataset(frame.assign(farm=1), label="churn", group="farm")


def test_activations_take_a_group_for_their_probes():
    frame = customers()
    layers = {"last": np.random.default_rng(0).normal(size=(1150, 200))[frame.customer_id]}
    layers["last"] += np.random.default_rng(1).normal(size=(1800, 200))
    alone, grouped = (
        pf.from_activations(layers, frame.churn, group=g) for g in (None, frame.customer_id)
    )
    assert alone.spaces[0].probe.beats_chance and not grouped.spaces[0].probe.beats_chance


def test_of_two_ids_the_one_that_carries_the_label_is_the_group_and_blanks_are_strangers():
    frame = customers().assign(product_id=np.arange(1800) % 40)
    frame = frame[["product_id", *frame.columns[:-1]]].astype({"customer_id": float})
    frame.loc[:99, "customer_id"] = np.nan
    data = pf.dataset(frame, label="churn")
    assert data.group_by == "customer_id" and len(set(data.groups[:100])) == 100


def test_an_id_that_is_the_label_again_is_no_group():
    frame = customers().assign(kind=np.arange(1800) % 6).drop(columns="customer_id")
    assert pf.dataset(frame.assign(kind_id=frame.kind), label="kind").group_by == NEAR_COPIES


def test_subjects_who_share_a_copy_of_a_row_stay_together():
    frame = customers(30, 2).sort_values("customer_id", ignore_index=True)
    frame.loc[2, list("abcdef")] = frame.loc[0, list("abcdef")]
    groups = row_groups(pf.dataset(frame, label="churn"))
    assert len(set(groups[:4])) == 1 and len(set(groups)) == 29


@pytest.mark.parametrize("links", [0, 50, 300, 3000])
def test_components_are_scipys(links):
    starts, ends = np.random.default_rng(links).integers(500, size=(2, links))
    graph = sparse.coo_array((np.ones(links), (starts, ends)), shape=(500, 500))
    expected = sparse.csgraph.connected_components(graph, directed=False)[1]
    np.testing.assert_array_equal(components(starts, ends, 500), expected)


def test_your_own_test_rows_of_known_subjects_are_noted():
    run = pf.train(customers(), label="churn", held_out=np.arange(1800) < 300, hidden=[2], epochs=1)
    assert "300 have the same customer_id as a training row" in run.notes[0]


def as_calendar(frame):
    date = frame.pop("date").dt
    return frame.assign(year=date.year, month=date.month_name(), day=date.day)


FORMS = {
    "date": lambda frame: frame,
    "text": lambda frame: frame.assign(date=frame.date.dt.strftime("%d/%m/%Y")),
    "calendar": as_calendar,
    "counter": lambda frame: frame.drop(columns="date").assign(day=frame.index),
}


@pytest.mark.parametrize("form", [*FORMS, "order"])
@pytest.mark.parametrize("seed", range(4))
def test_random_walks_are_tested_on_the_latest_rows(form, seed):
    frame = walks(seed=seed)
    if form == "order":
        frame = frame.drop(columns="date")
    else:
        frame = FORMS[form](frame).sample(frac=1, random_state=0)
    data = pf.dataset(frame, label="y")
    assert np.array_equal(hold_out(data, 0.2, 0), frame.index >= 800)
    assert np.array_equal(folds(data, 2, 0) == 0, frame.index >= 500)


@pytest.mark.parametrize("classes", [False, True])
def test_random_walks_claim_no_skill(classes, tmp_path):
    frame = walks()
    if classes:
        frame["y"] = np.where(frame.y > frame.y.rolling(300, 1).mean(), "up", "down")
    run = pf.train(frame, label="y", **QUICK)
    assert headline(run)[0].startswith("On the latest 200 rows") and "by date" in run.notes[0]
    assert NO_SKILL in " ".join(cautions(run)) and not health_of(run).findings
    run.save(tmp_path / "run.npz")
    assert headline(pf.load(tmp_path / "run.npz")) == headline(run)
    assert pf.train(frame, label="y", time=False, **QUICK).evaluation.score > 0.6


def test_several_series_side_by_side_drift_too():
    shops = [walks(200, seed).assign(shop=f"shop {seed}") for seed in range(8)]
    frame = pd.concat(shops, ignore_index=True).sample(frac=1, random_state=0)
    held = hold_out(pf.dataset(frame, label="y"), 0.2, 0)
    assert held.sum() == 320 and frame.date[held].min() > frame.date[~held].max()


def test_tables_whose_order_does_not_matter_keep_the_random_split():
    rng = np.random.default_rng(0)
    frame = walks().assign(**{name: rng.normal(size=1000) for name in "abc"})
    frame["y"] = np.sin(3 * frame.a) + frame.b / 10
    plain = frame.drop(columns="date")
    grid = pd.DataFrame(np.mgrid[:30, :30].reshape(2, -1).T, columns=["a", "b"])
    tables = [
        frame,
        as_calendar(frame.copy()),
        plain.sort_values("y"),
        plain.assign(y=plain.a.round()).sort_values("a"),
        plain.assign(c=plain.a + plain.c / 100).sort_values("a"),
        plain.iloc[np.arange(1000) // 5],
        grid.assign(y=np.sin(grid.a / 3) * np.cos(grid.b / 3)),
    ]
    assert [pf.dataset(table, label="y").time_by for table in tables] == [""] * len(tables)
    named = pf.dataset(frame, label="y", time="date")
    assert np.array_equal(hold_out(named, 0.2, 0), frame.index >= 800)
    with pytest.raises(pf.PlanefoldError, match="dates or numbers"):
        pf.dataset(frame.assign(date="soon"), label="y", time="date")


@pytest.mark.parametrize("trend", [0, 0.004])
def test_a_column_that_is_time_itself_does_not_wreck_the_model(trend):
    frame, day = walks(), np.arange(1000)
    frame["a"] = np.sin(day / 20) + frame.a.diff().fillna(0) / 10
    frame["y"] = 2 * frame.a + trend * day + frame.y.diff().fillna(0) / 5
    frame = frame[["a", "y", "date"]].assign(year=frame.date.dt.year, day=day)
    run = pf.train(frame, label="y")
    assert run.data.time_by == "date" and run.evaluation.score > (0.85 if trend else 0.97)
    assert any("year moves only with time" in note for note in run.notes) == (not trend)


def test_brief_subjects_are_the_latest_and_lasting_ones_are_split_by_time():
    frame = walks()
    brief = pf.dataset(frame.assign(visit_id=frame.index // 7), label="y")
    assert np.array_equal(hold_out(brief, 0.2, 0), frame.index >= 798)
    lasting = pf.dataset(frame.assign(store_id=frame.index % 10), label="y")
    assert lasting.groups is None and "split by time alone" in lasting.left_out[-1]


@pytest.mark.parametrize(
    ("file", "label"),
    [
        ("penguins.csv", "species"),
        ("penguins_raw.csv", "Species"),
        ("ENB2012_data.xlsx", "Y1"),
        ("auto_imports.csv", 26),
        ("mushrooms.csv", "type"),
        ("winequality-red.csv", "quality"),
    ],
)
def test_public_tables_that_are_only_sorted_keep_their_split(shared, file, label):
    assert pf.dataset(shared / "tables" / file, label=label).time_by == ""


@pytest.mark.parametrize("name", ["zip", "Postcode", "billing_zip_code"])
def test_postcodes_are_categories_unless_a_model_takes_them_as_numbers(name):
    from sklearn.linear_model import LinearRegression

    frame = walks(200)[["a", "y"]].assign(**{name: 94100 + np.arange(200) % 30})
    assert len(pf.dataset(frame, label="y").schema[1].categories) == 30
    X = frame[["a", name]]
    for model in LinearRegression().fit(X, frame.y), LinearRegression().fit(X.values, frame.y):
        run = pf.from_model(model, frame, label="y")
        np.testing.assert_allclose(run.decisions, X.values @ model.coef_ + model.intercept_)
