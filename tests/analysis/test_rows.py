import numpy as np
import pandas as pd
import polars as pl
import pytest
import runs
from recordings import recorded
from scipy.special import softmax

import planefold as pf


@pytest.mark.parametrize("threshold", [0.5, 0.1])
def test_a_classifiers_rows(threshold):
    run = runs.run("mixed").with_threshold(threshold)
    table, chance = run.table(), run.network(run.data.X)[:, 0]
    assert table["row"].tolist() == list(range(1, 301))
    assert table["label"].tolist() == runs.table().churn.tolist()
    assert table["prediction"].tolist() == (chance > threshold).tolist()
    assert table["confidence"] == pytest.approx(np.where(chance > threshold, chance, 1 - chance))
    assert table["held_out"].sum() == 60
    assert pd.DataFrame(table).shape == pl.DataFrame(table).shape == (300, len(table))


def test_a_recordings_confidence_is_its_probability_at_any_threshold():
    scores, y = np.array([[2.0, 0], [0.5, 0], [0, 1]]), np.array([0, 1, 1])
    texts = np.array(["bad", "so so", "good"], object)
    run = recorded({"last": scores}, y, examples=texts, scores=scores).with_threshold(0.3)
    table = run.table()
    assert table["name"].tolist() == texts.tolist()
    assert table["prediction"].tolist() == ["class 0", "class 1", "class 1"]
    assert table["confidence"] == pytest.approx(softmax(scores, axis=1)[[0, 1, 2], y])


def test_only_the_columns_that_apply():
    wave = runs.run("wave")
    assert list(wave.table()) == ["row", "label", "prediction", "held_out"]
    assert wave.table()["prediction"].tolist() == wave.network(wave.data.X)[:, 0].tolist()
    unlabelled = pf.from_model(runs.run("fruit").network, runs.run("fruit").data.X)
    assert list(unlabelled.table()) == ["row", "prediction", "confidence"]
    assert "prediction" not in recorded({"a": np.eye(4)}, np.arange(4) % 2).table()
    with pytest.raises(pf.PlanefoldError, match="needs data"):
        pf.Run(runs.run("bare")).table()


def test_rows_keep_their_numbers_and_the_table_is_the_users_own():
    run = runs.run("penguins")
    assert run.table()["row"][:4].tolist() == [1, 2, 3, 5]
    run.table()["row"][0] = 99
    assert run.data.row_numbers[0] == 1
