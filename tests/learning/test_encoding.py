"""Training on categories and gaps."""

from dataclasses import replace

import numpy as np
import pytest

import planefold as pf
from planefold.data.dataset import Dataset
from planefold.learning import encoding, losses
from planefold.learning.encoding import fit_encoder, fit_fill
from planefold.network import UNSEEN, Feature

TOWNS = ("Ayr", "Bath", "Cork", "Deal", "Ely", "Fife")


def mixed(rows=300):
    """Price follows town, size, and whether size is known. Age and its gaps tell nothing."""
    rng = np.random.default_rng(0)
    town = rng.choice(3, rows, p=[0.6, 0.3, 0.1]).astype(float)
    size, age = rng.normal(50, 10, rows), rng.normal(30, 5, rows)
    y = 10 * town + size / 5
    size[:30], y[:30], age[30::9], town[40:42] = np.nan, y[:30] + 15, np.nan, (3, 4)
    schema = (Feature("town", TOWNS), Feature("size"), Feature("age"))
    return Dataset(np.column_stack([town, size, age]), y, ("town", "size", "age"), schema=schema)


@pytest.fixture(scope="module")
def run():
    return pf.train(mixed(), hidden="none", epochs=100, l2=0)


def test_rare_categories_are_pooled_and_only_telling_gaps_get_an_input():
    data, rows = mixed(), np.arange(300)
    names = fit_encoder(data, rows, (), fit_fill(data, rows)).names(data.schema)
    towns = ("town=Ayr", "town=Bath", "town=Cork", "town=Deal, Ely")
    assert names == (*towns, "size", "size is missing", "age")


@pytest.mark.parametrize(("cells", "inputs"), [(10**8, 500 + 20), (2000 * 120, 100 + 1 + 20)])
def test_categories_are_pooled_only_as_far_as_memory_asks(monkeypatch, cells, inputs):
    monkeypatch.setattr(encoding, "ONE_HOT_CELLS", cells)
    rows, counts = np.arange(2000), [500, *[2] * 10]
    schema = tuple(Feature(f"c{j}", tuple(range(count))) for j, count in enumerate(counts))
    names = tuple(feature.name for feature in schema)
    data = Dataset(rows[:, None] % counts * 1.0, rows * 1.0, names, schema=schema)
    assert len(fit_encoder(data, rows, (), fit_fill(data, rows)).terms) == inputs


def test_derived_features_are_made_of_numbers_alone():
    network = pf.train(mixed(), hidden="none", epochs=1, derived="product").network
    assert [name for name in network.input_names if "·" in name] == ["size′·age′"]


def test_categories_and_gaps_are_learnt_and_the_reported_loss_is_the_networks(run):
    test = run.data.subset(run.held_out)
    loss = losses.loss(run.network, test.X, test.y)
    assert loss < 0.05 * test.y.var()
    assert run.history.test_loss[-1] == pytest.approx(loss, rel=1e-3)
    assert run.network.schema == run.data.schema


def test_a_category_with_no_input_has_the_average_effect(run):
    towns = run.data.X[~run.held_out, 0]
    towns = towns[run.network.encode(run.data.X[~run.held_out])[:, :-3].any(axis=1)]
    average = run.network.predict([[town, 50, 30] for town in towns]).mean()
    unknown = run.network.predict([[town, 50, 30] for town in (5, UNSEEN, np.nan)])
    assert unknown == pytest.approx(average)


def test_held_out_rows_do_not_shape_the_network(run):
    X = run.data.X.copy()
    X[run.held_out] = 5, 1e3, np.nan
    other = pf.train(replace(run.data, X=X, held_out=run.held_out), **run.settings)
    assert np.array_equal(other.network.parameters, run.network.parameters)


def test_clean_numbers_need_no_encoder_and_a_gap_is_the_median():
    run = pf.train("fruit", hidden=2, epochs=5)
    median = np.quantile(run.data.X[~run.held_out, 0], 0.5, method="lower")
    assert run.network.input_map is None
    assert np.array_equal(run.network([[np.nan, 3]]), run.network([[median, 3]]))


def test_the_formula_states_categories_and_gaps(run):
    text = run.network.formula()
    assert "*[town=Bath]" in text
    assert "*[size is missing]" in text
    assert "A gap in size counts as" in text
    assert r"[\text{town=Bath}]" in run.network.formula(latex=True)
