"""Workbooks, Parquet, data frames, arrays and Datasets."""

import gzip
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import planefold as pf
from planefold import limits
from planefold.data.formats import workbook_xml
from planefold.network import Feature

COLUMNS = {
    "size": [1.234, None, 2.5, 0.125, 7.0],
    "legs": [6, 8, 4, 6, 2],
    "winged": [True, False, False, True, True],
    "town": ["Oslo", "Rome", None, "Oslo", "Lima"],
    "label": [3, 4, 4, None, 3],
}
ROWS = [list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]


def check(data):
    assert (data.features, repr(data.classes)) == (("size", "legs", "winged", "town"), "(3, 4)")
    assert data.schema[3].categories == ("Lima", "Oslo", "Rome")
    expected = [[1.234, 6, 1, 1], [np.nan, 8, 0, 2], [2.5, 4, 0, np.nan], [7, 2, 1, 0]]
    np.testing.assert_array_equal(data.X, expected)
    assert (data.rows_read, data.row_numbers.tolist()) == (5, [1, 2, 3, 5])


def save_book(path, **sheets):
    book = openpyxl.Workbook()  # Its first sheet stays empty.
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "frame", [pd.DataFrame(COLUMNS), pd.DataFrame(COLUMNS).convert_dtypes(), pl.DataFrame(COLUMNS)]
)
def test_frames(frame):
    check(pf.dataset(frame))
    check(pf.dataset((frame[list(COLUMNS)[:4]], frame["label"])))


def test_integers_that_numpy_lacks():
    check(pf.dataset(pl.DataFrame(COLUMNS).cast({"legs": pl.Int128})))


def test_an_arrow_table():
    check(pf.dataset(pa.table(COLUMNS)))


@pytest.mark.filterwarnings("ignore:Determining the column names")
def test_a_lazy_frame_is_refused():
    with pytest.raises(pf.PlanefoldError, match="Cannot read a LazyFrame"):
        pf.dataset(pl.LazyFrame(COLUMNS))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_json_lines(write, encoding, pack):
    records = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS[1:]]
    records[1]["size"] = float("nan")
    del records[2]["town"]
    records[4] = dict(reversed(records[4].items()))
    check(pf.dataset(write(pack("\r\n\r\n".join(map(json.dumps, records)).encode(encoding)))))


def test_json_lines_as_people_type_them(write):
    cells = ["yes", "no", "Yes ", "yes", "NA", "no"]
    lines = [json.dumps({"a": i / 8, "y": cell}) + "," for i, cell in enumerate(cells)]
    data = pf.dataset(write("\n".join(["```json", "// A survey", *lines, "```"])))
    assert data.labels.tolist() == ["yes", "no", "yes", "yes", "no"]


def test_numpy_files(tmp_path):
    X, y = np.random.default_rng(0).normal(size=(6, 4)), np.array([2, 0, 1, 1, 2, 0])
    np.save(tmp_path / "bare.npy", np.c_[X, y])
    np.save(tmp_path / "records.npy", np.rec.fromarrays([*X.T, y], names="a,b,c,d,label"))
    np.savez(tmp_path / "pair.npz", y=y, X=X)
    np.savez(tmp_path / "bare.npz", X, y)
    np.savez_compressed(tmp_path / "hot.npz", images=X.reshape(6, 2, 2), labels=np.eye(3)[y])
    np.savez(tmp_path / "columns.npz", **dict(zip("abcd", X.T, strict=True)), target=y)
    for path in tmp_path.iterdir():
        data = pf.dataset(path)
        assert (data.X.tolist(), data.labels.tolist()) == (X.tolist(), y.tolist())
    assert pf.dataset(tmp_path / "pair.npz").features == ("x1", "x2", "x3", "x4")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": np.array([{}, {}])}, "holds Python objects"),
        ({"X": np.eye(3), "y": np.arange(2)}, r"same rows, but are: X \(3, 3\), y \(2,\)"),
        ({"X": np.ones((0, 3))}, "no rows"),
        ({"planefold": np.arange(3)}, "a saved run"),
    ],
)
def test_numpy_files_that_hold_no_table(tmp_path, arrays, message):
    np.savez(tmp_path / "t.npz", **arrays)
    with pytest.raises(pf.PlanefoldError, match=message):
        pf.dataset(tmp_path / "t.npz")


def test_parquet(tmp_path, monkeypatch):
    path = tmp_path / "t[1].parquet"
    pl.DataFrame(COLUMNS).with_columns(nested=pl.Series([[1, 2]] * 5)).write_parquet(path)
    check(pf.dataset(path))
    assert pf.dataset(path, label="winged").classes == (False, True)
    monkeypatch.setattr(limits, "ROWS", 4)
    with pytest.raises(pf.PlanefoldError, match="Too many rows"):
        pf.dataset(path)


def test_parquet_in_one_large_row_group(tmp_path):
    X = np.random.default_rng(0).random((200_000, 40))
    pd.DataFrame(X).rename(columns=str).to_parquet(tmp_path / "t.parquet")
    assert np.array_equal(pf.dataset(tmp_path / "t.parquet", label="39").X, X[:, :39])


def test_reading_needs_no_temporary_folder(tmp_path, monkeypatch):
    frame = pl.DataFrame(COLUMNS)
    frame.write_csv(tmp_path / "t.csv")
    frame.write_parquet(tmp_path / "t.parquet")
    save_book(tmp_path / "t.xlsx", data=ROWS)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    for suffix in ("csv", "parquet", "xlsx"):
        check(pf.dataset(tmp_path / f"t.{suffix}"))


def test_a_workbook_with_notes_a_title_and_a_margin(tmp_path):
    rows = [[], [None, "Insects"], [], *[[None, *row] for row in ROWS]]
    check(pf.dataset(save_book(tmp_path / "t.xlsx", notes=[["Read me"]], data=rows)))


def test_choosing_a_sheet(tmp_path):
    other = [["a", "y"], *[[i / 8, i % 2] for i in range(6)]]
    path = save_book(tmp_path / "t.xlsx", first=other, Insects=ROWS)
    assert pf.dataset(path).left_out == ("Only the sheet first was read.",)
    check(pf.dataset(path, sheet="insects"))
    check(pf.dataset(path, sheet=3))
    with pytest.raises(pf.PlanefoldError, match="Choose from: Sheet, first, Insects"):
        pf.dataset(path, sheet="x")


def test_a_number_cell_is_never_taken_for_thousands(tmp_path):
    rows = [["a", "y"], [1.234, "p"], ["2,5", "q"], ["3,5", "p"]]
    assert pf.dataset(save_book(tmp_path / "t.xlsx", s=rows)).X.tolist() == [[1.234], [2.5], [3.5]]


def test_a_far_cell_is_refused_before_the_sheet_is_built(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = 1, 2
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(pf.PlanefoldError, match="Too many cells in a sheet"):
        pf.dataset(tmp_path / "t.xlsx")


def test_a_workbook_that_unpacks_to_too_much(tmp_path, monkeypatch):
    path = save_book(tmp_path / "t.xlsx", data=ROWS)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/filler.xml", b" " * 2_000_000)
    monkeypatch.setattr(workbook_xml, "UNPACKED_BYTES", 1_000_000)
    with pytest.raises(pf.PlanefoldError, match="Too many bytes"):
        pf.dataset(path)


def test_arrays_keep_every_column():
    X = np.c_[np.arange(6), np.zeros(6)]
    data = pf.dataset((X, ["1", "2"] * 3))
    assert (data.features, data.classes, data.X.tolist()) == (("x1", "x2"), ("1", "2"), X.tolist())
    named = pf.dataset((X, [True, False] * 3), features=["a", "b"], label="ok")
    assert (named.features, named.label, repr(named.classes)) == (("a", "b"), "ok", "(False, True)")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ((np.ones((3, 2)), [0, 1]), "each of X's 3 rows"),
        ((np.ones((3, 2)), np.ones((3, 3))), "one-hot"),
        ((np.ones((2, 2, 2)), [0, 1]), "shape"),
        (([[1, 2], [3]], [0, 1]), "equal length"),
        ((np.ones((0, 2)), []), "no rows"),
        (np.ones((3, 2)), "no labels"),
        (None, "Cannot read data from a NoneType"),
    ],
)
def test_bad_arrays(source, message):
    with pytest.raises(pf.PlanefoldError, match=message):
        pf.dataset(source)


@pytest.mark.filterwarnings("error")
@given(
    arrays(
        float,
        st.tuples(st.integers(1, 8), st.integers(2, 4)),
        elements=st.sampled_from([0, 1, 2.5, 1e300, -1e300, 1e-300, np.inf, np.nan]),
    )
)
def test_extreme_values_give_the_usable_rows_or_a_message(cells):
    known = np.isfinite(cells)
    finite = np.where(known, cells, np.nan)[known[:, 0] & known[:, 1:].any(axis=1)]
    try:
        data = pf.dataset((cells[:, 1:], cells[:, 0]))
    except pf.PlanefoldError:
        assert len(set(finite[:, 0])) < 2
    else:
        np.testing.assert_array_equal(np.c_[data.labels, data.X], finite)


def test_values_in_memory_are_taken_as_they_are():
    labels = ["NA", "yes", "Yes", "null", "no", "no"]
    frame = pl.DataFrame({"a": np.arange(6) / 8, "y": labels})
    assert pf.dataset(frame).labels.tolist() == labels
    assert pf.dataset(np.eye(6), labels).labels.tolist() == labels


def test_one_hot_labels_and_rows_laid_across():
    X, y = np.arange(10).reshape(5, 2) / 8, np.array([2, 0, 1, 1, 2])
    for pair in [(X, np.eye(3)[y]), (X.T, y[None]), (X.T, np.eye(3)[y].T)]:
        data = pf.dataset(pair)
        assert (data.X.tolist(), data.labels.tolist()) == (X.tolist(), y.tolist())
    assert pf.dataset(X, pd.get_dummies(list("cabbc"))).labels.tolist() == list("cabbc")
    assert len(pf.dataset(np.eye(30), np.eye(30)).classes) == 30


def test_a_network_reads_a_frame_as_the_file_was_read(write):
    rows = ["5 kg,yes,01,TRUE,a", "1500 g, Yes ,02,FALSE,b", "?,no,,TRUE,a", "2 kg,?,01,,b"]
    path = write("mass,smoker,ward,insured,y\n" + "\n".join(rows * 5 + ["3 kg,yes,02,TRUE,a"]))
    run = pf.train(pf.dataset(path, categorical="ward"), epochs=2, restarts=1, hidden=[2])
    assert run.data.X[1].tolist() == [1.5, 1, 1, 0]
    frames = [pd.read_csv(path), pd.read_csv(path).convert_dtypes(), pl.read_csv(path)]
    for frame in [*frames, pd.read_csv(path, dtype="category"), pd.read_csv(path, dtype=str)]:
        assert run.network(frame).tolist() == run.network(run.data.X).tolist()
    row = {"mass": "1500 g", "smoker": "yes", "ward": 2, "insured": False}
    assert run.network(row) == pytest.approx(run.network(run.data.X[1:2]))


def test_percentages_in_a_workbook_keep_their_value_and_their_unit(tmp_path):
    rows = [[None, "rate", "n", "y"], *[[None, r, r, "ab"[r > 0.1]] for r in (0.123, 0.07, 1, 0)]]
    book = openpyxl.load_workbook(save_book(tmp_path / "t.xlsx", s=[[], *rows]))
    for cell, form in zip(book["s"]["B"][2:], ["0.0%", "0%", "0.00%", "0%"], strict=True):
        cell.number_format = form
    book.save(tmp_path / "t.xlsx")
    data = pf.dataset(tmp_path / "t.xlsx")
    assert data.X.T.tolist() == [[0.123, 0.07, 1, 0]] * 2
    assert data.schema[0].encode(["12%", 0.5]).tolist() == [0.12, 0.5]
    in_percent = pf.dataset(tmp_path / "t.xlsx", schema=[Feature("rate", unit="%")])
    assert in_percent.X[:, 0].tolist() == [12.3, 7, 100, 0]


def test_options_apply_to_a_dataset():
    penguins = pf.dataset("penguins")
    assert pf.dataset(penguins) is penguins
    assert pf.dataset(penguins, label="species") is penguins
    two = pf.dataset(penguins, features=[4, 1])
    assert two.X.tolist() == penguins.X[:, [3, 0]].tolist()
    mass = pf.dataset("penguins", label="body mass (g)", drop=1)
    assert mass.y.tolist() == penguins.X[:, 3].tolist()
    assert mass.features == penguins.features[1:3]
    assert (mass.credit, mass.rows_read, mass.row_numbers[3]) == (penguins.credit, 344, 5)


def test_x_and_y_may_be_two_arguments():
    data = pf.dataset(np.eye(3), ["b", "a", "b"])
    assert (data.X.tolist(), data.labels.tolist()) == (np.eye(3).tolist(), ["b", "a", "b"])
    with pytest.raises(pf.PlanefoldError, match="label="):
        pf.dataset("penguins", "species")


@pytest.mark.parametrize(
    ("y", "message"),
    [(["a"], "at least 2 rows"), (["a"] * 30, "only one class"), ([0.5] * 30, "nothing to learn")],
)
def test_training_refuses_rows_with_one_answer(y, message):
    data = pf.dataset(np.random.default_rng(0).normal(size=(len(y), 2)), y)
    with pytest.raises(pf.PlanefoldError, match=message):
        pf.train(data)
