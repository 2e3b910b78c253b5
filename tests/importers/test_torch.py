import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional as F

import planefold as pf

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
X = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
ACTIVATIONS = [
    *(nn.ReLU, nn.Tanh, nn.Sigmoid, nn.SiLU, nn.GELU, nn.ELU, nn.LeakyReLU, nn.Softplus),
    *(nn.Identity, nn.PReLU),
    lambda: nn.ReLU(inplace=True),
    lambda: nn.GELU("tanh"),
    lambda: nn.LeakyReLU(0.3),
    lambda: nn.ELU(0.5),
    lambda: nn.Softplus(beta=2),
]


def batch_norm(width, **options):
    layer = nn.BatchNorm1d(width, **options)
    for tensor in (*layer.parameters(), layer.running_mean, layer.running_var):
        tensor.data.uniform_(0.5, 2)
    return layer


def random_module(seed):
    random, parts, width = np.random.default_rng(seed), [nn.Flatten()], 3
    torch.manual_seed(seed)
    depth = random.integers(1, 4)
    for index in range(depth):
        parts.append(nn.Linear(width, width := int(random.integers(2, 9)), bias=seed % 4 > 0))
        extras = [ACTIVATIONS[(seed + 4 * index) % len(ACTIVATIONS)](), nn.Dropout()]
        extras += [batch_norm(width, eps=0.1, affine=bool(seed % 2))] * random.integers(2)
        parts += [extras[i] for i in random.permutation(len(extras))]
    ending = [nn.Identity(), nn.Softmax(1), nn.Sigmoid()][seed % 3]
    return nn.Sequential(*parts, nn.Linear(width, 3), ending).eval(), depth + 1


def outputs(module):
    return module.eval()(torch.tensor(X)).detach().numpy()


class Custom(nn.Module):
    def __init__(self, forward):
        super().__init__()
        self.last, self.first, self.middle = nn.Linear(4, 2), nn.Linear(3, 4), nn.Linear(4, 4)
        self.steps = forward

    def forward(self, x):
        return self.last(self.steps(self, self.first(x.view(x.size(0), -1))))


@pytest.mark.parametrize("seed", range(30))
def test_random_modules_match_live_and_as_onnx(seed, agree, run_onnx, tmp_path):
    module, depth = random_module(seed)
    network = pf.from_model(module).network
    assert len(network.layers) == depth
    agree(network(X), outputs(module))
    path, axes = tmp_path / "model.onnx", {"x": {0: "rows"}}
    options = {"opset_version": [11, 17, 20][seed // 10], "dynamic_axes": axes, "dynamo": False}
    torch.onnx.export(module, (torch.tensor(X),), path, input_names=["x"], **options)
    network = pf.from_model(path).network
    assert len(network.layers) == depth
    agree(network(X), run_onnx(path, X)[0])


def test_the_dynamo_exporter_with_a_fixed_batch_and_a_data_file(agree, tmp_path):
    steps = [nn.Linear(3, 99), nn.GELU("tanh"), nn.Linear(99, 4), nn.Softplus(), nn.Linear(4, 2)]
    module, path = nn.Sequential(*steps).eval(), tmp_path / "model.onnx"
    torch.onnx.export(module, (torch.tensor(X),), path, opset_version=18, verbose=False)
    assert (tmp_path / "model.onnx.data").stat().st_size
    agree(pf.from_model(path).network(X), outputs(module))


@pytest.mark.parametrize(
    ("forward", "activations"),
    [
        (lambda m, h: torch.sin(30 * m.middle(F.relu(h)) / 7), ["relu", "sine"]),
        (lambda m, h: h * h.sigmoid(), ["silu"]),
        (lambda m, h: (h > 0).float(), ["step"]),
        (lambda m, h: h.clamp(min=0) @ m.middle.weight, ["relu", "identity"]),
        (lambda m, h: m.middle(m.middle(h).tanh_()), ["identity", "tanh", "identity"]),
    ],
)
def test_a_forward_is_traced(forward, activations, agree):
    module = Custom(forward)
    network = pf.from_model(module).network
    assert [layer.activation for layer in network.layers] == [*activations, "identity"]
    agree(network(X), outputs(module))


def test_log_softmax_is_shown_as_probabilities(agree):
    module = nn.Sequential(nn.Linear(3, 4), nn.LogSoftmax(1))
    run = pf.from_model(module)
    agree(run.network(X), np.exp(outputs(module)))
    assert "log-softmax" in run.notes[0]


@pytest.mark.parametrize(
    ("module", "named"),
    [
        (Custom(lambda m, h: h + m.middle(h.relu())), "skip connection"),
        (Custom(lambda m, h: h * m.middle(h).sigmoid()), "mul of two computed"),
        (Custom(lambda m, h: F.layer_norm(h, (4,))), "LayerNorm"),
        (Custom(lambda m, h: F.dropout(h)), "dropout that stays on"),
        (Custom(lambda m, h: h.softmax(0)), "softmax across rows"),
        (Custom(lambda m, h: h.clamp(0, 6)), "clamp"),
        (Custom(lambda m, h: F.selu(h)), "SELU"),
        (Custom(lambda m, h: h + torch.randn(4)), "random numbers"),
        (Custom(lambda m, h: (h[:, :2].relu_(), h)[1]), "own outputs differ"),
        (nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear(8, 2)), "Conv2d"),
    ],
)
def test_refused_by_name(module, named):
    with pytest.raises(pf.PlanefoldError, match=named):
        pf.from_model(module)


def test_the_module_is_left_as_found():
    module = nn.Sequential(nn.Linear(3, 4), batch_norm(4), nn.Dropout(), nn.Linear(4, 2))
    module[2].eval()
    before, state = {k: v.clone() for k, v in module.state_dict().items()}, torch.get_rng_state()
    pf.from_model(module)
    assert [part.training for part in module.modules()] == [True, True, True, False, True]
    assert all(torch.equal(before[key], value) for key, value in module.state_dict().items())
    assert torch.equal(state, torch.get_rng_state())


def test_weights_in_every_container(agree, tmp_path):
    steps = [step for _ in range(6) for step in (nn.Linear(3, 3), nn.Tanh())]
    module = nn.Sequential(batch_norm(3), *steps, batch_norm(3), nn.Linear(3, 3), batch_norm(3))
    state, optimiser = module.state_dict(), torch.optim.Adam(module.parameters())
    checkpoint = {"epoch": 3, "optimizer": optimiser.state_dict(), "model_state_dict": state}
    torch.save(checkpoint, tmp_path / "m.pt")
    save_file(state, tmp_path / "m.safetensors")
    for source in (state, checkpoint, tmp_path / "m.pt", tmp_path / "m.safetensors"):
        run = pf.from_model(source, activation="tanh")
        agree(run.network(X), outputs(module))
        assert "plain chain is assumed: 1 (tanh), 3 (tanh)" in run.notes[0]
        with pytest.raises(pf.PlanefoldError, match="activation="):
            pf.from_model(source)


def test_named_layers_in_bfloat16(agree, tmp_path):
    module = Custom(lambda m, h: F.leaky_relu(m.middle(h.relu()), 0.2)).bfloat16()
    save_file(module.state_dict(), tmp_path / "m.safetensors")
    network = pf.from_model(tmp_path / "m.safetensors", activation="ReLU, leaky_relu:0.2").network
    agree(network(X), outputs(module.float()))


@pytest.mark.parametrize(
    ("parts", "named"),
    [
        ([nn.Conv1d(1, 2, 3)], "convolution"),
        ([nn.Linear(3, 4), nn.LayerNorm(4)], "LayerNorm"),
        ([nn.LSTM(3, 4)], "weight_ih_l0"),
        ([nn.Linear(3, 4), nn.Linear(5, 2)], r"0 \(3 to 4\), 1 \(5 to 2\)"),
    ],
)
def test_weights_refused_by_name(parts, named):
    with pytest.raises(pf.PlanefoldError, match=named):
        pf.from_model(nn.Sequential(*parts).state_dict(), activation="relu")
