from itertools import combinations
from math import comb

import numpy as np
import pytest
from runs import run, table

import planefold as pf
from planefold.analysis.column_groups import categories_of
from planefold.analysis.effects import Effects
from planefold.analysis.shapley import Shapley, default_background
from planefold.scene import control
from planefold.scene.formula import Evaluator


def score_of(network, chosen=1):
    """The score that is explained, from the network's public outputs."""

    def score(X):
        outputs = network(X)
        if not network.classes:
            return outputs[:, 0]
        chance = outputs[:, chosen] if outputs.shape[1] > 1 else outputs[:, 0]
        return np.log(chance) - np.log1p(-chance)

    return score


def by_definition(score, x, background):
    count, values = len(x), np.zeros(len(x))

    def worth(group):
        return score(np.where(np.isin(np.arange(count), group), x, background)).mean()

    for column in range(count):
        others = [c for c in range(count) if c != column]
        for size in range(count):
            for group in combinations(others, size):
                gain = worth([*group, column]) - worth(group)
                values[column] += gain / count / comb(count - 1, size)
    return values


@pytest.mark.parametrize("name", ["fruit", "wave", "bumps", "derived", "text"])
def test_few_columns_get_exact_values(name):
    trained, background = run(name), [3, 8, 20, 21]
    shares = pf.contributions(trained, rows=[1, 5], background=background)
    X = trained.data.X
    for values, place in zip(shares.values, (0, 4), strict=True):
        score = score_of(trained.network, trained.decisions[place] if name == "fruit" else 1)
        exact = by_definition(score, X[place], X[np.array(background) - 1])
        np.testing.assert_allclose(values, exact, atol=1e-4 * np.abs(exact).max())


def test_values_add_up_to_the_score_with_gaps_and_categories():
    trained = run("mixed")
    shares = pf.contributions(trained)
    assert shares.values.shape == trained.data.X.shape
    sums = trained.network.trace(trained.data.X)[-1][0][:, 0]
    np.testing.assert_allclose(shares.base + shares.values.sum(axis=1), sums, atol=1e-9)


def test_a_threshold_changes_no_value():
    data = pf.dataset(table(), label="churn")
    plain, moved = (pf.train(data, hidden=[2], epochs=3, threshold=t) for t in (None, 0.2))
    one, other = pf.contributions(plain, [1]), pf.contributions(moved, [1])
    np.testing.assert_allclose(one.values, other.values, atol=1e-5)
    assert one.base == pytest.approx(other.base)


@pytest.mark.parametrize("background", [3, 100])
def test_many_columns_come_within_four_percent_of_shap(background):
    import shap

    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 8))
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3:].sum(axis=1) / 3
    trained = pf.train((X, y), hidden=[16, 8], epochs=60, restarts=1)
    masker = shap.maskers.Independent(X[-background:], max_samples=background)
    exact = shap.explainers.Exact(score_of(trained.network), masker)(X[:8], silent=True).values
    values = pf.contributions(trained, range(1, 9), range(401 - background, 401)).values
    assert np.linalg.norm(values - exact) < 0.04 * np.linalg.norm(exact)


def test_planted_effects_are_recovered_and_noise_gets_little():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (1500, 7))
    planted = np.column_stack([3 * X[:, 0], 1.5 * X[:, 1] ** 2, np.sin(2 * X[:, 2])])
    trained = pf.train((X, planted.sum(axis=1) + rng.normal(0, 0.2, 1500)), hidden=[16], restarts=1)
    values = pf.contributions(trained, range(1, 301)).values
    sizes = np.abs(values).mean(axis=0)
    assert np.argsort(-sizes)[:3].tolist() == [0, 1, 2]
    assert sizes[3:].max() < sizes[2] / 10
    for column in range(3):
        assert np.corrcoef(values[:, column], planted[:300, column])[0, 1] > 0.98


@pytest.mark.parametrize("name", ["mixed", "derived"])
def test_a_formula_gives_the_same_values(name):
    trained = run(name)
    X, x = trained.data.X, control("x", trained.data.X[0])
    background = X[default_background(trained)]
    _, values = Shapley(
        Effects(trained.network, background, categories_of(trained.data)), background
    )(x[None], np.ones(1))
    for row in np.argsort(-np.isnan(X).sum(axis=1))[[0, -1]]:
        wanted = pf.contributions(trained, [row + 1]).values
        np.testing.assert_allclose(Evaluator({"x": X[row]})(values), wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "words"),
    [({"rows": [0]}, "Row 0 is not"), ({"background": []}, "at least one"), ({"of": 7}, "class")],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(pf.PlanefoldError, match=words):
        pf.contributions(run("mixed"), **options)
