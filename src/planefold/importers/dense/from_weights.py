"""A state dict: named weights, with no activations and no wiring."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice, pairwise, permutations
from math import prod
from typing import Any

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.errors import PlanefoldError, check_choice, listed
from planefold.importers.dense.chain import Chain
from planefold.importers.dense.imported import Imported
from planefold.importers.errors import NotDense
from planefold.network import ACTIVATIONS

Modules = dict[str, dict[str, Array]]

LINEAR = {"weight", "bias"}
BATCH_NORM = {"weight", "bias", "running_mean", "running_var", "num_batches_tracked"}
USUAL_KEYS = ("state_dict", "model_state_dict", "model", "model_state", "net")
FIRST = re.compile(r"(?<![a-z])(in|input|first|stem|features|encoder|backbone|body)(?![a-z])")
LAST = re.compile(r"(?<![a-z])(out|output|last|final|head|classifier|decoder|logits)(?![a-z])")


def read_weights(state: Mapping[Any, Any], activation: Sequence[str], source: str) -> Imported:
    modules = _modules(_unnest(state))
    norms = sorted((name for name in modules if "running_mean" in modules[name]), key=_natural)
    dense = _in_order({n: m["weight"].shape for n, m in modules.items() if n not in norms})
    activations = _activations(activation, len(dense), source)
    chain, places = Chain.start(modules[dense[0]]["weight"].shape[1]), _places(norms, dense)

    def normalise(chain: Chain, place: tuple[int, bool]) -> Chain:
        for m in (modules[name] for name in norms if places[name] == place):
            statistics = m["running_mean"], m["running_var"]
            chain = chain.batch_norm(m.get("weight"), m.get("bias"), *statistics, 1e-5)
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


def _unnest(state: Mapping[Any, Any], depth: int = 3) -> Mapping[Any, Any]:
    """The state dict itself, which a checkpoint keeps beside its optimiser and epoch."""

    def has_weights(mapping: Any, depth: int) -> bool:
        return isinstance(mapping, Mapping) and any(
            ("weight" in str(key) and hasattr(value, "shape") and len(value.shape) > 1)
            or (depth > 0 and has_weights(value, depth - 1))
            for key, value in islice(mapping.items(), 64)
        )

    if has_weights(state, 0) or not depth:
        return state
    inner = [key for key, value in state.items() if has_weights(value, 1)]
    inner = [key for key in USUAL_KEYS if key in inner][:1] or inner
    if len(inner) > 1:
        raise PlanefoldError(
            f"The checkpoint holds several models: {listed(inner)}. Load it in Python and pass one."
        )
    return _unnest(state[inner[0]], depth - 1) if inner else state


def _modules(state: Mapping[Any, Any]) -> Modules:
    tensors = {str(key): value for key, value in state.items() if hasattr(value, "shape")}
    if not tensors:
        raise PlanefoldError(f"Found no weights among the keys: {listed(state) or 'none'}.")
    sizes = [prod(tensor.shape) for tensor in tensors.values()]
    matrices = [len(tensor.shape) > 1 for tensor in tensors.values()]
    for key, tensor in tensors.items():
        if len(tensor.shape) > 2:
            raise NotDense(f"a convolution ({key} has shape {tuple(tensor.shape)})")
    for wanted in (True, False):
        count = sum(size for size, matrix in zip(sizes, matrices, strict=True) if matrix == wanted)
        limits.check(count, limits.WEIGHTS, "weights")
    modules: Modules = {}
    for key, tensor in tensors.items():
        name, _, part = key.rpartition(".")
        values = tensor.detach().cpu().double().numpy() if hasattr(tensor, "detach") else tensor
        modules.setdefault(name, {})[part] = np.asarray(values, float)
    for name, parts in modules.items():
        if {"running_mean", "running_var"} <= parts.keys() <= BATCH_NORM:
            continue
        if "weight" not in parts or not parts.keys() <= LINEAR or "embed" in name.lower():
            keys = listed(f"{name}.{part}".lstrip(".") for part in parts)
            raise NotDense(f"{keys}, which no Linear or BatchNorm layer has")
        if parts["weight"].ndim != 2:
            raise NotDense(f"LayerNorm, PReLU or the like ({name}.weight is not a matrix)")
    return modules


def _natural(name: str) -> list[Any]:
    """A sort key that puts 2 before 10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,18})", name))]


def _family(name: str) -> str:
    return re.sub(r"\d+", "#", name)


def _in_order(shapes: Mapping[str, tuple[int, ...]]) -> list[str]:
    """The Linear layers, in the likeliest order in which each takes what the last one gives."""
    if not shapes:
        raise PlanefoldError("The model has no dense layer.")
    limits.check(len(shapes), limits.LAYERS, "layers")

    def fits(order: Sequence[str]) -> bool:
        return all(shapes[a][0] == shapes[b][1] for a, b in pairwise(order))

    def role(name: str) -> int:
        return bool(LAST.search(name.lower())) - bool(FIRST.search(name.lower()))

    written, named = list(shapes), sorted(shapes, key=lambda name: (role(name), _natural(name)))
    families = list(dict.fromkeys(map(_family, named)))
    # The order of writing means something only where numbers do not tell and no one sorted it.
    if len(families) > 1 and written != sorted(written) and fits(written):
        return written
    if fits(named):
        return named
    orders = (
        sorted(named, key=lambda name: order.index(_family(name)))
        for order in islice(permutations(families), 720)
    )
    fitting = list(filter(fits, orders))
    if len(fitting) != 1:
        sizes = listed(f"{name} ({shapes[name][1]} to {shapes[name][0]})" for name in named)
        raise PlanefoldError(
            f"These layers do not form one plain chain: {sizes}. "
            "Pass the module itself, or export it to ONNX."
        )
    return fitting[0]


def _places(norms: list[str], dense: list[str]) -> dict[str, tuple[int, bool]]:
    """For each BatchNorm: the layer that it follows, and whether it precedes the activation."""
    if all(re.search(r"(^|\.)\d+$", name) and _family(name) == _family(dense[0]) for name in norms):
        # In a Sequential an activation takes up a number, which shows the side that it is on.
        places = {}
        for name in norms:
            index = sum(_natural(layer) < _natural(name) for layer in dense) - 1
            adjacent = index >= 0 and _natural(name)[-2:-1] == [
                number + 1 for number in _natural(dense[index])[-2:-1]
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
    names = list(given)
    if len(names) == 1 and not (layers == 1 and names[0] in ("sigmoid", "softmax")):
        _parse(names[0])
        names *= layers - 1
    if len(names) not in (layers - 1, layers):
        raise PlanefoldError(
            f"Got {len(names)} activations for {layers} layers. Give one, one for each hidden "
            "layer, or one for each layer."
        )
    return [_parse(name) for name in [*names, "identity"][:layers]]


def _parse(text: str) -> tuple[str, float | None]:
    """An activation's name, with its slope or alpha if it is written as `leaky_relu:0.2`."""
    found = re.fullmatch(r"(leaky_relu|elu):(-?\d*\.?\d+)", text)
    check_choice("activation", found[1] if found else text, ACTIVATIONS)
    return (found[1], float(found[2])) if found else (text, None)
