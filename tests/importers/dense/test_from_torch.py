from collections import OrderedDict

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional as F

import planefold as pf
from planefold.importers.dense.load import from_dense
from planefold.importers.dense.read import read_model
from planefold.importers.errors import NotDense
from planefold.importers.options import ModelOptions
from planefold.importers.source import Source

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
X = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
ACTIVATIONS = [
    *(nn.ReLU, nn.Tanh, nn.Sigmoid, nn.SiLU, nn.GELU, nn.ELU, nn.LeakyReLU, nn.Softplus),
    *(nn.Identity, nn.PReLU, nn.ReLU6, nn.SELU, nn.Mish, nn.Softsign),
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
        (lambda m, h: F.relu6(9 * h), ["relu6"]),
        (lambda m, h: F.selu(h), ["selu"]),
        (lambda m, h: h * F.softplus(h).tanh(), ["mish"]),
        (lambda m, h: F.softsign(h), ["softsign"]),
        (lambda m, h: (h > 0).float(), ["step"]),
        (lambda m, h: torch.where(h > 0, h, 0.3 * h), ["leaky_relu"]),
        (lambda m, h: 1 - (-h).clone().sigmoid(), ["sigmoid"]),
        (lambda m, h: h.clamp(max=6).relu(), ["relu6"]),
        (lambda m, h: h.maximum(torch.zeros(4)), ["relu"]),
        (lambda m, h: torch.cat([h[:, 2:], 2 * h[:, :2]], 1).tanh(), ["tanh"]),
        (lambda m, h: h.clamp(min=0) @ m.middle.weight, ["relu", "identity"]),
        (lambda m, h: m.middle(m.middle(h).tanh_()), ["identity", "tanh", "identity"]),
    ],
)
def test_a_forward_is_traced(forward, activations, agree):
    module = Custom(forward)
    network = pf.from_model(module).network
    assert [layer.activation for layer in network.layers] == [*activations, "identity"]
    agree(network(X), outputs(module))


class Logarithm(nn.Module):
    def forward(self, x):
        return x.softmax(1).log()


@pytest.mark.parametrize("ending", [nn.LogSoftmax(1), Logarithm()])
def test_log_softmax_is_shown_as_probabilities(ending, agree):
    module = nn.Sequential(nn.Linear(3, 4), ending)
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
        (Custom(lambda m, h: h.clamp(0, 5)), "clamp"),
        (Custom(lambda m, h: F.prelu(h, torch.arange(4.0))), "PReLU with a slope for each"),
        (Custom(lambda m, h: F.celu(h)), "celu"),
        (Custom(lambda m, h: h + torch.randn(4)), "random numbers"),
        (Custom(lambda m, h: (h[:, :2].relu_(), h)[1]), "own outputs differ"),
        (nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear(8, 2)), "Conv2d"),
    ],
)
def test_refused_by_name(module, named):
    with pytest.raises(NotDense, match=named):
        read_model(module)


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


def test_named_batch_norms_and_an_order_that_only_shapes_tell(agree):
    parts = {"narrow": nn.Linear(3, 5), "norm": batch_norm(5), "act": nn.Tanh()}
    module = nn.Sequential(OrderedDict(parts | {"broad": nn.Linear(5, 2)}))
    state = dict(sorted(module.state_dict().items()))
    agree(pf.from_model(state, activation="tanh").network(X), outputs(module))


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
        ([nn.Linear(3, 4), nn.Linear(5, 2)], r"0 \(3-4\), 1 \(5-2\)"),
    ],
)
def test_weights_refused_by_name(parts, named):
    with pytest.raises(pf.PlanefoldError, match=named):
        pf.from_model(nn.Sequential(*parts).state_dict(), activation="relu")


class OnGpu(torch.Tensor):
    """Claims to be on Apple's GPU. Nothing can be computed with it, and it can only be copied."""

    @staticmethod
    def __new__(cls, values):
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, values.shape, dtype=values.dtype, device="mps"
        )
        tensor.values_on_cpu = values.detach()
        return tensor

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        if func is torch.ops.aten.detach.default:
            return cls(args[0].values_on_cpu)
        assert func is torch.ops.aten._to_copy.default
        assert kwargs["device"].type == "cpu"
        assert kwargs["dtype"] != torch.float64
        return args[0].values_on_cpu.clone()


def test_a_module_on_a_gpu_is_read_from_a_copy(agree):
    def forward(m, h):
        return m.norm(h.to(m.device).to(device=m.device).cuda() * m.gain).relu()

    module = Custom(lambda m, h: m.norm(h * m.gain).relu())
    module.norm, module.gain, module.device = batch_norm(4), torch.rand(4), torch.device("mps")
    expected = outputs(module)
    module.steps, module.gain = forward, OnGpu(module.gain)
    for part in module.modules():
        for tensors in (part._parameters, part._buffers):
            tensors |= {name: OnGpu(tensor) for name, tensor in tensors.items()}
    agree(pf.from_model(module.train()).network(X), expected)
    assert module.training
    assert {tensor.device.type for tensor in module.parameters()} == {"mps"}


def test_the_format_before_version_1_6(agree, tmp_path):
    module = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 2))
    path, old = tmp_path / "m.pth", {"_use_new_zipfile_serialization": False}
    torch.save({"epoch": 10**9, "state_dict": module.state_dict()}, path, **old)
    agree(pf.from_model(path, activation="relu").network(X), outputs(module))
    torch.save(module, path, **old)
    with pytest.raises(pf.PlanefoldError, match=r"pickled torch\.nn"):
        pf.from_model(path, activation="relu")
    torch.save({"weight": torch.zeros(257, 257)}, path, **old)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(pf.PlanefoldError, match="larger than the file"):
        pf.from_model(path)


def test_files_need_a_pytorch_whose_safe_loader_is_sound(monkeypatch, tmp_path):
    torch.save(nn.Linear(3, 2).state_dict(), tmp_path / "m.pt")
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.5.1"))
    with pytest.raises(pf.PlanefoldError, match=r"torch>=2\.6"):
        pf.from_model(tmp_path / "m.pt")


def small(outputs):
    return nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, outputs))


@pytest.mark.parametrize("actions", [2, 3])  # With 3, the two would fit together as one chain.
def test_one_of_several_networks(actions, agree):
    parts = {"actor": small(actions), "critic": small(1)}
    flat = nn.ModuleDict(parts).state_dict() | {"log_std": torch.zeros(actions)}
    nested = {name: part.state_dict() for name, part in parts.items()}
    for state in (flat, {"model": flat}, nested, {"model": nested, "epoch": 3}):
        with pytest.raises(pf.PlanefoldError, match=r"several networks: actor.*critic.*network="):
            pf.from_model(state, activation="tanh")
        with pytest.raises(pf.PlanefoldError, match=r"no network 'policy'.*critic \(3-4-1\)"):
            pf.from_model(state, activation="tanh", network="policy")
        for name, part in parts.items():
            agree(pf.from_model(state, activation="tanh", network=name).network(X), outputs(part))


def test_a_trunk_and_one_of_its_heads(agree):
    parts = nn.ModuleDict({"value": nn.Linear(4, 1), "policy": nn.Linear(4, 2), "trunk": small(4)})
    with pytest.raises(pf.PlanefoldError, match=r"policy \(4-2\), trunk \(3-4-4\), value"):
        pf.from_model(parts.state_dict(), activation="tanh")
    run = pf.from_model(parts.state_dict(), activation="tanh", network="trunk,policy")
    agree(run.network(X), outputs(nn.Sequential(parts.trunk, nn.Tanh(), parts.policy)))


def test_real_files(shared, agree):
    x, folder = np.random.default_rng(0).normal(size=(9, 8)), shared / "models"
    for file, options, layers, function in [
        ("dqn.pth", {"activation": "relu"}, ["fc1", "fc2", "fc3"], torch.relu),
        (
            "ppo_lander.pth",
            {"activation": "tanh", "network": "actor"},
            ["actor.0", "actor.2", "actor.4"],
            torch.tanh,
        ),
    ]:
        state, h = torch.load(folder / file, "cpu", weights_only=True), torch.tensor(x).float()
        for name in layers:
            h = function(z := F.linear(h, state[f"{name}.weight"], state[f"{name}.bias"]))
        agree(pf.from_model(folder / file, **options).network(x), z)


@pytest.mark.parametrize(
    ("parts", "what"),
    [
        ([nn.Linear(2, 2) for _ in range(65)], "more than 64 layers"),
        ([nn.Linear(10_001, 1)], "more than 10,000 inputs"),
        ([nn.Linear(2, 101), nn.Softmax(1)], "more than 100 classes"),
    ],
)
def test_a_module_that_is_too_large_can_still_be_recorded(parts, what):
    with pytest.raises(NotDense, match="Too many") as error:
        from_dense(nn.Sequential(*parts), Source(None), ModelOptions())
    assert error.value.what.startswith(what)
