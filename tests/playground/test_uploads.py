"""Tables and runs that are dropped on a playground."""

import numpy as np
import pandas as pd
import pytest
from playground.driving import PENGUINS, Reader, words
from runs import table

import planefold as pf
from planefold.playground.upload import Upload


def all_text(rows=200):
    """A fungus is poisonous if it is foul, or else both red and ringed."""
    rng = np.random.default_rng(0)
    kinds = {"smell": ["foul", "none", "sweet"], "cap": ["red", "white"], "ring": ["yes", "no"]}
    frame = pd.DataFrame({name: rng.choice(values, rows) for name, values in kinds.items()})
    bad = (frame.smell == "foul") | ((frame.cap == "red") & (frame.ring == "yes"))
    return frame.assign(label=np.where(bad, "poisonous", "edible"))


def trained_on(name, content, epochs, label=None):
    reader = Reader()
    assert not reader.upload(name, content)
    if label:
        reader.do("label", label)
    reader.do("step", times=epochs)
    for view in ("probe", "space", "warp", "network"):
        reader.do("view", view)
        assert view in reader.pictures
    return reader


@pytest.mark.parametrize(("frame", "least"), [(all_text(), 1), (table(), 0.85)])
def test_every_row_and_column_is_learnt_from_with_text_and_gaps(frame, least):
    reader = trained_on("mine.csv", frame.to_csv(index=False).encode(), 40, frame.columns[-1])
    run = reader.run
    assert (len(run.data), run.data.features) == (len(frame), tuple(frame.columns[:-1]))
    assert run.summary()["test_score"] >= least
    assert reader.screen.display.diagram.inputs.names == list(frame.columns[:-1])


@pytest.mark.parametrize(
    ("name", "label", "rows", "least"),
    [
        ("mushrooms.csv", None, 8124, 0.99),
        ("german.csv", None, 1000, 0.7),
        ("horse-colic.csv", "column 24", 300, 0.75),
    ],
)
def test_published_tables_train(shared, name, label, rows, least):
    run = trained_on(name, (shared / "tables" / name).read_bytes(), 8, label).run
    assert len(run.data) == rows and run.summary()["test_score"] >= least


@pytest.mark.parametrize(
    ("columns", "label"),
    [("calls plan spend", "spend"), ("plan calls spend", "plan"), ("plan spend branch", "branch")],
)
def test_the_first_guess_at_a_label_is_at_an_end_of_the_table(columns, label):
    reader = Reader()
    assert not reader.upload("t.csv", table()[columns.split()].to_csv(index=False).encode())
    assert reader.run.data.label == label


def test_each_of_71_columns_can_be_switched():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 70))).add_prefix("c")
    content = frame.assign(label=["a", "b"] * 30).to_csv(index=False).encode()
    reader = Reader()
    assert not reader.upload("wide.csv", content)
    assert all(reader.control(f"column/{place}")["checked"] for place in range(70))
    assert not reader.send(("only/69", ""), ("column/3", "true"))
    assert reader.run.data.features == ("c3", "c69")
    assert "at least one column" in reader.send(("column/3", "false"), ("column/69", "false"))
    reader.do("columns")
    assert len(reader.run.data.features) == 70


def rows_of(line):
    return "".join(line.format(i=i, kind="ab"[i % 2]) + "\n" for i in range(10, 50))


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        ("x;label\n" + rows_of("{i},125;{kind}"), ("decimal/refused", "comma")),
        ("x,label\n" + rows_of("{i}.5,same"), None),
        ("x,label\n" + rows_of("1,{kind}"), None),
        ("x\n" + rows_of("{i}.5"), None),
    ],
    ids=["decimal mark", "one class", "a constant", "one column"],
)
def test_a_refusal_advises_the_page_and_no_command_line(content, remedy):
    reader = Reader()
    said = reader.upload("odd.csv", content.encode())
    assert said and "--" not in said and "Python" not in said and "planefold-" not in said
    assert reader.run.data.name == "fruit"
    if remedy:
        reader.do(*remedy)
        assert reader.run.data.X[0].tolist() == [10.125]


def test_a_wrong_encoding_is_mended_in_the_page():
    reader, text = Reader(), "größe,label\n" + rows_of("{i}.5,{kind}")
    assert not reader.upload("t.csv", text.encode("cp1252"))
    said = reader.send(("encoding", "utf-8"))
    assert "under Data" in said and "--" not in said
    reader.do("encoding", "cp1252")
    assert reader.run.data.features == ("größe",) and "--" not in words(reader.header["form"])


def test_a_dropped_run_is_taken_up_and_keeps_its_note_of_hand_edits(tmp_path):
    first, second = Reader("xor"), Reader()
    assert not first.send(("step", ""), ("weight/0", "2"))
    assert not second.upload("saved.npz", first.download("run"))
    np.testing.assert_array_equal(second.run.network.parameters, first.run.network.parameters)
    second.do("step")
    (tmp_path / "again.npz").write_bytes(second.download("run"))
    again = pf.load(tmp_path / "again.npz")
    assert again.history.epochs[-1] == 2 and "Weights were set by hand." in again.notes


def test_an_npz_with_one_array_is_not_called_a_workbook(tmp_path):
    np.savez(tmp_path / "arrays.npz", a=np.arange(3))
    said = Reader().upload("arrays.npz", (tmp_path / "arrays.npz").read_bytes())
    assert "arrays.npz has no features" in said and "workbook" not in said


def test_an_upload_is_only_its_bytes_whatever_it_is_called(tmp_path):
    other = tmp_path / "other.csv"
    other.write_text("mine")
    reader = Reader()
    assert not reader.upload(str(other), PENGUINS)
    assert other.read_text() == "mine" and "/" not in reader.run.data.name
    assert reader.run.data.label == "species" and len(reader.run.data) == 342


def test_a_table_whose_guessed_label_fails_can_be_given_another():
    reader = Reader()
    rows = "".join(f"{i % 7}.5,{i % 5}.25,same\n" for i in range(40))
    assert reader.upload("t.csv", f"a,b,label\n{rows}".encode())
    assert reader.run.data.name == "fruit"
    reader.do("label/refused", "b")
    assert (reader.run.data.label, reader.run.data.features) == ("b", ("a",))


def test_a_file_of_arrays_is_a_table(tmp_path):
    np.savez(tmp_path / "t.npz", X=np.eye(4)[:, :2], y=[0, 1, 0, 1])
    upload = Upload.of("t.npz", (tmp_path / "t.npz").read_bytes()).surveyed({})
    assert (upload.is_run, upload.names, upload.label) == (False, ("x1", "x2", "y"), "y")
