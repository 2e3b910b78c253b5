"""Recording ONNX and Keras models, image folders, and activations from anywhere."""

import sys
import tarfile

import keras
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from PIL import Image
from sklearn.datasets import load_digits

import planefold as pf
from planefold.data.thumbnails import square_images

RANDOM = np.random.default_rng(0)
PIXELS, Y = RANDOM.integers(256, size=(21, 8, 8, 3), dtype=np.uint8), np.arange(21) // 7
MEANS, SCALES = np.array([0.5, 0.4, 0.3]), np.array([0.2, 0.3, 0.25])
X = ((PIXELS / 255 - MEANS) / SCALES).transpose(0, 3, 1, 2).astype(np.float32)


def residual_onnx(path, rows, target=-1):
    """With a positive `target`, its Reshape works for that many rows only."""
    shapes = {
        "stem.weight": (4, 3, 3, 3),
        "block.weight": (4, 4, 3, 3),
        "fc.weight": (3, 256),
        "fc.bias": (3,),
    }
    random = np.random.default_rng(1)
    stored = {
        name: random.normal(0, 0.2, shape).astype(np.float32) for name, shape in shapes.items()
    }
    nodes = [
        helper.make_node("Conv", ["x", "stem.weight"], ["a"], pads=[1] * 4),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("Conv", ["b", "block.weight"], ["c"], pads=[1] * 4),
        helper.make_node("Add", ["b", "c"], ["d"]),
        helper.make_node("Reshape", ["d", "flat"], ["e"]),
        helper.make_node("Gemm", ["e", "fc.weight", "fc.bias"], ["y"], transB=1),
    ]
    graph = helper.make_graph(
        nodes,
        "net",
        [helper.make_tensor_value_info("x", 1, [rows, 3, 8, 8])],
        [helper.make_tensor_value_info("y", 1, [rows, 3])],
        [
            numpy_helper.from_array(v, k)
            for k, v in {**stored, "flat": np.array([target, 256])}.items()
        ],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path
    )
    return path


@pytest.fixture
def logits(tmp_path):
    return onnxruntime.InferenceSession(residual_onnx(tmp_path / "free.onnx", "n")).run(
        None, {"x": X}
    )[0]


@pytest.fixture
def folder(tmp_path):
    for row, pixels in enumerate(PIXELS):
        (within := tmp_path / "photos" / ("ant", "bee", "cow")[Y[row]]).mkdir(
            parents=True, exist_ok=True
        )
        Image.fromarray(pixels).save(within / f"{row:02}.PNG")
    (within / "._00.png").write_text("a resource fork")
    (within / "notes.txt").write_text("not an image")
    return tmp_path / "photos"


@pytest.mark.parametrize(("rows", "target"), [("n", -1), (1, -1), (1, 1), (4, 4)])
def test_onnx_with_any_batch_size(tmp_path, logits, rows, target):
    run = pf.from_model(residual_onnx(tmp_path / "net.onnx", rows, target), (X, Y))
    assert [space.name for space in run.spaces] == ["input", "stem", "block"]
    np.testing.assert_allclose(run.scores, logits, atol=1e-4)
    np.testing.assert_allclose(run.head.scores, logits, atol=1e-4)
    assert run.spaces[1].values.min() >= 0 and run.spaces[1].values.shape == (21, 4 * 4 * 4)


def test_onnx_tensors_can_be_chosen_and_shapes_are_checked(tmp_path):
    path = residual_onnx(tmp_path / "net.onnx", 1)
    assert [s.name for s in pf.from_model(path, (X, Y), layers="c,a").spaces] == ["input", "a", "c"]
    with pytest.raises(pf.PlanefoldError, match=r"shape \(3, 8, 8\).*shape \(8, 8, 3\)"):
        pf.from_model(path, (PIXELS, Y))


def test_a_folder_of_images(tmp_path, folder, logits):
    path = residual_onnx(tmp_path / "net.onnx", 1)
    pf.from_model(path, folder, preprocess=("0.5,0.4,0.3", SCALES)).save(tmp_path / "run.npz")
    run = pf.load(tmp_path / "run.npz")
    np.testing.assert_allclose(run.scores, logits, atol=1e-4)
    assert run.classes == ("ant", "bee", "cow") and run.data.name == "photos"
    assert run.data.row_names[7] == "bee/07.PNG"
    assert np.array_equal(run.model.pictures, PIXELS)
    assert run.data.left_out == (
        "Left out 1 file (cow/notes.txt): not an image in a class's subfolder.",
    )


def test_images_of_other_sizes_and_modes_are_fitted(tmp_path):
    images = [
        Image.new(mode, (30 + 9 * n, 20)) for n, mode in enumerate(["L", "RGBA", "P", "I;16"])
    ]
    run = pf.from_model(residual_onnx(tmp_path / "net.onnx", 1), (images, [0, 1, 2, 0]))
    assert run.model.pictures.shape == (4, 20, 48, 3)


def test_an_unreadable_image_an_empty_folder_and_a_missing_extra(tmp_path, folder, monkeypatch):
    path = residual_onnx(tmp_path / "net.onnx", 1)
    with pytest.raises(pf.PlanefoldError, match="has no images"):
        (tmp_path / "empty").mkdir()
        pf.from_model(path, tmp_path / "empty")
    with pytest.raises(pf.PlanefoldError, match="3 channels, so give that many means"):
        pf.from_model(path, folder, preprocess=([0, 0], [1, 1]))
    damaged = folder / "bee" / "08.PNG"
    damaged.write_bytes(damaged.read_bytes()[:60])
    with pytest.raises(pf.PlanefoldError, match=r"Cannot read .*08\.PNG as an image"):
        pf.from_model(path, folder)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(pf.PlanefoldError, match="pip install onnxruntime"):
        pf.from_model(path, folder)


def test_the_real_resnet(shared, tmp_path):
    with tarfile.open(shared / "deep" / "cifar_1000.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    scaling = (0.4914, 0.4822, 0.4465), (0.2471, 0.2435, 0.2616)
    run = pf.from_model(
        shared / "models" / "resnet_4b.onnx", tmp_path / "cifar", preprocess=scaling
    )
    assert (run.decisions == run.data.y).sum() == 767
    assert np.array_equal(run.head.decisions, run.decisions)


@pytest.mark.filterwarnings("ignore")
def test_keras_with_a_skip_connection_inside_a_nested_model():
    layers, images = keras.layers, PIXELS.astype(np.float32) / 255
    given = keras.Input((8, 8, 3))
    stem = layers.Conv2D(8, 3, padding="same", activation="relu", name="stem")(given)
    branch = layers.Conv2D(8, 3, padding="same", name="inner")(stem)
    base = keras.Model(given, stem + layers.Conv2D(8, 1, name="outer")(branch), name="base")
    model = keras.Sequential(
        [
            given,
            base,
            layers.Flatten(),
            layers.Dense(5, "tanh", name="fc"),
            layers.Dense(3, "softmax"),
        ]
    )
    run = pf.from_model(model, (images, keras.utils.to_categorical(Y)))
    assert [space.name for space in run.spaces] == ["input", "base.stem", "base", "fc"]
    maps = base.predict(images, verbose=0).reshape(21, 4, 2, 4, 2, 8).mean(axis=(2, 4))
    np.testing.assert_allclose(run.spaces[2].values, maps.reshape(21, -1), atol=1e-5)
    np.testing.assert_allclose(
        run.head.network(run.head.data.X), model.predict(images, verbose=0), atol=1e-5
    )
    assert [s.name for s in pf.from_model(model, (images, Y), layers="inner").spaces][1:] == [
        "base.inner"
    ]
    assert not any("call" in vars(layer) for layer in base.layers)


@pytest.mark.filterwarnings("ignore")
def test_a_keras_subclass_that_adds_between_its_layers():
    class Residual(keras.Model):
        def __init__(self):
            super().__init__()
            self.first, self.branch, self.last = map(keras.layers.Dense, (4, 4, 3))

        def call(self, x):
            x = self.first(x)
            return self.last(x + self.branch(x))

    model, x = Residual(), X[:, 0, 0]
    model(x)
    run, stream = pf.from_model(model, (x, Y)), model.first(x)
    np.testing.assert_allclose(
        run.spaces[-1].values, (stream + model.branch(stream)).detach(), atol=1e-5
    )
    assert run.head


@pytest.mark.filterwarnings("ignore")
def test_a_keras_layer_is_read_at_the_result_that_the_model_goes_on_with():
    given, x = keras.Input((8, 8)), X[:, 0]
    steps, _, cell = keras.layers.LSTM(5, return_sequences=True, return_state=True)(given)
    model = keras.Model(given, keras.layers.Dense(3)(cell))
    steps, cell = keras.Model(given, [steps, cell]).predict(x, verbose=0)
    run, averaged = pf.from_model(model, (x, Y)), pf.from_model(model, (x, Y), pooling="mean")
    np.testing.assert_allclose(run.spaces[1].values, cell, atol=1e-5)
    np.testing.assert_allclose(averaged.spaces[1].values, steps.mean(axis=1), atol=1e-5)
    assert run.head


@pytest.mark.filterwarnings("ignore")
def test_a_keras_lstm_through_training():
    layers, ids = (
        keras.layers,
        np.random.default_rng(0).integers(1, 9, (21, 5)) * (np.arange(5) < 3),
    )
    embedding = layers.Embedding(9, 4, mask_zero=True, name="words")
    model = keras.Sequential([embedding, layers.LSTM(6, name="lstm"), layers.Dense(1, "sigmoid")])
    model.compile("sgd", "binary_crossentropy")
    recorder = pf.Recorder(model, (ids, Y % 2))
    model.fit(ids, Y % 2, epochs=2, verbose=0, callbacks=[recorder.callback()])
    run = recorder.run
    assert [epoch for epoch, _ in run.model.checkpoints] == [1, 2]
    np.testing.assert_allclose(
        run.spaces[0].values, embedding.get_weights()[0][ids[:, :3]].mean(1), atol=1e-6
    )
    assert np.array_equal(run.decisions, model.predict(ids, verbose=0)[:, 0] > 0.5)
    assert run.head


def test_activations_are_pooled_and_keep_their_rows():
    tokens, y = RANDOM.normal(size=(21, 5, 4)), np.array(["b", "a", None], object)[Y]
    run = pf.from_activations({"maps": X, "tokens": tokens}, y, examples=PIXELS)
    assert not run.answers and run.classes == ("a", "b") and len(run.data) == 14
    np.testing.assert_allclose(run.spaces[1].values, tokens[:14].mean(axis=1), atol=1e-6)
    maps = X[:14].reshape(14, 3, 4, 2, 4, 2).mean(axis=(3, 5))
    np.testing.assert_allclose(run.spaces[0].values, maps.reshape(14, -1), atol=1e-6)
    assert np.array_equal(run.model.pictures, PIXELS[:14])


NAMES, SAID = np.array(["ant", "bee", "cow"]), np.roll(Y, 2)


@pytest.mark.parametrize(
    ("y", "predictions"),
    [
        (Y, SAID),
        (Y + 3, SAID + 3.0),
        (NAMES[Y], NAMES[SAID].tolist()),
        (NAMES[Y], SAID),
        (NAMES[Y], np.eye(3)[SAID] * 0.7 + 0.1),
        (Y, np.eye(3)[SAID] * 9 - 4),
    ],
)
def test_predictions_in_any_form(y, predictions):
    run = pf.from_activations({"layer": X}, y, predictions=predictions)
    assert np.array_equal(run.decisions, SAID) and np.array_equal(run.data.y, Y)
    assert run.model.graded == (np.ndim(predictions) == 2)


def test_classes_out_of_order_are_noticed():
    y = np.arange(90) % 3
    run = pf.from_activations({"layer": y}, NAMES[y], predictions=np.eye(3)[[1, 0, 2]][y])
    assert "reaches 100%" in run.notes[0] and "order bee, ant, cow.\n" in run.notes[0]


def test_predicted_probabilities_and_values():
    chances = np.linspace(0.01, 0.99, 21)
    run = pf.from_activations({"layer": X}, Y > 0, predictions=chances, threshold=0.3)
    assert np.array_equal(run.decisions, chances > 0.3)
    run = pf.from_activations({"layer": X}, chances * 2, predictions=chances)
    assert np.array_equal(run.decisions, chances)


@pytest.mark.parametrize(
    ("activations", "options", "message"),
    [
        ([X], {}, "dictionary of arrays"),
        ({"a": X, "b": X[1:]}, {}, "a has 21, b has 20"),
        ({"a": ["x"] * 21}, {}, "array of numbers"),
        ({"a": X * np.inf}, {}, "NaN or infinity in layer 'a'"),
        ({"a": X}, {"predictions": np.ones((21, 5))}, "5 columns"),
        ({"a": X}, {"predictions": Y[1:]}, r"shape \(21,\)"),
        ({"a": X}, {"predictions": NAMES[Y]}, "but the labels are 0, 1, 2"),
        ({"a": X}, {"examples": ["one"]}, "one for each of 21 rows"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_bad_activations_are_named(activations, options, message):
    with pytest.raises(pf.PlanefoldError, match=message):
        pf.from_activations(activations, Y, **options)


def test_only_tables_of_pixels_are_taken_for_images():
    digits, random = load_digits(), np.random.default_rng(0)
    assert np.array_equal(square_images(digits.data)[..., 0], digits.images)
    colour = np.stack([digits.images, digits.images / 2, 16 - digits.images], axis=3)
    for table in (colour, colour.transpose(0, 3, 1, 2)):
        assert np.array_equal(square_images(table.reshape(len(table), -1)), colour)
    noise = random.normal(size=(500, 64))
    shuffled, shared = digits.data[:, random.permutation(64)], noise + 2 * noise[:, :1]
    smooth = np.apply_along_axis(
        np.convolve, 1, random.normal(size=(500, 93)), np.ones(30), "valid"
    )
    for table in (noise, shuffled, shared, noise.cumsum(axis=1), smooth, digits.data[:, 1:]):
        assert square_images(table) is None
