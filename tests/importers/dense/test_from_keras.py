import json
import subprocess
import sys
from pathlib import Path

import h5py
import keras
import numpy as np
import pytest
from keras import layers as L

import planefold as pf
from planefold.importers.dense.read import read_model
from planefold.importers.errors import NotDense

pytestmark = pytest.mark.filterwarnings("ignore")
X = np.random.default_rng(0).normal(1, 2, size=(40, 3)).astype(np.float32)
FUNCTIONS = ["relu", "tanh", "sigmoid", "elu", "gelu", "swish", "softplus", "leaky_relu", None]


def random_model(seed):
    random = np.random.default_rng(seed)
    keras.utils.set_random_seed(seed)
    parts = [
        L.Normalization(),
        L.Normalization(mean=X.mean(0), variance=[1, 2, 3]),
        L.Rescaling(2, 1),
    ]
    parts = [parts[seed % 3]]
    if seed % 3 == 0:
        parts[0].adapt(X)
    # Names that run backwards, since a .keras file goes by position.
    for index in range(depth := random.integers(1, 4)):
        function = FUNCTIONS[(seed + index) % 9]
        parts.append(L.Dense(int(random.integers(2, 7)), function, name=f"dense_{depth - index}"))
        if function is None:
            parts.append([L.LeakyReLU(), L.ReLU(negative_slope=0.1), L.ELU(0.5)][seed % 3])
        parts += [L.BatchNormalization(center=bool(seed % 2)), L.Dropout(0.5)] * random.integers(2)
    ending = [None, "softmax", "sigmoid"][seed % 3]
    parts = [parts[0], keras.Sequential(parts[1:])] if seed % 4 == 3 else parts
    parts.append(L.Dense(3, ending, use_bias=seed != 4, name="dense"))
    x = y = keras.Input((3,))
    for part in parts:
        y = part(y)
    model = keras.Model(x, y) if seed % 2 else keras.Sequential([keras.Input((3,)), *parts])
    for weight in model.weights:
        if len(weight.shape) == 1 and "/normalization" not in f"/{weight.path}":
            weight.assign(random.uniform(0.1, 1, weight.shape))
    return model, depth + 1


def outputs(model, x=X):
    return model.predict(x, verbose=0)


@pytest.mark.parametrize("seed", range(12))
def test_random_models_match_live_and_from_files(seed, agree, tmp_path):
    model, depth = random_model(seed)
    expected, paths = outputs(model), [tmp_path / f"m.{end}" for end in ("keras", "h5", "onnx")]
    model.save(paths[0])
    model.save(paths[1])
    model.export(str(paths[2]), format="onnx", verbose=False)
    for source in (model, *paths):
        network = pf.from_model(source).network
        assert len(network.layers) == depth
        agree(network(X), expected)


def test_images_and_an_activation_that_is_a_layer(agree):
    model = keras.Sequential([keras.Input((2, 3)), L.Flatten(), L.Dense(2, L.LeakyReLU(0.1))])
    agree(pf.from_model(model).network(X.reshape(-1, 6)), outputs(model, X.reshape(-1, 2, 3)))


def test_a_subclass(agree):
    class Own(keras.Model):
        def __init__(self):
            super().__init__()
            self.last, self.first = L.Dense(2), L.Dense(4)

        def call(self, x):
            return self.last(keras.ops.relu(self.first(x)))

    model = Own()
    expected = outputs(model)
    agree(pf.from_model(model).network(X), expected)


@pytest.mark.parametrize(
    ("middle", "named"),
    [
        (lambda h: L.Add()([h, L.Dense(4)(h)]), "skip connection"),
        (lambda h: L.Flatten()(L.Conv1D(2, 2)(L.Reshape((4, 1))(h))), "Conv1D"),
        (lambda h: L.Lambda(lambda z: z * z)(h), "Lambda"),
        (lambda h: L.LayerNormalization()(h), "LayerNormalization"),
        (lambda h: L.Activation("hard_sigmoid")(h), "hard_sigmoid"),
        (lambda h: L.ReLU(5)(h), "ReLU with a threshold or a maximum"),
        (lambda h: L.Dropout(0.5)(h, training=True), "training=True"),
    ],
)
def test_refused_by_name(middle, named, tmp_path):
    x = keras.Input((3,))
    model = keras.Model(x, L.Dense(2)(middle(L.Dense(4)(x))))
    model.save(tmp_path / "m.keras")
    model.save(tmp_path / "m.h5")
    for source in (model, tmp_path / "m.keras", tmp_path / "m.h5"):
        with pytest.raises(pf.PlanefoldError, match=named):
            read_model(source)


def test_files_open_without_a_framework(tmp_path):
    model, _ = random_model(0)
    model.save(tmp_path / "m.keras")
    script = (
        "import sys, planefold.importers.models as m; assert 'scipy' not in sys.modules;"
        "m.from_model(sys.argv[1]); assert not {'keras', 'torch', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "m.keras"], check=True)
    model.save_weights(tmp_path / "m.weights.h5")
    with pytest.raises(pf.PlanefoldError, match="only its weights"):
        pf.from_model(tmp_path / "m.weights.h5")


def test_the_layout_of_keras_2(agree, tmp_path):
    kernel, dense = X[:3, :2], {"name": "d", "activation": "linear", "use_bias": False}
    layers = [
        {"class_name": "Dense", "config": dense | {"batch_input_shape": [None, 3]}},
        {"class_name": "LeakyReLU", "config": {"name": "l", "alpha": 0.1}},
    ]
    with h5py.File(tmp_path / "m.h5", "w") as file:
        description = {"class_name": "Sequential", "config": {"layers": layers}}
        file.attrs["model_config"] = np.bytes_(json.dumps(description))
        file["model_weights/d/d/kernel:0"] = kernel
        file["model_weights/d"].attrs["weight_names"] = np.array([b"d/kernel:0"])
    agree(pf.from_model(tmp_path / "m.h5").network(X), np.maximum(X @ kernel, 0.1 * X @ kernel))


@pytest.mark.parametrize("name", ["keras_2_3.h5", "keras_2_13.keras"])
def test_files_that_old_versions_wrote(name, agree):
    path = Path(__file__).with_name("files") / name
    facts = json.loads(path.with_suffix(".json").read_text())
    agree(pf.from_model(path).network(facts["X"]), facts["outputs"])


def test_the_first_kernel_gives_the_input_size(agree, tmp_path):
    old, path = Path(__file__).with_name("files") / "keras_2_3.h5", tmp_path / "m.h5"
    path.write_bytes(old.read_bytes())
    with h5py.File(path, "r+") as file:
        description = json.loads(file.attrs["model_config"])
        description["config"] = description["config"]["layers"]
        file.attrs["model_config"] = json.dumps(description)
    agree(pf.from_model(path).network(X), pf.from_model(old).network(X))


def test_activations_in_every_spelling(agree, tmp_path):
    ops = keras.ops
    steps = [
        *(ops.relu6, ops.selu, ops.softsign, ops.gelu, ops.sin, L.ReLU(6)),
        *map(L.Activation, ("relu6", "selu", "mish", "softsign", ops.gelu, ops.leaky_relu)),
        lambda h: ops.gelu(h, approximate=False),
        lambda h: ops.leaky_relu(h, 0.4),
        lambda h: ops.elu(h, 0.5),
    ]
    x = h = keras.Input((3,))
    for step in steps:
        h = step(L.Dense(4, kernel_initializer=keras.initializers.Orthogonal(2, 0))(h))
    for ending in (ops.log_softmax, L.Activation("log_softmax")):
        model = keras.Model(x, ending(L.Dense(3)(h)))
        model.save(tmp_path / "m.keras")
        for source in (model, tmp_path / "m.keras"):
            run = pf.from_model(source)
            agree(run.network(X), np.exp(outputs(model)))
            assert "log-softmax" in run.notes[0]


@pytest.mark.parametrize("base", [L.Dense, L.Dropout])
def test_a_custom_layer_with_a_built_in_name(base, tmp_path):
    def call(self, x):
        return 2 * base.call(self, x)

    custom = type(base.__name__, (base,), {"call": call, "__module__": "__main__"})
    model = keras.Sequential([keras.Input((3,)), L.Dense(3), custom(2 if base is L.Dense else 0.5)])
    model.save(tmp_path / "m.keras")
    with pytest.raises(
        pf.PlanefoldError, match=f"custom layer {base.__name__}, whose code"
    ) as error:
        pf.from_model(tmp_path / "m.keras", X)
    assert not isinstance(error.value, NotDense)
    with pytest.raises(NotDense, match="custom layer"):
        read_model(model)


def test_one_of_several_outputs(agree, tmp_path):
    x = keras.Input((3,))
    h = L.Dense(4, "tanh", name="code")(x)
    model = keras.Model(x, [L.Dense(2, name="actor")(h), L.Dense(1, name="critic")(h)])
    for path in (tmp_path / "m.keras", tmp_path / "m.h5"):
        model.save(path)
        with pytest.raises(NotDense, match=r"several outputs \(actor, critic"):
            read_model(path)
        agree(pf.from_model(path, network="critic").network(X), outputs(model)[1])
    agree(pf.from_model(path, network="code").network(X), outputs(keras.Model(x, h)))


@pytest.mark.parametrize(("weight", "config"), [("kernel", {}), ("w", {"activation": "linear"})])
def test_a_dense_layer_of_the_users_own_in_hdf5(weight, config, tmp_path):
    class Dense(L.Layer):
        def build(self, shape):
            self.matrix = self.add_weight((3, 2), name=weight)
            self.bias = self.add_weight((2,), name="bias")

        def call(self, x):
            return (x @ self.matrix + self.bias) ** 2

        def get_config(self):
            return super().get_config() | config

    keras.Sequential([keras.Input((3,)), Dense()]).save(tmp_path / "m.h5")
    with pytest.raises(pf.PlanefoldError, match="custom layer Dense"):
        pf.from_model(tmp_path / "m.h5")
