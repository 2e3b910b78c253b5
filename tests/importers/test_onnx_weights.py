"""ONNX models whose weights are in other files: of any size, and in the hub's cache."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import planefold as pf

RANDOM = np.random.default_rng(0)
IDS, Y = RANDOM.integers(1, 500, (21, 4)), np.arange(21) % 3
TABLE, HEAD = (RANDOM.normal(size=size).astype(np.float32) for size in ((500, 400), (400, 3)))
SCORES = TABLE[IDS].mean(axis=1) @ HEAD


def write(folder, words=500):
    """With more `words`, its table goes on in zeros, which take no room on the disk."""
    nodes = [
        helper.make_node("Gather", ["words.weight", "ids"], ["tokens"]),
        helper.make_node("ReduceMean", ["tokens", "axes"], ["mean"], keepdims=0),
        helper.make_node("MatMul", ["mean", "fc.weight"], ["y"]),
    ]
    stored = {"axes": np.array([1]), "fc.weight": HEAD, "words.weight": TABLE}
    graph = helper.make_graph(
        nodes,
        "net",
        [helper.make_tensor_value_info("ids", onnx.TensorProto.INT64, ["n", 4])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["n", 3])],
        [numpy_helper.from_array(values, name) for name, values in stored.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    path, outside = folder / "net.onnx", {"location": "net.data", "size_threshold": 0}
    onnx.save(model, path, save_as_external_data=True, **outside)
    table, size = model.graph.initializer[-1], words * TABLE[0].nbytes
    entries = {entry.key: entry for entry in table.external_data}
    table.dims[0], entries["length"].value = words, str(size)
    path.write_bytes(model.SerializeToString())
    with (folder / "net.data").open("r+b") as file:
        file.truncate(int(entries["offset"].value) + size)
    return path


def test_a_model_past_two_gigabytes(tmp_path):
    run = pf.from_model(write(tmp_path, words=1_400_000), (IDS, Y))
    assert (tmp_path / "net.data").stat().st_size > 2**31
    (tmp_path / "net.data").unlink()
    np.testing.assert_allclose(run.scores, SCORES, atol=1e-4)
    assert np.array_equal(run.head.decisions, run.decisions)


def test_a_model_in_the_hubs_cache(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots" / "main"
    blobs.mkdir(), snapshot.mkdir(parents=True)
    write(tmp_path)
    for name, blob in (("net.onnx", "1f"), ("net.data", "2e")):
        (tmp_path / name).rename(blobs / blob)
        (snapshot / name).symlink_to(f"../../blobs/{blob}")
    run = pf.from_model(snapshot / "net.onnx", (IDS, Y))
    np.testing.assert_allclose(run.scores, SCORES, atol=1e-4)


@pytest.mark.parametrize("options", [{}, {"layers": "tokens"}])
def test_weights_elsewhere_or_absent_are_refused(tmp_path, options):
    (folder := tmp_path / "model").mkdir()
    path = write(folder)
    (folder / "net.data").rename(tmp_path / "net.data")
    with pytest.raises(pf.PlanefoldError, match=r"net\.data, which is not beside it"):
        pf.from_model(path, (IDS, Y), **options)
    (folder / "net.data").symlink_to(tmp_path / "net.data")
    with pytest.raises(pf.PlanefoldError, match="outside its own folder"):
        pf.from_model(path, (IDS, Y), **options)
