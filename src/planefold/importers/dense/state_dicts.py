"""Finding one network's tensors in a checkpoint, and the order of its layers."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice, pairwise, permutations
from typing import Any

from planefold import limits
from planefold.cells.spelling import natural
from planefold.errors import PlanefoldError, listed

Shapes = Mapping[str, tuple[int, ...]]

USUAL_KEYS = ("state_dict", "model_state_dict", "model", "model_state", "net")
# Every order of six kinds of layer is tried.
MOST_ORDERS = 720
FIRST = re.compile(r"(?<![a-z])(in|input|first|stem|features|encoder|backbone|body)(?![a-z])")
LAST = re.compile(r"(?<![a-z])(out|output|last|final|head|classifier|decoder|logits)(?![a-z])")


def network_tensors(state: Mapping[Any, Any], chosen: Sequence[str]) -> dict[str, Any]:
    """One network's tensors by name. The parts that make it up may be `chosen` by prefix."""
    tensors = _tensors(state, chosen)
    if not tensors:
        raise PlanefoldError(f"Found no weights among the keys: {listed(state) or 'none'}.")
    parts = _parts(linear_shapes(tensors))
    # Two parts of several layers that take the same inputs are rivals, as actor and critic are.
    deep = {
        (_role(name), sizes[0], family(name)) for name, sizes in parts.items() if len(sizes) > 2
    }
    if not chosen and max(Counter(key[:2] for key in deep).values(), default=0) > 1:
        raise PlanefoldError(f"The weights hold several networks: {_choices(parts)}")
    picked: dict[str, Any] = {}
    for prefix in chosen:
        found = {key: value for key, value in tensors.items() if key.startswith(f"{prefix}.")}
        if not found:
            raise PlanefoldError(f"There is no network {prefix!r}. There are: {_choices(parts)}")
        picked |= found
    return picked or tensors


def linear_shapes(tensors: Mapping[str, Any]) -> Shapes:
    """The (outputs, inputs) of each Linear layer."""
    return {
        key.rpartition(".")[0]: tuple(tensor.shape)
        for key, tensor in tensors.items()
        if key.rpartition(".")[2] == "weight" and len(tensor.shape) == 2
    }


def in_order(shapes: Shapes, chosen: Sequence[str]) -> list[str]:
    """The Linear layers, in the likeliest order in which each takes what the last one gives."""
    if not shapes:
        raise PlanefoldError("The model has no dense layer.")
    limits.check(len(shapes), limits.LAYERS, "layers")

    def fits(order: Sequence[str]) -> bool:
        return all(shapes[a][0] == shapes[b][1] for a, b in pairwise(order))

    def part(name: str) -> list[bool]:
        return [not f"{name}.".startswith(f"{prefix}.") for prefix in chosen]

    written = list(shapes)
    named = sorted(shapes, key=lambda name: (part(name), _role(name), natural(name)))
    families = list(dict.fromkeys(map(family, named)))
    # The order of writing means something only where numbers do not tell and no one sorted it.
    if len(families) > 1 and written != sorted(written) and fits(written):
        return written
    if fits(named):
        return named
    orders = (
        sorted(named, key=lambda name: order.index(family(name)))
        for order in islice(permutations(families), MOST_ORDERS)
    )
    fitting = list(filter(fits, orders))
    if len(fitting) != 1:
        each = {name: list(shapes[name][::-1]) for name in named}
        parts = _parts(shapes) if len(_parts(shapes)) > 1 else each
        raise PlanefoldError(
            f"These layers do not form one plain chain: {_choices(parts)} "
            "Or pass the module itself, or export it to ONNX."
        )
    return fitting[0]


def family(name: str) -> str:
    """The same for fc1 and fc2."""
    return re.sub(r"\d+", "#", name)


def _role(name: str) -> int:
    """-1 if the name says that a layer comes first, and 1 if last."""
    return bool(LAST.search(name.lower())) - bool(FIRST.search(name.lower()))


def _tensors(state: Mapping[Any, Any], chosen: Sequence[str], depth: int = 3) -> dict[str, Any]:
    """A checkpoint keeps its state dicts beside its optimiser and epoch. Several get prefixes."""
    inner = [key for key, value in state.items() if _has_weights(value, 1)]
    if _has_weights(state, 0) or not depth or not inner:
        return {str(key): value for key, value in state.items() if hasattr(value, "shape")}
    asked = {prefix.partition(".")[0] for prefix in chosen}
    if not asked.intersection(map(str, inner)):
        inner = [key for key in USUAL_KEYS if key in inner][:1] or inner
        if len(inner) == 1:
            return _tensors(state[inner[0]], chosen, depth - 1)
        if not chosen:
            raise PlanefoldError(
                f"The checkpoint holds several networks: {listed(inner)}. "
                "Choose one with network= (--network)."
            )
    return {
        f"{key}.{name}": tensor
        for key in inner
        for name, tensor in _tensors(state[key], (), depth - 1).items()
    }


def _has_weights(mapping: Any, depth: int) -> bool:
    return isinstance(mapping, Mapping) and any(
        ("weight" in str(key) and hasattr(value, "shape") and len(value.shape) > 1)
        or (depth > 0 and _has_weights(value, depth - 1))
        for key, value in islice(mapping.items(), 64)
    )


def _parts(shapes: Shapes) -> dict[str, list[int]]:
    """Each module that holds Linear layers, with its number of inputs and then their widths."""
    parts: dict[str, list[int]] = {}
    for name in sorted(shapes, key=lambda name: (_role(name), natural(name))):
        outputs, inputs = shapes[name]
        parts.setdefault(name.rpartition(".")[0] or name, [inputs]).append(outputs)
    return parts


def _choices(parts: Mapping[str, list[int]]) -> str:
    each = listed(f"{name} ({'-'.join(map(str, sizes))})" for name, sizes in parts.items())
    return f"{each}. Choose one with network= (--network), or list its parts in order."
