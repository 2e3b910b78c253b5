import numpy as np
import pandas as pd
import pytest
from runs import run, table

import planefold as pf
from planefold.analysis.column_groups import categories_of


def changed(frame, row, change):
    return pd.DataFrame([frame.iloc[row - 1].to_dict() | change])


def test_every_change_flips_the_answer_with_values_that_exist():
    trained, frame = run("mixed"), table()
    before = trained.network.predict(frame)
    for row in range(1, 60):
        change = pf.counterfactual(trained, row=row)
        assert trained.network.predict(changed(frame, row, change))[0] != before[row - 1]
        assert all(value in set(frame[name]) for name, value in change.items())
        assert isinstance(change.get("calls", 0), int)


def test_kept_columns_are_left_alone():
    trained = run("mixed")
    changes = [pf.counterfactual(trained, row, keep=["plan", "calls"]) for row in range(1, 30)]
    assert any(changes) and None in changes
    assert not any({"plan", "calls"} & set(change or ()) for change in changes)
    assert pf.counterfactual(trained, 1, keep=trained.data.features) is None


def test_the_change_is_the_smallest_for_a_known_rule():
    grid = np.stack(np.meshgrid(range(10), range(10)), axis=-1).reshape(-1, 2)
    rule = pf.Network([pf.Layer([[3], [1]], [-20.5], "sigmoid")], ["a", "b"])
    data = pf.dataset(pd.DataFrame(grid, columns=["a", "b"]), rule.predict(grid))
    row = int(np.flatnonzero((grid == [4, 3]).all(axis=1))[0]) + 1
    assert pf.counterfactual(pf.Run(rule, data), row) == {"a": 6}
    assert pf.counterfactual(pf.Run(rule, data), row, keep="a") == {"b": 9}


def test_a_chosen_class_or_value_is_reached():
    fruit, bumps = run("fruit"), run("bumps")
    row = dict(zip(fruit.data.features, fruit.data.X[0], strict=True))
    for wanted in fruit.classes:
        change = pf.counterfactual(fruit, 1, to=wanted)
        assert fruit.network.predict(list((row | change).values()))[0] == wanted
    low = int(bumps.decisions.argmin())
    row = dict(zip(bumps.data.features, bumps.data.X[low], strict=True))
    goal = np.median(bumps.decisions)
    assert (
        bumps.network.predict(list((row | pf.counterfactual(bumps, low + 1, to=goal)).values()))
        > goal
    )
    with pytest.raises(pf.PlanefoldError, match="to="):
        pf.counterfactual(bumps, 1)


@pytest.mark.parametrize(("file", "label"), [("german.csv", 21), ("mlc_churn.csv", "churn")])
def test_real_rows_flip_and_stay_near(shared, file, label):
    trained = pf.train(shared / "tables" / file, label=label)
    data, X = trained.data, trained.data.X
    is_text = np.array([bool(feature.categories) for feature in data.schema])

    def gower(rows, x):
        return np.where(is_text, rows != x, np.abs(rows - x) / np.ptp(X, axis=0)).sum(axis=-1)

    ours, nearest = [], []
    for place in range(0, 1000, 20):
        if change := pf.counterfactual(trained, place + 1):
            new = X[place].copy()
            for name, value in change.items():
                column = data.features.index(name)
                new[column] = data.schema[column].encode([value])[0]
            assert trained.network.decide(new)[0] != trained.decisions[place]
            ours.append(gower(new, X[place]))
            nearest.append(gower(X[trained.decisions != trained.decisions[place]], X[place]).min())
    assert len(ours) >= 48
    assert np.mean(ours) < np.mean(nearest) / 2


def test_near_copies_change_together_or_not_at_all():
    frame = table().dropna(ignore_index=True)
    frame = frame.assign(tax=(0.2 * frame.spend).round(2), hours=3 * frame.calls)
    trained = pf.train(frame, label="churn", hidden=[4], epochs=60)
    changes = {row: pf.counterfactual(trained, row, keep="Plan") for row in range(1, 60)}
    assert any("hours" in (change or ()) for change in changes.values())
    for row, change in changes.items():
        new = changed(frame, row, change or {})
        assert new.hours[0] == 3 * new.calls[0] and new.tax[0] == round(0.2 * new.spend[0], 2)
        assert not change or trained.network.predict(new)[0] != trained.decisions[row - 1]
        assert "calls" not in (pf.counterfactual(trained, row, keep="hours") or ())


def dummies(**options):
    frame = table().dropna(ignore_index=True)
    return pd.get_dummies(frame, columns=["plan", "branch"], **options)


@pytest.mark.parametrize("drop_first", [False, True])
def test_columns_of_0_and_1_that_spell_a_category_are_one(drop_first):
    frame = dummies(drop_first=drop_first).sample(frac=1, axis=1, random_state=0)
    trained = pf.train(frame, label="churn", hidden=[4], epochs=60)
    plans, count = frame.columns[frame.columns.str.startswith("plan")], 0
    for row in range(1, 101):
        change = pf.counterfactual(trained, row, keep="calls,spend,noise")
        if not change:
            continue
        new = changed(frame, row, change)
        assert new[plans].sum(axis=1)[0] in ((0, 1) if drop_first else (1,))
        assert trained.network.predict(new)[0] != trained.decisions[row - 1]
        count += not set(change).isdisjoint(plans)
    assert count > 10
    kept = [pf.counterfactual(trained, row, keep="plan,calls") or () for row in range(1, 20)]
    assert any(kept) and all(map(set(plans).isdisjoint, kept))
    shares = pf.contributions(trained)
    branch = "branch_south" if drop_first else "branch"
    assert set(shares.features) == {"plan", "calls", "spend", "noise", branch}
    sums = trained.network.trace(trained.data.X)[-1][0][:, 0]
    np.testing.assert_allclose(shares.base + shares.values.sum(axis=1), sums, atol=1e-9)


def test_flags_that_merely_never_meet_and_like_names_are_no_category():
    rng, rows = np.random.default_rng(0), np.arange(300)
    frame = pd.DataFrame({"has_cat": rng.random(300) < 0.5, "has_dog": rng.random(300) < 0.5})
    frame = frame.assign(rare_a=rows < 5, rare_b=rows > 294, y=rng.normal(size=300))
    assert [g.columns for g in categories_of(pf.dataset(frame))] == [(0,), (1,), (2,), (3,)]


@pytest.mark.parametrize(
    "keep",
    [
        {"calls": (3, 5), "spend": (None, 60), "plan": ["yearly", "monthly"], "noise": None},
        "calls=3:5, spend=:60, plan=yearly|monthly, noise",
    ],
)
def test_a_change_stays_in_the_permitted_range(keep):
    trained, frame = run("mixed"), table()
    changes = {row: pf.counterfactual(trained, row, keep=keep) for row in range(1, 80)}
    new = pd.DataFrame([change for change in changes.values() if change])
    assert set(new.calls.dropna()) == {3, 4, 5} and new.spend.max() <= 60
    assert set(new.plan.dropna()) == {"yearly", "monthly"} and "noise" not in new
    for row, change in changes.items():
        after = trained.network.predict(changed(frame, row, change or {}))[0]
        assert not change or after != trained.decisions[row - 1]


@pytest.mark.parametrize(
    ("keep", "words"),
    [({"calls": (5, 3)}, "lowest and highest"), ("calls=3", "30:45"), ({"plan": "free"}, "yearly")],
)
def test_a_bad_range_is_refused(keep, words):
    with pytest.raises(pf.PlanefoldError, match=words):
        pf.counterfactual(run("mixed"), 1, keep=keep)
