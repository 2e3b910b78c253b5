import numpy as np
import pandas as pd
import pytest
from runs import run, table

import planefold as pf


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
