import csv
import io
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax

import planefold as pf
from planefold.data.options import Reading
from planefold.data.predictions import network_predictions, rows_to_predict, write_predictions
from planefold.network import Encoder, Feature


def network(activation="sigmoid", classes=("low", "high")):
    return pf.Network([pf.Layer([[2.0], [-1.0]], [0.0], activation)], ["a", "b"], classes)


def predict(net, path, **options):
    out = io.StringIO()
    file = rows_to_predict(path, Reading(), net.features)
    write_predictions(file, added := network_predictions(net, file.table, **options), out)
    counts = len(file.table), len(file.table) - len(added.rows)
    return list(csv.reader(io.StringIO(out.getvalue(), newline=""))), counts


def test_every_row_keeps_its_place_and_its_cells(write):
    path = write('note;B;a\n"x, ""y""";1,5;2\nz;?;1\n;;\n007;3;-1,50\nhuge;0;1e308\n')
    rows, counts = predict(network(), path, label="level")
    assert [row[:4] for row in rows] == [
        ["note", "B", "a", "predicted level"],
        ['x, "y"', "1,5", "2", "high"],
        ["z", "?", "1", ""],
        ["", "", "", ""],
        ["007", "3", "-1,50", "low"],
        ["huge", "0", "1e308", ""],
    ]
    assert rows[0][4:] == ["P(low)", "P(high)"]
    assert list(map(float, rows[1][4:])) == pytest.approx(expit([-2.5, 2.5]), rel=1e-6)
    assert {len(row) for row in rows} == {6}
    assert counts == (4, 2)


@pytest.mark.parametrize(
    ("body", "answers"),
    [
        ("<0.1,<0.1\n8,2\n1,2\n", ["0.1", "14.0", "0.0"]),
        ("low,low\n8,2\n1,2\n", ["", "14.0", "0.0"]),
        ("1,1\n" * 6 + "6,6\n", ["1.0"] * 6 + ["6.0"]),
        ("1,1\n2,2\n3,3\nSum,6\nSource: x\n,\n", ["1.0", "2.0", "3.0", "", "", ""]),
        ("1,1\n\n2,2\n\n\n", ["1.0", None, "2.0"]),
    ],
)
def test_one_row_out_for_each_row_in(write, body, answers):
    rows, _ = predict(network("identity", ()), write("a,b\n" + body))
    assert [row[2] if row else None for row in rows[1:]] == answers


def test_cells_are_converted_to_the_networks_units(write):
    schema = [Feature("a", unit="kg"), Feature("b")]
    net = pf.Network(network("identity").layers, ["a", "b"], (), schema=schema)
    rows, _ = predict(net, write("a,b\n1500 g,0\n2,0\n3 kg,1.2K\n"))
    assert [float(row[2]) for row in rows[1:]] == [3, 4, -1194]
    for line, cell in [("3 m,1", "3 m"), ("3,12%", "12%"), ("3 stone,1", "3 stone")]:
        with pytest.raises(pf.PlanefoldError, match=f"Row 1 of column .* holds {cell}"):
            predict(net, write(f"a,b\n{line}\n"))


def test_gaps_unseen_categories_and_extra_columns(write, capsys):
    encoder = Encoder([("x", (0,)), ("one_hot", (1, 0))], [0, 0], [1, 1], fill=[10, -1])
    schema = [Feature("a"), Feature("b", ("red", "blue"))]
    net = pf.Network(network("identity").layers, ["a", "b"], (), input_map=encoder, schema=schema)
    path = write("a,b\n1,Red\n,red\n1,pink\n?,\n1,\n")
    rows, counts = predict(net, path, why=lambda X: [f"={code}, so" for code in X[:, 1]])
    assert [row[2] for row in rows] == ["prediction", "1.0", "19.0", "2.0", "", "2.0"]
    assert [row[3] for row in rows[:5]] == ["why", "'=0.0, so", "'=0.0, so", "'=-1.0, so", ""]
    said = capsys.readouterr().err
    assert counts == (5, 1)
    assert "has not seen pink: row 3" in said
    assert "2 rows with gaps" in said


def test_regression_on_one_row(write):
    rows, _ = predict(network("identity", ()), write("a,b\n0.1,3\n"))
    assert rows == [["a", "b", "prediction"], ["0.1", "3", repr(2 * 0.1 - 3)]]


def test_no_readable_row(write):
    rows, counts = predict(network("step"), write("a,b\n1,\n,2\n"))
    assert (rows[1:], counts) == ([["1", "", ""], ["", "2", ""]], (2, 2))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+2", "@SUM(A1)", " =1", "\t=1", "＝1"])
def test_text_never_becomes_a_formula(write, text):
    path = write(f'a,b,"{text}"\n-1.5e3,+2,"{text}"\n')
    (header, row), _ = predict(network("step", (text, "other")), path)
    assert row == ["-1.5e3", "+2", "'" + text, "'" + text]
    assert header[2] == "'" + text.strip()


def test_many_rows_stay_in_order(write):
    X = np.random.default_rng(0).integers(-999, 999, (50_000, 2))
    path = write("a,b\n" + "".join(f"{a},{b}\n" for a, b in X.tolist()))
    found = np.array(predict(network("identity", ()), path)[0][1:], float)
    assert np.array_equal(found, np.c_[X, X @ [2, -1]])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_being_stopped_leaves_nothing_behind(write, tmp_path):
    table, run = write("weight (g),diameter (cm)\n150,7\n"), tmp_path / "run.npz"
    pf.train("fruit", epochs=1, restarts=1).save(run)
    # The signal comes while the draft is open and the table is read.
    code = (
        "import signal, planefold.cli as cli, planefold.data.predictions as p;"
        "p.value_lines = lambda _: signal.raise_signal(signal.SIGTERM); cli.main()"
    )
    command = [sys.executable, "-c", code, "predict", run, table, "-o", tmp_path / "out.csv"]
    assert subprocess.run(command, env=os.environ | {"TMPDIR": str(tmp_path)}).returncode == 143
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.npz", "table.csv"]


@pytest.mark.parametrize("kind", ["parquet", "ndjson"])
@pytest.mark.parametrize("more", [{}, {"tags": [[1], [2]]}])
def test_a_programs_values_are_written_out_again(tmp_path, kind, more):
    frame = pl.DataFrame({"a": [1.5, None], "b": [-1, 2], "^note$": ["=1;2", None], **more})
    getattr(frame, f"write_{kind}")(tmp_path / "t")
    rows, _ = predict(network("identity", ()), tmp_path / "t")
    assert [[*row[:3], row[-1]] for row in rows] == [
        ["a", "b", "^note$", "prediction"],
        ["1.5", "-1", "'=1;2", "4.0"],
        ["", "2", "", ""],
    ]


@pytest.mark.parametrize(
    "text", ["a,b\n3,1\n", "id,a,note,b,label\n7,3,x,1,0\n", "x,y\n3,1\n4,1\n5,1\n6,1\n7,1\n"]
)
def test_a_model_with_no_names_takes_columns_in_order(write, capsys, text):
    rows, _ = predict(pf.Network(network("identity").layers, classes=()), write(text))
    assert float(rows[1][-1]) == 2 * 3 - 1
    assert f"taken as: {'x, y' if text[0] == 'x' else 'a, b'}." in capsys.readouterr().err


@pytest.mark.parametrize("text", ["a,b,c\n1,2,3\n", "a,label\n1,0\n", "id,a\n1,2\n"])
def test_position_is_not_guessed_among_other_columns(write, text):
    with pytest.raises(pf.PlanefoldError, match="takes 2 inputs and does not name them"):
        predict(pf.Network(network().layers), write(text))


def test_logits_become_probabilities(write):
    table = write("a,b\n1,3\n900,0\n")
    rows, _ = predict(network("identity"), table)
    assert np.array(rows)[1:, 3:].astype(float) == pytest.approx(expit([[1, -1], [-1800, 1800]]))
    weights = np.array([[1.0, 0, -1], [0, 1, 2]])
    rows, _ = predict(pf.Network([pf.Layer(weights, [0, 0, 0], "identity")], ["a", "b"]), table)
    assert rows[0][3:] == ["P(0)", "P(1)", "P(2)"]
    expected = softmax([[1, 3], [900, 0]] @ weights, axis=1)
    assert np.array(rows)[1:, 3:].astype(float) == pytest.approx(expected)
