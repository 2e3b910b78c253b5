import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from torch import nn

import planefold as pf
from planefold.data import sources

NUMBERS = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["a", "b"])
TABLE = NUMBERS.assign(constant=1, town=["Oslo", "Rome"] * 15, label=np.arange(30) % 3)
DUMMIES = pd.get_dummies(TABLE[["a", "town"]])


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (nn.Linear(3, 3), {"drop": "town"}),
        (nn.Sequential(nn.LayerNorm(2), nn.Linear(2, 3)), {}),
        (LogisticRegression().fit(DUMMIES, TABLE.label), {}),
        (KNeighborsClassifier().fit(DUMMIES, TABLE.label), {}),
    ],
)
def test_a_file_is_parsed_once(model, options, tmp_path, monkeypatch):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    read, calls = sources.read_file, []
    monkeypatch.setattr(sources, "read_file", lambda *given: calls.append(1) or read(*given))
    assert len(pf.from_model(model, tmp_path / "t.csv", **options).data) == 30
    assert len(calls) == 1
