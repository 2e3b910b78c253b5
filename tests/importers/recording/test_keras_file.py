"""Keras files that are no chain of dense layers: run if all is built in, and otherwise refused."""

import json
import shutil
import zipfile

import h5py
import keras
import numpy as np
import pytest
from keras import layers

import planefold as pf

pytestmark = pytest.mark.filterwarnings("ignore")
X, Y = np.random.default_rng(0).random((21, 8, 8, 3), np.float32), np.arange(21) % 3


def residual(last=None, operation=False):
    given = keras.Input((8, 8, 3))
    stem = layers.Conv2D(8, 3, padding="same", kernel_regularizer="l2", name="stem")(given)
    inner = layers.BatchNormalization()(layers.Conv2D(8, 1, activation="gelu", name="inner")(stem))
    joined = (stem + inner)[:, 1:] if operation else layers.Add()([stem, inner])
    pooled = layers.GlobalAveragePooling2D()(last(joined) if last else joined)
    model = keras.Model(given, layers.Dense(3)(pooled))
    model.compile("adam", "mse")
    return model


@pytest.mark.parametrize("name", ["net.keras", "net.h5", "operations.keras"])
def test_a_file_of_built_in_layers_is_recorded(tmp_path, name):
    model = residual(operation=name.startswith("operations"))
    model.save(tmp_path / name)
    run = pf.from_model(tmp_path / name, (X, Y))
    np.testing.assert_allclose(run.scores, model.predict(X, verbose=0), atol=1e-5)
    maps = keras.Model(model.input, model.get_layer("stem").output).predict(X, verbose=0)
    pooled = maps.reshape(21, 4, 2, 4, 2, 8).mean(axis=(2, 4)).reshape(21, -1)
    np.testing.assert_allclose(run.spaces[1].values, pooled, atol=1e-5)  # Its maps are 8 × 8 × 8.


def test_a_recurrent_model_with_wrapped_layers(tmp_path):
    ids = np.random.default_rng(0).integers(1, 9, (21, 6)) * (np.arange(6) < 2 + Y[:, None])
    parts = [layers.Embedding(9, 4, mask_zero=True), layers.Bidirectional(layers.LSTM(3))]
    model = keras.Sequential([keras.Input((6,)), *parts, layers.Dense(3)])
    model.save(tmp_path / "net.keras")
    run = pf.from_model(tmp_path / "net.keras", (ids, Y))
    np.testing.assert_allclose(run.scores, model.predict(ids, verbose=0), atol=1e-5)


class Own(layers.Layer):
    def call(self, x):
        return 2 * x

    def compute_output_shape(self, shape):
        return shape


def doubled(x):
    return 2 * x


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
@pytest.mark.parametrize(
    ("last", "message"),
    [
        (lambda: layers.Lambda(lambda x: 2 * x), "a Lambda layer, which holds code"),
        (lambda: layers.TimeDistributed(Own()), "Own, which is not built into Keras"),
        (Own, "Own"),
        (lambda: layers.Activation(doubled), "doubled"),
    ],
)
def test_a_file_that_names_other_code_is_refused(tmp_path, suffix, last, message):
    path = (tmp_path / "net").with_suffix(suffix)
    residual(last()).save(path)
    with pytest.raises(pf.PlanefoldError, match=f"(?i){message}.*load it.*pass the model"):
        pf.from_model(path, (X, Y))


def test_a_part_of_keras_that_is_no_layer_is_not_loaded(tmp_path):
    residual().save(tmp_path / "net.keras")
    with zipfile.ZipFile(tmp_path / "net.keras") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    description = json.loads(files["config.json"])
    helper = {"module": "keras.utils", "class_name": "function", "config": "normalize"}
    description["config"]["layers"][1]["config"]["activation"] = helper
    with zipfile.ZipFile(tmp_path / "other.keras", "w") as archive:
        for name, content in (files | {"config.json": json.dumps(description)}).items():
            archive.writestr(name, content)
    with pytest.raises(pf.PlanefoldError, match="normalize, which is not built into Keras"):
        pf.from_model(tmp_path / "other.keras", (X, Y))


def test_weights_in_another_file_are_not_read(tmp_path):
    residual().save(tmp_path / "net.h5")
    shutil.copy(tmp_path / "net.h5", tmp_path / "other.h5")
    with h5py.File(tmp_path / "net.h5", "r+") as file:
        del file["model_weights/stem"]
        file["model_weights/stem"] = h5py.ExternalLink("other.h5", "model_weights/stem")
    with pytest.raises(pf.PlanefoldError, match="links to data elsewhere"):
        pf.from_model(tmp_path / "net.h5", (X, Y))
