import io
import json
import pickle
import tracemalloc
import zipfile
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from runs import table

import planefold as pf

FIXTURE = Path(__file__).with_name("format1.npz")


def assert_equal(one, other):
    assert type(one) is type(other)
    if is_dataclass(one):
        for field in fields(one):
            assert_equal(getattr(one, field.name), getattr(other, field.name))
    elif isinstance(one, tuple):
        for a, b in zip(one, other, strict=True):
            assert_equal(a, b)
    else:
        np.testing.assert_array_equal(one, other, strict=True)


def rewritten(tmp_path, header=None, **changes):
    """The fixture with other arrays, or other entries in its header. None removes an array."""
    with np.load(FIXTURE) as file:
        arrays = dict(file) | changes
    text = json.dumps(json.loads(arrays["planefold"].tobytes()) | (header or {}))
    arrays["planefold"] = np.frombuffer(text.encode(), np.uint8)
    np.savez(tmp_path / "changed.npz", **{k: v for k, v in arrays.items() if v is not None})
    return tmp_path / "changed.npz"


def labelled(classes):
    data = replace(pf.dataset("ring", rows=40), classes=classes, features=("</script>", "é\\$"))
    return pf.train(data, hidden=[2], epochs=2)


RUNS = {
    "penguins": lambda: pf.train("penguins", epochs=3),
    "regression": lambda: pf.train("wave", hidden=[3], activation="elu", epochs=3),
    "points": lambda: pf.train("fruit", output="points", derived="product,sine", epochs=3),
    "gate": lambda: pf.train("and", hidden="none", activation="step"),
    "whole numbers": lambda: labelled((3, 2**60 + 1)),
    "floats": lambda: labelled((1.0, 2.5)),
    "booleans": lambda: labelled((False, True)),
    "numerals": lambda: labelled(("1", "01")),
    "imported": lambda: replace(labelled((0, 1)), history=None, held_out=None, settings={}),
    "mixed": lambda: pf.train(
        table(60).assign(
            who=[f"<é {n}>" for n in range(60)], weight=[f"{n % 7} kg" for n in range(60)]
        ),
        label="churn",
        name="who",
        held_out=np.arange(60) < 9,
        threshold=0.3,
        hidden=[2],
        epochs=2,
    ),
    "recorded": lambda: pf.from_activations(
        {"a": np.eye(30, dtype=np.float32), "b": np.ones((30, 2), np.float32)},
        np.arange(30) % 2,
        predictions=np.arange(30) // 15,
        examples=[f"sentence {n}" for n in range(30)],
    ),
    "bare": lambda: pf.Run(
        pf.Network([pf.Layer([[1, 2]], [3, 4], "leaky_relu", 0.3, ("up", "down"))]),
        notes=("By hand.",),
        bounds=np.array([[-1.0, 2.0]]),
    ),
}


@pytest.mark.parametrize("name", RUNS)
def test_everything_comes_back(name, tmp_path):
    run = RUNS[name]()
    run.save(tmp_path / "run.npz")
    if run.data:  # The columns that were not used may be private, and stay out of the file.
        run = replace(run, data=replace(run.data, other_columns=()))
    assert_equal(pf.load(tmp_path / "run.npz"), run)


def test_format_1_still_opens():
    run = pf.load(FIXTURE)
    # (5, 30) is (2, 1) once scaled, so its terms are 2 and 2, and its hidden sums are 6 and -3.
    assert run.network([[5, 30]]).tolist() == [[5.5, -0.75]]
    assert run.network.predict(run.data.X).tolist() == ["oak", "elm", "oak"]
    assert run.network.features == ("girth", "height")
    assert run.network.layers[0].names == ("tall", "wide")
    assert run.data.labels.tolist() == ["oak", "elm", "elm"]
    assert (run.data.name, run.data.label, run.data.credit) == ("trees", "tree", "Synthetic.")
    assert (run.data.rows_read, run.data.row_numbers.tolist()) == (4, [1, 2, 4])
    assert run.held_out.tolist() == [False, False, True]
    assert run.history.epochs.tolist() == [0, 2.5]
    assert run.history.test_loss.tolist() == [2, 1]
    assert not run.at(0).parameters.any()
    assert (run.settings, run.notes) == ({"hidden": [2]}, ("Set by hand.",))
    assert run.bounds.tolist() == [[0, 6], [10, 40]]


def test_no_folder_is_named_inside(tmp_path):
    source = tmp_path / "private-folder" / "table.csv"
    source.parent.mkdir()
    source.write_text(
        "a,b,label\n" + "".join(f"{i * i % 7}.5,{i % 4}.1,c{i % 2}\n" for i in range(30))
    )
    pf.train(source, epochs=1).save(source.with_name("run.npz"))
    assert b"private-folder" not in source.with_name("run.npz").read_bytes()


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    run, path = pf.load(FIXTURE), tmp_path / "run.npz"
    path.write_text("old")
    with pytest.raises(pf.PlanefoldError, match="Cannot save"):
        replace(run, history=replace(run.history, train_loss=np.array([1, np.nan]))).save(path)

    def fill_the_disk(file, **arrays):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(pf.PlanefoldError, match="No space left"):
        run.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_other_files_are_named_for_what_they_are(tmp_path):
    np.savez(tmp_path / "foreign.npz", a=[1])
    (tmp_path / "pickle.npz").write_bytes(pickle.dumps([1]))
    (tmp_path / "cut.npz").write_bytes(FIXTURE.read_bytes()[:-200])
    for path, words in {
        tmp_path / "absent.npz": "absent.npz does not exist",
        tmp_path / "foreign.npz": "not a Planefold run",
        tmp_path / "pickle.npz": "not a Planefold run",
        tmp_path / "cut.npz": "damaged",
        rewritten(tmp_path, {"format": 4}): "format 4.*Upgrade",
    }.items():
        with pytest.raises(pf.PlanefoldError, match=words):
            pf.load(path)


@pytest.mark.parametrize(
    "change",
    [
        {"y": np.array([0, 1, 2])},
        {"y": np.array([0.5, 1, 0])},
        {"y": None},
        {"X": np.zeros((3, 5))},
        {"X": np.full((3, 2), np.nan)},
        {"X": np.array([{}], object)},
        {"row_numbers": None},
        {"held_out": np.ones(9, bool)},
        {"parameters": np.zeros((2, 3))},
        {"epochs": np.array([3, 1])},
        {"epochs": None},
        {"train_loss": None},
        {"weights_1": np.zeros((7, 2))},
        {"bias_0": None},
        {"bounds": np.array([[1, 0], [0, 1]])},
        {"header": {"classes": ["oak", "ash"]}},
        {"header": {"terms": [["x", [0]], ["square", [9]]]}},
        {"header": {"settings": {"l1": float("nan")}}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_parts_that_do_not_fit_are_refused(tmp_path, change):
    with pytest.raises(pf.PlanefoldError, match="Cannot open"):
        pf.load(rewritten(tmp_path, **change))


@pytest.mark.parametrize("zeros", [0, 80_000_000])
def test_false_sizes_and_bombs_are_refused_before_allocating(tmp_path, zeros):
    header, path = io.BytesIO(), rewritten(tmp_path, X=None)
    claim = {"descr": "<f8", "fortran_order": False, "shape": (5_000_000, 2)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("X.npy", header.getvalue() + bytes(zeros))
    tracemalloc.start()
    try:
        with pytest.raises(pf.PlanefoldError, match="claim to hold" if zeros else "damaged"):
            pf.load(path)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def opens(path):
    """Whether a file gives a usable run. Anything else but a PlanefoldError fails the test."""
    try:
        run = pf.load(path)
    except pf.PlanefoldError:
        return False
    with np.errstate(all="ignore"):
        return bool(run.summary())


def test_fuzzed_bytes(tmp_path):
    rng, path, opened = np.random.default_rng(0), tmp_path / "fuzzed.npz", []

    def spoilt(content):
        content = np.frombuffer(content, np.uint8).copy()
        content[rng.integers(len(content), size=2)] = rng.integers(256, size=2)
        return content.tobytes()

    with zipfile.ZipFile(FIXTURE) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for _ in range(400):
        path.write_bytes(spoilt(FIXTURE.read_bytes()))
        opened.append(opens(path))
        # Spoiling a member before zipping gets the damage past the checksum.
        victim = rng.choice(list(members))
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, spoilt(content) if name == victim else content)
        opened.append(opens(path))
    assert 0 < sum(opened) < len(opened) / 2


def test_every_entry_of_the_header_swapped_for_odd_values(tmp_path):
    def variants(value):
        yield from (None, True, -1, 10**400, "x", [], [[]], {}, {"a": 1})
        if isinstance(value, dict):
            yield from (value | {key: v} for key in value for v in variants(value[key]))
        elif isinstance(value, list):
            for i, item in enumerate(value):
                yield from ([*value[:i], v, *value[i + 1 :]] for v in variants(item))

    with np.load(FIXTURE) as file:
        header = json.loads(file["planefold"].tobytes())
    opened = [opens(rewritten(tmp_path, {key: v})) for key in header for v in variants(header[key])]
    assert 0 < sum(opened) < len(opened) / 2
