import numpy as np
import pytest
from runs import run, table
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import planefold as pf
from planefold.run.scores import auc, wilson


def test_auc_counts_ties_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    y, leads = rng.integers(2, size=200), rng.integers(5, size=200)
    assert auc(np.c_[0 * y, leads + y], y) == pytest.approx(roc_auc_score(y, leads + y))
    assert auc(np.c_[y, y], 0 * y) is None


@pytest.mark.parametrize("right", [0, 7, 10])
def test_the_interval_is_wilsons(right):
    wanted = binomtest(right, 10).proportion_ci(method="wilson")
    found = wilson(right / 10, 10)
    np.testing.assert_allclose(found, wanted, atol=1e-3)


def test_the_summary_sets_the_score_beside_guessing_and_a_linear_model():
    trained, frame = run("mixed"), table()
    facts, test, y = trained.summary(), trained.held_out, frame.churn.to_numpy()
    assert facts["test_auc"] == pytest.approx(roc_auc_score(y[test], trained.network(frame)[test]))
    assert facts["baselines"]["guess"] == np.mean(y[test] == np.bincount(y[~test]).argmax())
    X = np.c_[frame.plan == "monthly", frame.calls, frame.spend.fillna(50)]
    linear = LogisticRegression().fit(X[~test], y[~test]).score(X[test], y[test])
    assert facts["baselines"]["linear"] == pytest.approx(linear, abs=0.05)


def test_an_imported_models_linear_rival_is_cross_validated():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(90, 80)), np.arange(90) % 2
    facts = pf.from_model(LogisticRegression(C=100).fit(X, y), (X, y)).summary()
    assert (facts["score"], facts["auc"]) == (1, 1)
    assert facts["baselines"]["linear"] < 0.66


def test_the_linear_rival_of_a_model_with_no_weights_reads_categories_as_such():
    from sklearn.dummy import DummyClassifier

    frame = table()[["plan", "noise"]]
    y = frame.plan == "monthly"  # Its code lies between the others'.
    facts = pf.from_model(DummyClassifier().fit(frame, y), (frame, y)).summary()
    assert facts["baselines"]["linear"] == 1
