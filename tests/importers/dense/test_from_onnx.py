import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import planefold as pf
from planefold.importers.dense import onnx_ops
from planefold.importers.dense.read import read_model
from planefold.importers.errors import NotDense
from planefold.network import ACTIVATIONS, Encoder

RANDOM = np.random.default_rng(0)
W, B, V, C = (RANDOM.normal(size=shape) for shape in [(3, 4), (4,), (4, 2), (2,)])
X = RANDOM.normal(size=(20, 3)).astype(np.float32)


def write(folder, steps, shape=("n", 3), opset=13):
    """A model of steps (op, inputs, options). "x" is the input, and "0" the first step's output."""
    nodes, constants = [], []
    for number, (op, inputs, *options) in enumerate(steps):
        names = [v if isinstance(v, str) else f"c{number}_{i}" for i, v in enumerate(inputs)]
        for name, value in zip(names, inputs, strict=True):
            if not isinstance(value, str):
                value = np.asarray(value)
                kind = np.float32 if value.dtype.kind == "f" else np.int64
                constants.append(numpy_helper.from_array(value.astype(kind), name))
        nodes.append(helper.make_node(op, names, [str(number)], **(options[0] if options else {})))
    # Older exporters list the weights among the inputs, and first.
    listed = [helper.make_tensor_value_info(c.name, c.data_type, c.dims) for c in constants]
    inputs = [*listed * (opset < 13), helper.make_tensor_value_info("x", 1, shape)]
    output = helper.make_tensor_value_info(nodes[-1].output[0], 1, None)
    graph = helper.make_graph(nodes, "test", inputs, [output], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=7)
    onnx.save(model, folder / "m.onnx")
    return folder / "m.onnx"


GRAPHS = {
    "gemm options": (
        [("Gemm", ["x", W.T, B], {"alpha": 0.5, "beta": -2.0, "transB": 1}), ("Elu", ["0"])],
        ("n", 3),
        13,
        ["elu"],
    ),
    "transA": (
        [("Gemm", ["x", W, B], {"transA": 1}), ("LeakyRelu", ["0"])],
        (3, "n"),
        13,
        ["leaky_relu"],
    ),
    "gemm with weights first": (
        [("Gemm", [W, "x", B[:, None]], {"transA": 1, "transB": 1}), ("Tanh", ["0"])],
        (1, 3),
        13,
        ["tanh"],
    ),
    "a column vector": (
        [("MatMul", [W.T, "x"]), ("Add", [B[:, None], "0"])],
        (3, 1),
        13,
        ["identity"],
    ),
    "no batch axis": (
        [("MatMul", [W.T, "x"]), ("Add", ["0", B]), ("Softmax", ["1"])],
        (3,),
        13,
        ["softmax"],
    ),
    "leading scaling": (
        [("Sub", [B[:3], "x"]), ("Div", ["0", W[:, 0]]), ("Mul", ["1", 2.0]), ("MatMul", ["2", W])],
        ("n", 3),
        9,
        ["identity"],
    ),
    "scaled output": (
        [("Gemm", ["x", W, B]), ("Tanh", ["0"]), ("Mul", ["1", B])],
        ("n", 3),
        13,
        ["tanh", "identity"],
    ),
    "old softmax": (
        [("MatMul", ["x", W]), ("Reshape", ["0", [0, 2, 2]]), ("Softmax", ["1"])],
        ("n", 3),
        11,
        ["softmax"],
    ),
    "matlab image input": (
        [
            ("Sub", ["x", B[:3].reshape(1, 1, 1, 3)]),
            ("Flatten", ["0"]),
            ("MatMul", ["1", W]),
            ("Add", ["2", B]),
            ("Relu", ["3"]),
            ("MatMul", ["4", V]),
            ("Add", ["5", C]),
        ],
        (1, 1, 1, 3),
        8,
        ["relu", "identity"],
    ),
    "matlab dense as conv": (
        [
            ("Conv", ["x", W.T.reshape(4, 1, 1, 3), B]),
            ("Relu", ["0"]),
            ("Conv", ["1", V.T.reshape(2, 4, 1, 1), C]),
            ("Flatten", ["2"]),
            ("Softmax", ["3"]),
        ],
        (1, 1, 1, 3),
        8,
        ["relu", "softmax"],
    ),
    "tf2onnx gelu and batch norm": (
        [
            ("MatMul", ["x", W]),
            ("Add", ["0", B]),
            ("Mul", [0.5, "1"]),
            ("Mul", ["1", 0.5**0.5]),
            ("Erf", ["3"]),
            ("Add", [1.0, "4"]),
            ("Mul", ["2", "5"]),
            ("Mul", ["6", B]),
            ("Add", ["7", B]),
            ("MatMul", ["8", V]),
        ],
        ("n", 3),
        15,
        ["gelu", "identity"],
    ),
    "computed shape": (
        [
            ("Shape", ["x"]),
            ("Gather", ["0", 0]),
            ("Unsqueeze", ["1", [0]]),
            ("Concat", ["2", [-1]], {"axis": 0}),
            ("Reshape", ["x", "3"]),
            ("MatMul", ["4", W[:, :1]]),
            ("Sigmoid", ["5"]),
            ("Squeeze", ["6", [1]]),
        ],
        ("n", 1, 3),
        13,
        ["sigmoid"],
    ),
    "slices and transposes": (
        [
            ("Gemm", ["x", W]),
            ("Slice", ["0", [3], [0], [1], [-2]]),
            ("Neg", ["1"]),
            ("Selu", ["2"], {"gamma": 2.0}),
            ("Transpose", ["3"]),
            ("Dropout", ["4"]),
            ("MatMul", [C, "5"]),
        ],
        ("n", 3),
        13,
        ["selu", "identity"],
    ),
    "a constant of a shape": (
        [
            ("ConstantOfShape", [[4]]),
            ("MatMul", ["x", W]),
            ("Max", ["1", "0"]),
            ("Identity", ["2"]),
        ],
        ("n", 3),
        13,
        ["relu"],
    ),
    "reordered columns": (
        [("Gather", ["x", [2, 0, 1]], {"axis": 1}), ("MatMul", ["0", W]), ("Max", ["1", 0.0])],
        ("n", 3),
        13,
        ["relu"],
    ),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_graphs_match_onnxruntime(name, agree, run_onnx, tmp_path):
    steps, shape, opset, activations = GRAPHS[name]
    path, one = write(tmp_path, steps, shape, opset), [1 if n == "n" else n for n in shape]
    network = pf.from_model(path).network
    assert [layer.activation for layer in network.layers] == activations
    agree(network(X), [run_onnx(path, row.reshape(one))[0] for row in X])


@pytest.mark.parametrize(
    ("steps", "named"),
    [
        ([("MatMul", ["x", W[:, :3]]), ("Relu", ["0"]), ("Add", ["1", "x"])], "skip connection"),
        ([("Reshape", ["x", [0, 1, 3]]), ("Conv", ["0", V.reshape(4, 1, 2)])], "Conv"),
        ([("MatMul", ["x", W]), ("Reshape", ["0", [0, 2, 2]]), ("Softmax", ["1"])], "softmax"),
        ([("MatMul", ["x", W]), ("Clip", ["0", 0.0, 1e6])], "Clip"),
        ([("MatMul", ["x", W]), ("Erf", ["0"]), ("Add", ["1", 1.1]), ("Mul", ["0", "2"])], "Erf"),
        ([("MatMul", ["x", W]), ("Celu", ["0"])], "Celu"),
        ([("Div", [1.0, "x"]), ("MatMul", ["0", W])], "Div"),
    ],
)
def test_refused_by_name(steps, named, tmp_path):
    with pytest.raises(NotDense, match=named):
        read_model(write(tmp_path, steps))


def test_an_import_is_checked_against_onnxruntime(monkeypatch, tmp_path):
    monkeypatch.setitem(onnx_ops.ACTIVATION_NAMES, "Tanh", "sigmoid")
    with pytest.raises(NotDense, match="own outputs differ"):
        read_model(write(tmp_path, [("MatMul", ["x", W]), ("Tanh", ["0"])]))


def test_one_of_several_outputs(agree, tmp_path):
    model = onnx.load(write(tmp_path, [("MatMul", ["x", W]), ("MatMul", ["x", W[:, :1]])]))
    model.graph.output.append(helper.make_tensor_value_info("0", 1, None))
    with pytest.raises(NotDense, match=r"several outputs \(1, 0; choose with network="):
        read_model(model)
    agree(pf.from_model(model, network="0").network(X), X @ W)


def test_real_files(shared, agree, run_onnx):
    path = shared / "models" / "circles_pytorch_gemm.onnx"
    network = pf.from_model(path).network
    assert (network.sizes, network.classes) == ([2, 5, 2], (0, 1))
    agree(network(X[:, :2]), run_onnx(path, X[:, :2])[0])
    path, x = shared / "models" / "acasxu_nnet_weights_first.onnx", np.hstack([X, X[::-1, :2]]) / 4
    run = pf.from_model(path)
    assert (run.network.sizes, run.network.classes) == ([5, *[50] * 6, 5], ())
    assert "read as values" in run.notes[0]
    agree(run.network(x), [run_onnx(path, row)[0] for row in x])


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_export_and_import_change_nothing(activation, agree, run_onnx, tmp_path):
    hidden = "identity" if activation == "softmax" else activation
    parameter = 1 / 3 if activation in ("leaky_relu", "elu") else None
    terms = (("x", (2,)), ("square", (0,)), ("product", (0, 1)))[
        :: 1 if len(activation) % 2 else -1
    ]
    network = pf.Network(
        [pf.Layer(W, B, hidden, parameter, tuple("abcd")), pf.Layer(V, C, activation, parameter)],
        ["größe", "</b>", "x"],
        [["a", "b", "c"], [3, 4.5], [False, True], []][len(activation) % 4],
        [[0, 1], [1, 0], [1 / 3, 1]] if len(activation) % 4 == 0 else None,
        Encoder((*terms[:2], ("sine", (1,))), B[:3], W[0, :3]) if len(activation) < 7 else None,
    )
    path = tmp_path / "out.onnx"
    pf.export(network, path)
    onnx.checker.check_model(path, full_check=True)
    agree(network(X), run_onnx(path, X)[0])
    again = pf.from_model(path).network
    assert np.array_equal(again.parameters, network.parameters)
    assert np.array_equal(again(X), network(X))
    assert repr((again.features, again.classes)) == repr((network.features, network.classes))
    assert np.array_equal(again.targets, network.targets)
    assert again.input_names == network.input_names
    for new, old in zip(again.layers, network.layers, strict=True):
        assert (new.activation, new.parameter, new.names) == (
            old.activation,
            old.parameter,
            old.names,
        )


@pytest.mark.parametrize(("centre", "kind"), [(2000, "FLOAT"), (1.7e9, "DOUBLE")])
def test_export_with_folded_scaling(centre, kind, agree, run_onnx, tmp_path):
    x = centre + np.round(X.astype(float) * 64) / 64
    run = pf.from_model(pf.Network([pf.Layer(W, B - centre * W.sum(axis=0), "tanh")]), x)
    pf.export(run, path := tmp_path / "out.onnx")
    agree(run.network(x), run_onnx(path, x)[0])
    assert onnx.load(path).graph.input[0].type.tensor_type.elem_type == getattr(
        onnx.TensorProto, kind
    )


def test_a_check_that_cannot_run_is_said(tmp_path, monkeypatch):
    path = write(tmp_path, [("MatMul", ["x", W]), ("Tanh", ["0"])])
    assert read_model(path).notes == ()
    model = onnx.load(path)
    model.ir_version = 99
    assert "not checked against the ONNX model: onnxruntime cannot" in read_model(model).notes[0]
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "onnxruntime is not installed" in read_model(path).notes[0]
