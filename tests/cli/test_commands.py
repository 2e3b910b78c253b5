import csv
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import runs
from safetensors.numpy import save_file

import planefold as pf
from planefold.lessons.words import STORED


@pytest.fixture
def table(tmp_path):
    data = pf.dataset("fruit")
    rows = [f"{x},{y},{name}" for (x, y), name in zip(data.X, data.labels, strict=True)]
    (tmp_path / "fruit.csv").write_text("\n".join(["weight,width,kind", *rows, "NA,5,pear"]))
    return "fruit.csv"


def test_with_no_arguments_explain_does_fruit(command, visit):
    code, out, _ = command("explain")
    assert code == 0 and "Wrote fruit.html" in out
    assert visit(Path("fruit.html").resolve()).locator("figure").count() >= 6
    assert command("explain")[0] == 0


def test_a_default_name_never_replaces_someone_elses_file(command):
    Path("fruit.html").write_text("mine")
    code, _, err = command("explain")
    assert (code, Path("fruit.html").read_text()) == (2, "mine") and "-o" in err


def test_train_info_predict_and_export(command, table):
    code, out, _ = command(
        "train", table, "--label", " KIND", "--hidden", "3,2", "-o", "r.npz", "--json"
    )
    facts, run = json.loads(out), pf.load("r.npz")
    assert code == 0 and facts == run.summary()
    assert (facts["rows_read"], facts["rows_used"], facts["layers"]) == (151, 151, [2, 3, 2, 3])
    assert json.loads(command("info", "r.npz", "--json")[1]) == facts | {"findings": []}
    assert r"\tanh" in command("info", "r.npz", "--latex")[1]
    assert command("export", "r.npz", "-o", "m.onnx")[0] == 0
    for model in ("r.npz", "m.onnx"):
        _, out, err = command("predict", model, table)
        said = [row[3] for row in csv.reader(out.splitlines()[1:])]
        assert said == run.network.predict(run.data.X).tolist() and "gap" in err
    imported = json.loads(
        command("explain", table, "--label", "kind", "--model", "m.onnx", "--json")[1]
    )
    assert "test_score" not in imported
    assert imported["score"] == np.mean(run.network.predict(run.data.X) == run.data.labels)


def test_export_writes_every_row_with_text_kept_as_text(command):
    names = ["=SUM(A1)", 'say "a", b', *(f"shop {n}" for n in range(298))]
    runs.table().assign(who=names).to_csv("t.csv", index=False)
    words = ["--label", "churn", "--name", "who", "--hidden", 2, "--epochs", 5]
    assert command("train", "t.csv", *words, "-o", "r.npz")[0] == 0
    assert command("export", "r.npz", "-o", "rows.csv")[0] == 0
    expected = pd.DataFrame(pf.load("r.npz").table()).replace("=SUM(A1)", "'=SUM(A1)")
    pd.testing.assert_frame_equal(pd.read_csv("rows.csv"), expected, check_dtype=False)


def test_predict_gives_each_rows_main_reasons(command):
    trained = runs.run("mixed")
    trained.save("r.npz")
    runs.table().to_csv("t.csv", index=False)
    rows = list(csv.DictReader(command("predict", "r.npz", "t.csv", "--why")[1].splitlines()))
    shares = pf.contributions(trained).values
    assert len(rows) == len(shares)
    for row, values in zip(rows[:40], shares, strict=False):
        towards = values if row["predicted churn"] == "1" else -values
        if towards.max() > 0:
            name, value, size = re.match(r"(\w+) = ([^(]+) \((.+?)\)", row["why"]).groups()
            assert name == trained.data.features[towards.argmax()]
            assert value == (row[name].removesuffix(".0") or "missing")
            assert float(size) == pytest.approx(values[towards.argmax()], 0.01)


def test_a_saved_run_takes_another_threshold_and_keeps_its_test_rows(command):
    (trained := runs.run("mixed")).save("r.npz")
    facts = json.loads(command("info", "r.npz", "--threshold", 0.01, "--json")[1])
    right = (trained.network(trained.data.X)[:, 0] > 0.01) == trained.data.y
    assert facts["test_score"] == right[trained.held_out].mean() != trained.summary()["test_score"]


def test_a_table_with_text_takes_its_options(command):
    frame = runs.table().assign(who=[f"shop {n}" for n in range(300)], test=np.arange(300) < 50)
    frame.to_csv("t.csv", index=False)
    words = ["--label", "churn", "--name", "who", "--held-out", "test", "--categorical", "calls"]
    words += ["--threshold", 0.3, "--hidden", 2, "--epochs", 5, "-o", "r.npz", "--json"]
    facts, run = json.loads(command("train", "t.csv", *words)[1]), pf.load("r.npz")
    assert facts["features"] == ["plan", "calls", "spend", "branch", "noise"]
    assert np.flatnonzero(run.held_out).tolist() == list(range(50))
    assert (run.data.row_names[7], len(run.data.schema[1].categories)) == ("shop 7", 9)
    assert (run.decisions == (run.network(run.data.X)[:, 0] > 0.3)).all()
    words = ["--row", 8, "--x", "plan=for life", "--colors", "#0b6e4f,#c44536", "--width", "170mm"]
    assert command("draw", "why", "r.npz", "-o", "a.svg", *words)[0] == 0
    assert all(text in Path("a.svg").read_text() for text in ("plan = for life", "#c44536"))


def test_means_scales_and_classes_fit_a_model_to_raw_data(command, table):
    data = pf.dataset("fruit")
    mean, scale = data.X.mean(axis=0), data.X.std(axis=0)
    trained = pf.train(((data.X - mean) / scale, 2 - data.y))
    pf.export(pf.Network(trained.network.layers), "m.onnx")
    words = ["info", table, "--label", "kind", "--model", "m.onnx"]
    assert "no better than" in command(*words)[1].splitlines()[0]
    words += ["--means", "{},{}".format(*mean), "--scales", "{},{}".format(*scale)]
    assert json.loads(command(*words, "--classes", "pear,orange,apple", "--json")[1])["score"] > 0.9


def test_info_counts_hyperplanes(command):
    layers = [pf.Layer(np.ones((a, b)), np.zeros(b), "tanh") for a, b in [(3, 4), (4, 4), (4, 2)]]
    pf.Run(pf.Network(layers)).save("r.npz")
    assert "10 hyperplanes" in command("info", "r.npz")[1]


@pytest.mark.parametrize("view", pf.views.VIEWS)
def test_draw_every_view(command, view):
    words = [
        "draw",
        view,
        "moons",
        "--rows",
        80,
        "--hidden",
        3,
        "--activation",
        "relu",
        "--epochs",
        20,
    ]
    if view == "lens":
        words = ["draw", view, STORED, "--words", "Paris,London"]
    for name in ("out.png", "out.html"):
        assert command(*words, "-o", name, "--size", "400x300", "--theme", "dark")[0] == 0
        assert Path(name).stat().st_size > 5000
    assert f"\n{view} " in "\n" + command("views")[1]


def test_draw_passes_options_and_controls(command):
    assert command("draw", "warp", "-o", "a.svg", "--at", "stage=2", "--title", "Mine $1")[0] == 0
    assert all(words in Path("a.svg").read_text() for words in ("add the bias b", "Mine $1"))
    assert command("draw", "data", "-o", "b.svg", "--with", "neighbours=3", "--x", "155,5")[0] == 0
    assert "3 nearest rows vote for pear" in Path("b.svg").read_text()


@pytest.mark.parametrize(
    ("text", "words", "cause"),
    [
        (None, [], "t.csv"),
        ("a,b,y\n1,2,x\n3,4,z\n", ["--label", "kind"], "kind"),
        ("a,b,y\n1,2,x\n3,5,x\n", [], "class"),
        ("a,b,y\n", [], "rows"),
        ("a,y\n1,.5\n2,.1\n3,.9\n", ["--optimizer", "sgd", "--learning-rate", "1e9"], "learning"),
        ("a,y\n1,x\n3,z\n", ["--hidden", "2", "--activation", "step"], "gradient"),
        ("a,y\n1,x\n3,z\n", ["--classes", "x,z"], "--classes cannot be used"),
        ("a,y\n1,x\n3,z\n", ["--theme", "pink"], "light, dark"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_output_alone(command, text, words, cause):
    if text:
        Path("t.csv").write_text(text)
    Path("page.html").write_text("old")
    code, out, err = command("explain", "t.csv", *words, "-o", "page.html")
    assert (code, out) == (2, "") and cause in err and len(err) < 400
    assert Path("page.html").read_text() == "old"
    assert set(os.listdir()) <= {"t.csv", "page.html"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["explain", "-o", "nowhere/page.html"], "does not exist"),
        (["explain", "--sections", "findigs"], "findings"),
        (["train", "-o", "run.txt"], ".npz"),
        (["draw", "warp", "-o", "."], "folder"),
        (["draw", "wrap", "-o", "a.png"], "warp"),
        (["draw", "warp", "-o", "a.png", "--size", "big"], "size must be 2 values"),
        (["draw", "warp"], "Missing option '-o'"),
        (["play", "--port", "70000"], "from 0 to 65,535"),
        (["train", "r.npz", "-o", "./r.npz"], "also an input"),
        (["info", "r.npz", "--epochs", "3"], "--epochs cannot be used with a saved run"),
        (["predict", "t.csv", "t.csv"], "not a saved run"),
        (["export", "-o", "rows.csv", "--by-column"], "is for an ONNX model"),
    ],
)
def test_a_bad_request_is_found_before_training(command, monkeypatch, words, cause):
    Path("r.npz").write_text("kept")
    monkeypatch.setattr("planefold.learning.train.train", None)
    code, _, err = command(*words)
    assert code == 2 and cause in err


@pytest.mark.parametrize("suffix", [".csv", ".npz", ".onnx"])
def test_every_reader_names_what_is_wrong_with_a_path(command, suffix):
    os.mkdir(f"folder{suffix}")
    os.symlink(f"loop{suffix}", f"loop{suffix}")
    causes = {
        "folder": "is not a file",
        "loop": "symbolic links",
        "~no-such-user/a": "does not exist",
        "n" * 300: "too long",
    }
    for name, cause in causes.items():
        code, _, err = command("info", name + suffix)
        assert code == 2 and cause in err and "Errno" not in err


def test_an_empty_name_is_not_fruit(command):
    assert command("train", "")[:2] == (2, "")


def test_a_table_that_lacks_a_column_leaves_the_predictions_alone(command):
    pf.Run(pf.Network([pf.Layer([[2], [1]], [0])], ("a", "b"))).save("r.npz")
    Path("t.csv").write_text("a,c\n1,2\n")
    Path("out.csv").write_text("kept")
    code, _, err = command("predict", "r.npz", "t.csv", "-o", "out.csv")
    assert (code, Path("out.csv").read_text()) == (2, "kept") and "lacks b" in err


def test_the_home_folder_is_the_same_for_inputs_and_outputs(command, table, monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    assert command("train", "--epochs", 1, "--hidden", 2, "-o", "~/r.npz")[0] == 0
    assert command("export", "~/r.npz", "-o", "m.onnx")[0] == 0
    for words in (["export", "~/m.onnx", "m.onnx"], ["predict", "r.npz", f"~/{table}", table]):
        code, _, err = command(*words[:-1], "-o", words[-1])
        assert code == 2 and "also an input" in err


def test_a_file_of_arrays_is_a_table_and_not_a_saved_run(command):
    data = pf.dataset("fruit")
    np.savez("arrays.npz", X=data.X, y=data.labels)
    facts = json.loads(command("train", "arrays.npz", "--hidden", 2, "--epochs", 1, "--json")[1])
    assert (facts["rows_used"], list(facts["classes"])) == (150, list(data.classes))


def test_predict_takes_what_a_model_file_lacks_and_says_what_it_assumed(command):
    first, last = np.array([[1.0], [-1.0]]), np.array([[0.0, 1.0], [1.0, 0.0]])
    save_file({"0.weight": first, "2.weight": last}, "m.safetensors")
    Path("t.csv").write_text("x1\n9\n11\n")
    lacking = ["--activation", "relu", "--classes", "low,high", "--means", 10, "--scales", 2]
    code, out, err = command("predict", "m.safetensors", "t.csv", *lacking)
    rows = list(csv.reader(out.splitlines()[1:]))
    assert code == 0 and [row[1] for row in rows] == ["low", "high"]
    assert float(rows[1][3]) == pytest.approx(1 / (1 + np.exp(-0.5)))
    assert "chain" in err and "no data" not in err


def test_outputs_that_overflow_are_refused(command):
    pf.Run(pf.Network([pf.Layer([[1e300], [-1e300]], [0])], ("a", "b"))).save("r.npz")
    Path("t.csv").write_text("a,b,y\n1,2,.5\n1e300,1e300,.7\n")
    code, out, err = command("info", "t.csv", "--model", "r.npz", "--json")
    assert (code, out) == (2, "") and "row 2 is too large" in err


def alone(*words, stdout=subprocess.PIPE, **environment):
    """Run the command in a process of its own, with its output buffered as a user's is."""
    env = os.environ | {"PYTHONUNBUFFERED": ""} | environment
    arguments = [sys.executable, "-m", "planefold", *map(str, words)]
    return subprocess.run(arguments, stdout=stdout, stderr=subprocess.PIPE, env=env)


def test_predictions_are_utf_8_in_any_locale(tmp_path):
    pf.Run(pf.Network([pf.Layer([[2]], [0])], ("a",))).save(tmp_path / "r.npz")
    (tmp_path / "t.csv").write_bytes("a,name\n1,日本é\n".encode())
    done = alone("predict", tmp_path / "r.npz", tmp_path / "t.csv", PYTHONIOENCODING="cp1252")
    assert done.stdout.decode() == "a,name,prediction\n1,日本é,2.0\n"


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        assert alone("--version", stdout=pipe).stderr == b""


def test_a_closed_standard_output_is_named():
    words = ["sh", "-c", '"$0" -m planefold predict r.npz t.csv >&-', sys.executable]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.startswith("planefold: Standard output is closed")


def test_a_terminated_command_leaves_no_draft(tmp_path):
    pf.Run(pf.Network([pf.Layer([[2]], [0])], ("a",))).save(tmp_path / "r.npz")
    (tmp_path / "t.csv").write_text("a\n1\n2\n")
    # The signal comes when the draft is complete, and not yet in its place.
    code = "import os, signal, planefold.cli; "
    code += "os.fsync = lambda _: signal.raise_signal(signal.SIGTERM); planefold.cli.main()"
    words = [sys.executable, "-c", code, "predict", "r.npz", "t.csv", "-o", "out.csv"]
    done = subprocess.run(words, cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert done.returncode == 143 and sorted(os.listdir(tmp_path)) == ["r.npz", "t.csv"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_behind_standard_output_is_named():
    with open("/dev/full", "wb") as full:
        done = alone("--version", stdout=full)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2 and b"No space left" in line


def test_the_terminal_shows_names_as_typed(command):
    Path("t.csv").write_text("[bold]é,\x1b[2Jb,y\n1,2,[/x]\n3,5,z\n2,2,z\n")
    out = command("info", "t.csv")[1]
    assert "[bold]é" in out and "[/x]" in out and "\x1b" not in out


def test_help_and_import_load_nothing_heavy():
    code = "import sys, planefold.cli.commands\n"
    code += "print({'numba', 'polars', 'matplotlib', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_explain_loads_only_what_it_needs():
    code = "import sys, planefold as pf; pf.explain(pf.train('penguins')).html()\n"
    code += "print({'scipy.special', 'scipy.linalg', 'polars', 'matplotlib'} & set(sys.modules))"
    subprocess.run([sys.executable, "-c", code], check=True)  # Compiling loads more.
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_ctrl_c_stops_training_cleanly(tmp_path):
    (tmp_path / "r.npz").write_text("old")
    code = (
        "import planefold as pf, planefold.cli; pf.train(); print(flush=True); planefold.cli.main()"
    )
    words = ["train", "spirals", "--hidden", "64,64", "--epochs", "9000000", "-o", "r.npz"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": tmp_path}
    # A test runner started in the background hands down an ignored SIGINT.
    code = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler); {code}"
    with subprocess.Popen([sys.executable, "-c", code, *words], **pipes) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(3)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130 and "Traceback" not in process.stderr.read()
        finally:
            process.kill()
    assert os.listdir(tmp_path) == ["r.npz"] and (tmp_path / "r.npz").read_text() == "old"


@pytest.mark.parametrize("name", ["a.html", "a.png", "a.pdf", "a.svg", "a.mp4", "a.gif", "a.npz"])
def test_a_full_disk_leaves_the_old_file(tmp_path, name):
    pf.train().save(tmp_path / "r.npz")
    (tmp_path / name).write_text("old")
    code = "import resource as r, planefold.cli, matplotlib.font_manager\n"
    code += "r.setrlimit(r.RLIMIT_FSIZE, (3000, 3000)); planefold.cli.main()"
    words = ["train"] if name == "a.npz" else ["draw", "warp", "--seconds", "1"]
    arguments = [sys.executable, "-B", "-c", code, *words, "r.npz", "-o", name]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and f"Cannot write {name}" in done.stderr
    assert (
        sorted(os.listdir(tmp_path)) == [name, "r.npz"] and (tmp_path / name).read_text() == "old"
    )
