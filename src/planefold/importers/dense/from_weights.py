"""A state dict: named weights, with no activations and no wiring."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from planefold.arrays import Array
from planefold.cells.spelling import natural
from planefold.errors import PlanefoldError, listed
from planefold.importers.dense.chain import Chain
from planefold.importers.dense.imported import Imported
from planefold.importers.dense.state_dicts import family, in_order, linear_shapes, network_tensors
from planefold.importers.errors import NotDense, check_weights
from planefold.importers.frameworks import to_floats
from planefold.importers.options import ModelOptions
from planefold.network import ACTIVATIONS
from planefold.options import choice

Modules = dict[str, dict[str, Array]]

LINEAR = {"weight", "bias"}
BATCH_NORM = {"weight", "bias", "running_mean", "running_var", "num_batches_tracked"}
EPSILON = 1e-5  # PyTorch's default. A state dict does not hold it.


def read_weights(state: Mapping[Any, Any], source: str, options: ModelOptions) -> Imported:
    tensors = network_tensors(state, options.network)
    modules = _modules(tensors)
    norms = sorted((name for name in modules if "running_mean" in modules[name]), key=natural)
    dense = in_order(linear_shapes(tensors), options.network)
    activations = _activations(options.activation, len(dense), source)
    chain, places = Chain.start(modules[dense[0]]["weight"].shape[1]), _places(norms, dense)

    def normalise(chain: Chain, place: tuple[int, bool]) -> Chain:
        for m in (modules[name] for name in norms if places[name] == place):
            statistics = m["running_mean"], m["running_var"]
            chain = chain.batch_norm(m.get("weight"), m.get("bias"), *statistics, EPSILON)
        return chain

    for index, (name, function) in enumerate(zip(dense, activations, strict=True)):
        chain = normalise(chain, (index - 1, False))
        chain = chain.dense(modules[name]["weight"].T, modules[name].get("bias"))
        chain = normalise(chain, (index, True)).activate(*function)
    steps = (f"{name or 'weight'} ({f})" for name, (f, _) in zip(dense, activations, strict=True))
    note = f"A {source} holds no wiring, so a plain chain is assumed: {listed(steps)}."
    for name, (index, before) in places.items():
        side = "before" if before else "after"
        where = f"{side} the activation of {dense[index]}" if index >= 0 else "first"
        note += f" BatchNorm {name} is assumed to come {where}."
    return Imported(source, normalise(chain, (len(dense) - 1, False)).layers(), notes=(note,))


def _modules(tensors: Mapping[str, Any]) -> Modules:
    for key, tensor in tensors.items():
        if len(tensor.shape) > 2:
            raise NotDense(f"a convolution ({key} has shape {tuple(tensor.shape)})")
    check_weights(tensor.shape for tensor in tensors.values())
    modules: Modules = {}
    for key, tensor in tensors.items():
        name, _, part = key.rpartition(".")
        modules.setdefault(name, {})[part] = to_floats(tensor)
    for name, parts in modules.items():
        if {"running_mean", "running_var"} <= parts.keys() <= BATCH_NORM:
            continue
        if "weight" not in parts or not parts.keys() <= LINEAR or "embed" in name.lower():
            keys = listed(f"{name}.{part}".lstrip(".") for part in parts)
            raise NotDense(f"{keys}, which no Linear or BatchNorm layer has")
        if parts["weight"].ndim != 2:
            raise NotDense(f"LayerNorm, PReLU or the like ({name}.weight is not a matrix)")
    return modules


def _places(norms: list[str], dense: list[str]) -> dict[str, tuple[int, bool]]:
    """For each BatchNorm: the layer that it follows, and whether it precedes the activation."""
    if all(re.search(r"(^|\.)\d+$", name) and family(name) == family(dense[0]) for name in norms):
        # In a Sequential an activation takes up a number, which shows the side that it is on.
        places = {}
        for name in norms:
            index = sum(natural(layer) < natural(name) for layer in dense) - 1
            adjacent = index >= 0 and natural(name)[-2:-1] == [
                number + 1 for number in natural(dense[index])[-2:-1]
            ]
            places[name] = index, adjacent
        return places
    if len(norms) != len(dense) - 1:
        raise PlanefoldError(
            f"The weights do not say where BatchNorm {listed(norms)} belongs. "
            "Pass the module itself, or export it to ONNX."
        )
    return {name: (index, True) for index, name in enumerate(norms)}


def _activations(given: Sequence[str], layers: int, source: str) -> list[tuple[str, float | None]]:
    if not given and layers > 1:
        raise PlanefoldError(
            f"A {source} holds weights but no activations. Name them with activation= "
            f"(--activation): one for all hidden layers, such as relu, or one for each of {layers}."
        )
    names = list(map(_parse, given))
    if len(names) == 1 and not (layers == 1 and names[0][0] in ("sigmoid", "softmax")):
        names *= layers - 1
    if len(names) not in (layers - 1, layers):
        raise PlanefoldError(
            f"Got {len(names)} activations for {layers} layers. Give one, one for each hidden "
            "layer, or one for each layer."
        )
    return [*names, ("identity", None)][:layers]


def _parse(text: str) -> tuple[str, float | None]:
    """An activation's name, with its slope or alpha if it is written as `leaky_relu:0.2`."""
    if found := re.fullmatch(r"(leaky.relu|elu):(-?\d*\.?\d+)", text, re.IGNORECASE):
        return choice("activation", found[1], ACTIVATIONS), float(found[2])
    return choice("activation", text, ACTIVATIONS), None
