"""The check before recording: each row gets what the model gives it alone, or a refusal."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from onnx import helper, numpy_helper
from torch import nn

import planefold as pf


class Model(nn.Module):
    """Some parts, and a function of them and of the inputs."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            self.add_module(name, part)

    def forward(self, *inputs):
        return self.function(self, *inputs)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def labels(count, classes=3):
    return np.arange(count) % classes


def space(run, name):
    return next(space.values for space in run.spaces if space.name == name)


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=2e-5)


@pytest.mark.parametrize("outputs", [1, 3])
def test_a_squeeze_on_a_last_batch_of_one_row(outputs):
    model = Model(
        lambda m, x: m.fc(m.conv(x).relu().mean((2, 3), keepdim=True).squeeze()).squeeze(),
        conv=nn.Conv2d(1, 4, 3),
        fc=nn.Linear(4, outputs),
    )
    X = torch.randn(257, 1, 6, 6)
    run = pf.from_model(model, (X, labels(257, max(2, outputs))))
    close(run.scores[:, -outputs:], model(X).reshape(257, -1))
    close(space(run, "conv"), model.conv(X).relu().mean((2, 3)))


@pytest.mark.parametrize("steps", [2, 3, 7, 30])
@pytest.mark.parametrize("turned_by", ["the model", "nobody"])
def test_a_recurrent_model_that_takes_its_steps_first(steps, turned_by):
    def forward(m, x):
        x = x.transpose(0, 1) if turned_by == "the model" else x
        return m.fc(m.upper(m.lower(x)[0])[0].mean(0))

    model = Model(forward, lower=nn.LSTM(4, 5), upper=nn.GRU(5, 6), fc=nn.Linear(6, 3))
    X = torch.randn(30, steps, 4)
    run = pf.from_model(model, (X, labels(30)))
    close(run.scores, model(X if turned_by == "the model" else X.transpose(0, 1)))
    close(space(run, "lower"), model.lower(X.transpose(0, 1))[0].mean(0))
    close(pf.from_model(model, (X.transpose(0, 1)[:, :29], labels(29))).scores, run.scores[:29])
    assert any("steps first" in note for note in run.notes) == (turned_by == "nobody")


def onnx_lstm(shape, steps_first):
    random = np.random.default_rng(0)
    sizes = {"lstm.weight_in": (1, 20, 4), "lstm.weight_on": (1, 20, 5), "fc.weight": (3, 5)}
    stored = {name: random.normal(size=size).astype(np.float32) for name, size in sizes.items()}
    nodes = [
        helper.make_node("Transpose", ["x"], ["a"], perm=[0, 1, 2] if steps_first else [1, 0, 2]),
        helper.make_node("LSTM", ["a", "lstm.weight_in", "lstm.weight_on"], ["b"], hidden_size=5),
        helper.make_node("Squeeze", ["b", "one"], ["steps"]),
        helper.make_node("Gather", ["steps", "last"], ["c"]),
        helper.make_node("Gemm", ["c", "fc.weight"], ["y"], transB=1),
    ]
    stored |= {"one": np.array([1]), "last": np.array(-1)}
    graph = helper.make_graph(
        nodes,
        "net",
        [helper.make_tensor_value_info("x", 1, shape)],
        [helper.make_tensor_value_info("y", 1, ["n", 3])],
        [numpy_helper.from_array(values, name) for name, values in stored.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)


@pytest.mark.parametrize("steps", [2, 3, 12])
@pytest.mark.parametrize("rows", ["n", 1, "steps"])
@pytest.mark.parametrize("steps_first", [False, True])
def test_an_onnx_lstm_whose_steps_equal_the_batch_size(steps, rows, steps_first):
    rows = steps if rows == "steps" else rows
    model = onnx_lstm([steps, rows, 4] if steps_first else [rows, steps, 4], steps_first)
    X = torch.randn(12, steps, 4).numpy()
    free = onnx_lstm(["n", steps, 4], steps_first=False)
    free.graph.output.append(onnx.ValueInfoProto(name="steps"))
    scores, states = onnxruntime.InferenceSession(free.SerializeToString()).run(None, {"x": X})
    run = pf.from_model(model, (X, labels(12)))
    close(run.scores, scores)
    close(space(run, "lstm"), states[-1])
    named = pf.from_model(model, (X, labels(12)), layers="steps")
    close(space(named, "steps"), states[-1])  # Its head reads the last step.
    averaged = pf.from_model(model, (X, labels(12)), pooling="mean")
    close(space(averaged, "lstm"), states.mean(axis=0))


@pytest.mark.parametrize("channels", ["first", "last"])
@pytest.mark.parametrize("width", [8, 3])
def test_maps_with_as_many_channels_as_cells_a_side(channels, width):
    def maps(m, x):
        x = m.conv(x).tanh()
        return m.norm(x.permute(0, 2, 3, 1).contiguous()) if channels == "last" else x

    def forward(m, x):
        x = m.mix(maps(m, x)).tanh()
        return m.fc(x.mean((1, 2) if channels == "last" else (2, 3)))

    mix = nn.Linear(width, 5) if channels == "last" else nn.Conv2d(width, 5, 1)
    conv, norm = nn.Conv2d(3, width, 3, padding=1), nn.LayerNorm(width)
    model, X = (
        Model(forward, conv=conv, norm=norm, mix=mix, fc=nn.Linear(5, 3)),
        torch.randn(20, 3, width, width),
    )
    first = maps(model, X).permute(0, 3, 1, 2) if channels == "last" else maps(model, X)
    pooled = F.adaptive_avg_pool2d(first, min(4, width))
    pooled = pooled.permute(0, 2, 3, 1) if channels == "last" else pooled
    close(space(pf.from_model(model, (X, labels(20))), "conv"), pooled.flatten(1))


def test_a_signal_with_as_many_channels_as_steps():
    model = Model(
        lambda m, x: m.fc(m.second(m.first(x).tanh()).mean(2)),
        first=nn.Conv1d(2, 8, 3, padding=1),
        second=nn.Conv1d(8, 4, 1),
        fc=nn.Linear(4, 3),
    )
    X = torch.randn(20, 2, 8)
    pooled = F.adaptive_avg_pool1d(model.first(X).tanh(), 4)
    close(space(pf.from_model(model, (X, labels(20))), "first"), pooled.flatten(1))


def mixing(function):
    return Model(
        lambda m, x: m.fc(function(m, m.conv(x)).flatten(1)),
        conv=nn.Conv1d(2, 4, 3),
        norm=nn.BatchNorm1d(4, track_running_stats=False),
        lstm=nn.LSTM(4, 4),
        fc=nn.Linear(16, 3),
    )


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda m, x: m.norm(x), "depend on the other rows.*layer 'conv' differs by"),
        (lambda m, x: x.softmax(0), "softmax or mean over the rows"),
        (lambda m, x: m.lstm(x)[0], "layer 'lstm' differs by.*wrong batch_first"),
        (lambda m, x: F.dropout(x), r"different values each time.*training=self\.training"),
        (
            lambda m, x: x.mean(0, keepdim=True),
            "does not hold one result for each row",
        ),
    ],
)
def test_a_model_whose_rows_are_not_their_own_is_refused(function, message):
    with pytest.raises(pf.PlanefoldError, match=message):
        pf.from_model(mixing(function), (torch.randn(20, 2, 6), labels(20)))


def quantised(m, x):
    step = x.abs().max() / 127
    return (x / step).round() * step


@pytest.mark.parametrize("function", [quantised, lambda m, x: x.view(1, 16)])
def test_a_model_that_is_exact_only_for_one_row_gets_one_at_a_time(function):
    model, X = mixing(function), torch.randn(20, 2, 6) * torch.rand(20, 1, 1).add(1)
    run = pf.from_model(model, (X, labels(20)))
    close(run.scores, torch.cat([model(x[None]) for x in X]))


def test_half_precision_is_not_taken_for_mixing():
    model, X = mixing(lambda m, x: x.relu()).bfloat16(), torch.randn(20, 2, 6)
    run = pf.from_model(model, (X, labels(20)))
    np.testing.assert_allclose(run.scores, model(X.bfloat16()).float(), atol=0.02)
