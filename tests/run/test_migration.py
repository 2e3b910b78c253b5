"""Runs that each release saved, with the outputs that it gave for them."""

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


def test_a_table_run_of_format_2_opens_whole():
    run, table = pf.load(HERE / "format2_table.npz"), pd.read_csv(HERE / "format2_table.csv")
    assert run.data.features == ("plan", "calls", "spend", "branch", "noise", "weight")
    assert run.data.schema[0].categories == ("for life", "monthly", "yearly")
    assert run.data.schema[5].unit == "kg" and run.data.row_names.tolist() == table.who.tolist()
    np.testing.assert_array_equal(run.data.X[:, 2], table.spend)
    np.testing.assert_array_equal(run.held_out, np.arange(40) < 9)
    np.testing.assert_allclose(run.network(table)[:, 0], table["output"], rtol=1e-9)
    np.testing.assert_allclose(run.at(0)(table)[:, 0], table["first output"], rtol=1e-9)
    np.testing.assert_array_equal(run.decisions, table["output"] > 0.3)


def test_a_recording_of_format_2_opens_whole():
    run = pf.load(HERE / "format2_recording.npz")
    assert [space.name for space in run.spaces] == ["a", "b"]
    np.testing.assert_array_equal(run.spaces[1].values, np.arange(12).reshape(6, 2))
    assert run.decisions.tolist() == run.head.decisions.tolist() == [0, 0, 0, 1, 1, 1]
    assert "".join(run.data.examples) == "uvwxyz" and run.data.y.tolist() == [0, 0, 0, 1, 1, 0]
    assert run.model.pictures[:, 0, 0, 0].tolist() == [0, 1, 2, 3, 4, 5]
    (first, early), (last, _) = run.model.checkpoints
    assert (first, last) == (0.5, 2) and not early.layers[1].values.any()


def test_a_recording_of_format_3_keeps_its_groups_times_and_shares():
    run = pf.load(HERE / "format3_text.npz")
    assert (run.data.groups.tolist(), run.data.group_by) == ([0, 0, 1, 2], "author")
    assert (run.data.times.tolist(), run.data.time_by) == ([3, 1, 2, 0], "day")
    assert run.decisions.tolist() == [0, 1, 1, 1] and not run.model.gives_probabilities
    shares = pf.contributions(run, rows=3)
    assert (shares.parts, shares.values[0].tolist(), shares.base[0]) == (
        [("d", "e")],
        [1, 0.5],
        0.5,
    )


def test_a_lens_of_format_3_opens_whole():
    lens = pf.load(HERE / "format3_lens.npz").lens
    assert (lens.prompt, lens.tokens, lens.focus, lens.cap) == ("a b", ["a", " b"], 1, 30)
    assert lens.words[:, 1].tolist() == [[" x", " y", " z"], [" z", " y", " x"]]
    assert lens.probabilities[1, 1].tolist() == [0.5, 0.3, 0.2] and lens.steps_a_block == 2
    last = lens.vocabulary[2]
    assert lens.points[2, 1] @ last.vector + last.bias == 17.2
