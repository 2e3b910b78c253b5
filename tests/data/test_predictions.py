import csv
import io

import numpy as np
import pytest
from scipy.special import expit

import planefold as pf
from planefold.data.predictions import predictions_csv


def network(activation="sigmoid", classes=("low", "high")):
    return pf.Network([pf.Layer([[2.0], [-1.0]], [0.0], activation)], ["a", "b"], classes)


def predict(net, path, **options):
    out = io.StringIO()
    counts = predictions_csv(net, path, out, **options)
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


def test_many_rows_stay_in_order(write, tmp_path):
    X = np.random.default_rng(0).integers(-999, 999, (400_000, 2))
    path = write("a,b\n" + "".join(f"{a},{b}\n" for a, b in X.tolist()))
    predictions_csv(network("identity", ()), path, tmp_path / "out.csv")
    found = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)
    assert np.array_equal(found, np.c_[X, X @ [2, -1]])


def test_a_mistake_loses_nothing(write):
    table, out = write("a,c\n1,2\n"), write("kept", "out.csv")
    with pytest.raises(pf.PlanefoldError, match="lacks b"):
        predictions_csv(network(), table, out)
    with pytest.raises(pf.PlanefoldError, match="also an input"):
        predictions_csv(network(), table, table)
    assert (out.read_text(), table.read_text()) == ("kept", "a,c\n1,2\n")
