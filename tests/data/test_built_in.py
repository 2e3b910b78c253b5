import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

import planefold as pf
from planefold.data.generated import BUILT_IN


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_set_is_what_its_entry_says(name):
    data, entry = pf.dataset(name), BUILT_IN[name]
    assert (data.features, data.label) == (entry.features, entry.label)
    assert (data.task == "regression") == (name in ("wave", "slope", "bumps"))
    assert data.X.shape == (len(data.y), len(data.features))
    assert list(data.classes) == sorted(data.classes)
    assert np.array_equal(data.X, pf.dataset(name).X)
    assert np.array_equal(data.X, pf.dataset(name, seed=1).X) == (not entry.options)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *[(name, {}) for name in ("band", "stripe", "ring", "xor", "moons", "spirals3")],
        ("spirals", {"turns": 1.75}),
        ("blobs", {"classes": 15}),
    ],
)
def test_classes_barely_overlap(name, options):
    data = pf.dataset(name, rows=20_000, **options)
    model = KNeighborsClassifier(15).fit(data.X[::2], data.y[::2])
    assert model.score(data.X[1::2], data.y[1::2]) >= 0.993


def test_fruit_has_its_stated_sizes():
    data = pf.dataset("fruit", rows=9000)
    for k, mean in enumerate([(130, 6), (140, 8), (155, 5)]):
        assert data.X[data.y == k].mean(axis=0) == pytest.approx(mean, abs=0.2)
        assert data.X[data.y == k].std(axis=0) == pytest.approx((3, 1), rel=0.05)


def test_spirals_follow_their_formula():
    data = pf.dataset("spirals3", noise=0)
    z = data.X @ [1, 1j]
    angle = 2 * np.pi * (0.45 * (abs(z) - 0.15) / 0.85 + data.y / 3)
    np.testing.assert_allclose(z / abs(z), np.exp(1j * angle))


def test_gates():
    a, b = pf.dataset("and").X.T.astype(bool)
    for name, truth in {"and": a & b, "or": a | b, "nand": ~(a & b)}.items():
        assert pf.dataset(name).labels.tolist() == truth.tolist()


def test_train_passes_on_the_number_of_classes():
    assert len(pf.train("blobs", classes=5, hidden=2, epochs=1).network.classes) == 5


def test_credits():
    assert "Synthetic" in pf.dataset("heart").credit
    assert "CC0" in pf.dataset("penguins").credit
    assert pf.dataset("penguins").counts.tolist() == [151, 68, 123]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("moons", {"turns": 2}, "turns cannot be set for moons"),
        ("penguins", {"rows": 10}, "rows cannot be set"),
        ("ring", {"sheet": 1}, "sheet cannot be set"),
        ("ring", {"rows": 10**12}, "rows must be"),
        ("ring", {"noise": float("nan")}, "noise must be"),
        ("ring", {"seed": -1}, "seed must be"),
        ("blobs", {"rows": 3, "classes": 5}, "at least 5 rows"),
        ("mons", {}, "Did you mean moons"),
    ],
)
def test_mistakes(name, options, message):
    with pytest.raises(pf.PlanefoldError, match=message):
        pf.dataset(name, **options)


def test_a_file_wins_only_when_spelt_as_a_path(write, monkeypatch):
    monkeypatch.chdir(write("a,y\n1,p\n5,q\n", "fruit").parent)
    assert (len(pf.dataset("fruit")), len(pf.dataset("./fruit"))) == (150, 2)
