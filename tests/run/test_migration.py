"""Runs that the first release saved, with the outputs that it gave for them."""

from pathlib import Path

import numpy as np
import pandas as pd

import planefold as pf

HERE = Path(__file__).parent
TABLE = pd.read_csv(HERE / "format1_text.csv")


def test_dummies_become_their_columns_and_give_the_same_outputs(tmp_path):
    run = pf.load(HERE / "format1_text.npz")
    assert run.network.features == run.data.features == ("soil", "girth", "shade", "age>=3")
    assert [f.categories for f in run.data.schema] == [
        ("clay", "loam", "pH<=5"),
        (),
        ("yes", "not yes"),
        (),
    ]
    np.testing.assert_allclose(run.network(run.data.X)[:, 0], TABLE["text output"], rtol=1e-12)
    np.testing.assert_allclose(run.network(TABLE)[:, 0], TABLE["text output"], rtol=1e-12)
    np.testing.assert_allclose(run.at(-1)(TABLE)[:, 0], TABLE["text output"], rtol=1e-12)
    run.save(tmp_path / "again.npz")
    assert (pf.load(tmp_path / "again.npz").network(TABLE) == run.network(TABLE)).all()


def test_products_of_dummies_give_the_same_outputs():
    run = pf.load(HERE / "format1_derived.npz")
    np.testing.assert_allclose(run.network(run.data.X)[:, 0], TABLE["derived output"], rtol=1e-12)
