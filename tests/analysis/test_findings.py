"""Findings with sizes: planted ones are stated with the data's own figures, and noise has none."""

import re

import numpy as np
import pandas as pd
import pytest

import planefold as pf
from planefold.analysis.column_groups import column_groups
from planefold.analysis.findings import Findings
from planefold.report.columns import summary


def noise(seed=0, rows=2000):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": rng.integers(18, 90, rows), "spend": rng.lognormal(3, 1, rows)})
    frame = frame.assign(size=rng.normal(size=rows), town=rng.choice(list("abcdefgh"), rows))
    return frame, rng


def findings(frame):
    """Findings read only the data and the split, so the network need not have learnt."""
    run = pf.train(frame, label="y", hidden="none", epochs=0)
    return Findings(run), column_groups(run.data)


@pytest.mark.parametrize("classes", [False, True])
def test_noise_seldom_gives_any(classes):
    count = 0
    for seed in range(10):
        frame, rng = noise(seed)
        y = rng.integers(2, size=2000) if classes else rng.lognormal(size=2000)
        found, groups = findings(frame.assign(y=y))
        count += sum(map(bool, [*map(found.of, groups), found.pair(groups)]))
    assert count <= 1  # Of 50 tries, each at one in 100.


def test_a_step_a_band_and_categories_are_stated_with_the_datas_figures():
    frame, rng = noise()
    parts = {
        "age is 67 or more": frame.age >= 67,
        "size is at least −0.5 and under 0.5": frame["size"].between(-0.5, 0.5),
        "town is b or f": frame.town.isin(["b", "f"]),
    }
    frame["cost"] = 20_000 + 9000 * sum(parts.values()) + rng.normal(0, 500, 2000)
    said = summary(pf.train(frame, label="cost"))
    assert len(said) == 4
    for words, rows in parts.items():
        inside, outside = (f"{round(frame.cost[m].mean(), -2):,.0f}" for m in (rows, ~rows))
        assert f"Where {words}, cost averages {inside}, against {outside} elsewhere." in said


def test_a_cut_is_not_made_in_a_thin_tail():
    frame, rng = noise()
    found, groups = findings(frame.assign(y=frame.spend**2 + rng.normal(size=2000)))
    assert (frame.spend >= found.of(groups[1]).condition.low).mean() >= 0.04


def test_what_holds_only_on_the_training_rows_is_not_found():
    frame, rng = noise()
    held_out = np.arange(2000) < 400
    frame["y"] = (frame.age > 50) * ~held_out + rng.normal(0, 0.1, 2000)
    run = pf.train(frame, label="y", held_out=held_out, hidden="none", epochs=0)
    assert Findings(run).of(column_groups(run.data)[0]) is None


def test_a_gap_can_be_the_finding():
    frame, rng = noise()
    is_gap = rng.random(2000) < 0.2
    frame = frame.assign(spend=frame.spend.mask(is_gap), y=rng.random(2000) < 0.1 + 0.6 * is_gap)
    share = f"{frame.y[is_gap].mean():.0%} of rows, against {frame.y[~is_gap].mean():.0%}"
    assert re.match(f"Where spend is missing, y is \\w+ in {share}", summary(pf.train(frame))[1])


@pytest.mark.parametrize("classes", [False, True])
def test_effects_that_only_add_up_are_no_pair_even_of_related_columns(classes):
    frame, rng = noise(rows=5000)
    frame["size"] += frame.age / 20
    y = frame.age / 12 + 1.5 * frame["size"] - 11 + rng.logistic(size=5000)
    found, groups = findings(frame.assign(y=y > 0 if classes else y))
    assert found.of(groups[0]) and found.pair(groups) is None


def test_one_column_changes_anothers_effect():
    frame, rng = noise()
    in_town, is_old = frame.town == "c", frame.age >= 60
    found, groups = findings(frame.assign(y=(y := 5 * in_town * is_old + rng.normal(size=2000))))
    pair = found.pair(groups[::-1])
    assert (pair.context.codes, pair.condition.low) == ((2,), 60)
    wanted = [y[a & b].mean() for a in (in_town, ~in_town) for b in (is_old, ~is_old)]
    np.testing.assert_allclose([*pair.means, *pair.elsewhere], wanted)


def test_public_tables(shared):
    churn = summary(pf.train(shared / "tables" / "mlc_churn.csv", label="churn"))
    calls = "number_customer_service_calls is 4 or more, churn is yes in 50% of rows, against 11%"
    assert f"Where {calls} elsewhere." in churn
    costs = summary(pf.train(shared / "tables" / "insurance.csv", label="charges"))
    assert costs[-1].startswith(
        "Where smoker is yes, charges averages 41,600 if bmi is 30 or more, and 21,400 if not."
    )
