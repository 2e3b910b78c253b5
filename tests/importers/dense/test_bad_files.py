import json
import os
import pickle
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import keras
import numpy as np
import onnx
import pytest
import torch
from safetensors.torch import save_file
from skl2onnx import to_onnx
from sklearn.neural_network import MLPClassifier

import planefold as pf
from planefold.importers.dense import hdf5
from planefold.importers.dense.load import from_dense
from planefold.importers.options import ModelOptions
from planefold.importers.source import Source

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def files(tmp_path):
    """A small sound model in each format."""
    keras.utils.set_random_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.GELU(), torch.nn.Linear(3, 2))
    torch.save(module.state_dict(), tmp_path / "m.pt")
    save_file(module.state_dict(), tmp_path / "m.safetensors")
    pf.export(pf.from_model(module), tmp_path / "m.onnx")
    x = np.eye(2, dtype=np.float32)
    fitted = MLPClassifier((3,), max_iter=1, random_state=0).fit(x, ["a", "b"])
    onnx.save(to_onnx(fitted, x), tmp_path / "skl.onnx")
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(3, "relu", name="first")])
    model.save(tmp_path / "m.keras")
    model.save(tmp_path / "m.h5")
    return tmp_path


def refused(path, message, **options):
    with pytest.raises(pf.PlanefoldError, match=message):
        from_dense(path, Source(None), ModelOptions(**options))


def test_fuzzing_finds_no_traceback_hang_or_runaway_allocation(files):
    paths = sorted(files.iterdir())
    command = [
        sys.executable,
        "-W",
        "error::RuntimeWarning",
        Path(__file__).with_name("fuzz_models.py"),
    ]
    done = subprocess.run([*command, "200", *paths], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    outcomes = json.loads(done.stdout)
    assert outcomes["read"] + outcomes["refused"] == 4 * 200 + 2 * 20
    assert min(outcomes.values()) > 100


def test_a_file_that_makes_hdf5_loop(files, monkeypatch):
    monkeypatch.setattr(hdf5, "SECONDS", 2)
    data = (files / "m.h5").read_bytes()
    first_text = data.index(b"GCOL") + 16  # An entry of no length is read again and again.
    (files / "m.h5").write_bytes(data[:first_text] + bytes(16) + data[first_text + 16 :])
    refused(files / "m.h5", "damaged")


def test_no_code_runs(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for name in ("m.pkl", "m.joblib", "m.pt", "m.onnx", "m.h5", "m.safetensors"):
        (tmp_path / name).write_bytes(pickle.dumps(MakesFolder()))
        refused(tmp_path / name, "pickle|damaged")
    torch.save({"weight": MakesFolder()}, tmp_path / "m.pt")
    refused(tmp_path / "m.pt", "pickled .*mkdir")
    torch.save(torch.nn.Linear(2, 2), tmp_path / "m.pt")
    refused(tmp_path / "m.pt", "pickled torch.nn.*Linear")
    torch.jit.script(torch.nn.Linear(2, 2)).save(str(tmp_path / "m.pt"))
    refused(tmp_path / "m.pt", "TorchScript")
    assert not (tmp_path / "ran").exists()


def test_claimed_sizes_are_refused(files):
    model = onnx.load(files / "m.onnx")
    model.graph.initializer[0].dims[:] = [10**6, 10**6]
    onnx.save(model, files / "m.onnx")
    torch.save({"weight": torch.zeros(1).expand(10**6, 10**6)}, files / "m.pt")
    with h5py.File(files / "m.h5", "r+") as file:
        key = file["model_weights/first"].attrs["weight_names"][0]
        del file["model_weights/first"][key]
        file["model_weights/first"].create_dataset(key, (10**6, 10**6), "f4", chunks=(1, 1))
    for name in ("m.onnx", "m.pt", "m.h5"):
        refused(files / name, "Too many weights: 1,000,000,000,00")
    header = json.dumps(
        {"w": {"dtype": "F32", "shape": [10**6] * 2, "data_offsets": [0, 4 * 10**12]}}
    )
    (files / "m.safetensors").write_bytes(struct.pack("<Q", len(header)) + header.encode())
    refused(files / "m.safetensors", "damaged")
    with zipfile.ZipFile(files / "m.keras", "w") as archive:
        archive.writestr("config.json", "{}")
        archive.filelist[0].file_size = 10**9
    refused(files / "m.keras", "Too many unpacked bytes")
    refused({f"{i}.weight": np.eye(2) for i in range(65)}, "Too many layers", activation="relu")


def test_weights_are_read_from_the_models_folder_alone(files):
    (folder := files / "inner").mkdir()
    expected, path = pf.from_model(files / "m.onnx").network.parameters, folder / "m.onnx"
    options = {"save_as_external_data": True, "location": "m.data", "size_threshold": 0}
    onnx.save(onnx.load(files / "m.onnx"), path, **options)
    assert np.array_equal(pf.from_model(path).network.parameters, expected)
    (folder / "m.data").rename(files / "m.data")
    refused(path, "m.data, which is not beside it")
    (folder / "m.data").symlink_to(files / "m.data")
    refused(path, "outside its own folder")
    path.write_bytes(path.read_bytes().replace(b"m.data", b"../m.d"))
    refused(path, "outside its own folder")
    with h5py.File(folder / "m.h5", "w") as file, h5py.File(files / "m.h5") as other:
        file.attrs["model_config"] = other.attrs["model_config"]
        file["model_weights"] = h5py.ExternalLink(str(files / "m.h5"), "model_weights")
    refused(folder / "m.h5", "links to data elsewhere")


@pytest.mark.parametrize(
    ("name", "library"), [("m.onnx", "onnx"), ("m.keras", "h5py"), ("m.safetensors", "safetensors")]
)
def test_a_missing_library_gives_the_install_command(name, library, files, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    refused(files / name, f"pip install {library}")


def test_what_is_no_model(tmp_path):
    refused(tmp_path / "absent.onnx", "absent.onnx does not exist")
    refused("table.csv", r"ends in \.onnx")
    refused(onnx.ModelProto(), "damaged")
    refused({"weight": np.array([["text"]])}, "damaged")
    refused([1, 2], "from a list")
    refused({"epoch": 3}, "no weights among the keys: epoch")
