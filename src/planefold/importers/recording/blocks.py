"""Choosing a model's main blocks from the graph of its operations.

A block ends at a tensor through which everything flows from an input to the output, so never
inside a residual branch, and after the activations and norms that follow its weights.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import NamedTuple, final

from planefold.arrays import Array
from planefold.errors import PlanefoldError, listed
from planefold.geometry.statistics import evenly

# Blocks merge while this many are left, enough to see a trend. A page has room for MOST_BLOCKS, and
# more are thinned to THINNED_BLOCKS.
FEWEST_BLOCKS, MOST_BLOCKS, THINNED_BLOCKS = 6, 14, 12


class Weight(NamedTuple):
    """`owner` is the dotted name of the part of the model that holds it."""

    owner: str
    shape: tuple[int, ...]
    read: Callable[[], Array]


class Step(NamedTuple):
    """One operation. A tensor is known by any key that is its own."""

    inputs: Sequence[Hashable]
    outputs: Sequence[Hashable]
    weights: Sequence[Weight] = ()
    flattens: bool = False

    @property
    def matrices(self) -> list[Weight]:
        """The weights that mix features, as a bias or a norm's gain does not."""
        return [w for w in self.weights if len(w.shape) == 2 or sum(n > 1 for n in w.shape) > 1]


@final
@dataclass(frozen=True, eq=False)
class ModelBlock:
    """`steps` lead to `tensor`. If they end by flattening it, `unflattened` is what it was.

    `cuts` are the tensors on the way through which everything flows, and `ends` those of them
    after its last weights that can be read.
    `pooled` tells that the model itself has reduced its tokens or maps to one row.
    """

    name: str
    tensor: Hashable
    steps: Sequence[Step] = ()
    unflattened: Hashable = None
    cuts: Sequence[Hashable] = ()
    ends: Sequence[Hashable] = ()
    pooled: bool = False

    @property
    def matrices(self) -> list[Weight]:
        return [matrix for step in self.steps for matrix in step.matrices]


def find_blocks(
    steps: Sequence[Step],
    inputs: Iterable[Hashable],
    output: Hashable,
    readable: Collection[Hashable],
) -> list[ModelBlock]:
    """The finest blocks that end at `readable` tensors, along the input that gives most."""
    ways = [_blocks(_stretches(steps, start, output), readable) for start in inputs]
    blocks = max(ways, key=len, default=[]) or [ModelBlock("output", output)]
    *hidden, last = blocks
    if hidden and _is_head(last):
        hidden[-1] = replace(hidden[-1], unflattened=None)  # A dense head needs it as it is.
    return [*hidden, last]


def main_blocks(blocks: Sequence[ModelBlock]) -> list[ModelBlock]:
    """Merge blocks by the parts of the model that they belong to, as coarsely as leaves enough."""
    body, head = (blocks[:-1], blocks[-1:]) if _is_head(blocks[-1]) else (blocks, [])
    for depth in range(1, max((block.name.count(".") for block in body), default=0) + 1):
        if len(groups := _grouped(body, depth)) >= FEWEST_BLOCKS:
            paths = (_shared_name([b.name for b in group]).split(".")[:depth] for group in groups)
            body = [replace(g[-1], name=".".join(p)) for g, p in zip(groups, paths, strict=True)]
            break
    kept = evenly(len(body), MOST_BLOCKS if len(body) <= MOST_BLOCKS else THINNED_BLOCKS)
    chosen = [*(body[place] for place in kept), *head]
    return distinct(chosen, _shortened([block.name for block in chosen]))


def matching(layers: Sequence[str], names: Sequence[str]) -> set[str]:
    """The names that `layers` asks for. A * stands for part of one level."""

    def matches(name: str, pattern: str) -> bool:
        level = name.count(".") == pattern.count(".")
        return name == pattern or (level and fnmatchcase(name, pattern))

    for pattern in layers:
        if not any(matches(name, pattern) for name in names):
            coarse = sorted(dict.fromkeys(names), key=lambda name: name.count("."))
            raise PlanefoldError(
                f"The model has no layer called {pattern!r}. In layers= (--layers), choose from: "
                f"{listed(coarse, 40)}."
            )
    return {name for name in names if any(matches(name, pattern) for pattern in layers)}


def distinct(blocks: Sequence[ModelBlock], names: Sequence[str] = ()) -> list[ModelBlock]:
    """The blocks under these names, or else under their own, with the repeats numbered."""
    names = distinct_names(names or [block.name for block in blocks])
    return [replace(block, name=name) for block, name in zip(blocks, names, strict=True)]


def distinct_names(names: Sequence[str]) -> list[str]:
    """Number the repeats, as of a module that is called twice. "input" is taken."""
    seen = Counter(["input"])
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered


def _stretches(steps: Sequence[Step], start: Hashable, end: Hashable) -> list[ModelBlock]:
    """The steps from `start` to `end`, parted at each tensor that every path goes through."""
    reached, onward = {start}, []
    for step in steps:
        if reached.intersection(step.inputs):
            reached.update(step.outputs)
            onward.append(step)
    needed, path = {end}, []
    for step in reversed(onward):
        if needed.intersection(step.outputs):
            needed.update(step.inputs)
            path.append(step)
    path.reverse()
    last_use = {key: place for place, step in enumerate(path) for key in step.inputs}
    last_use[end] = len(path)
    live, stretches, begun = {start}, [], 0
    for place, step in enumerate(path):
        live = {key for key in (*live, *step.outputs) if last_use.get(key, -1) > place}
        if len(live) == 1:
            stretches.append(ModelBlock("", next(iter(live)), path[begun : place + 1]))
            begun = place + 1
    return stretches


def _blocks(stretches: Sequence[ModelBlock], readable: Collection[Hashable]) -> list[ModelBlock]:
    """Join each stretch that has weights to those without that follow it."""
    blocks: list[ModelBlock] = []
    steps: list[Step] = []
    cuts: list[Hashable] = []
    before, unflattened = None, None
    for stretch in stretches:
        steps += stretch.steps
        cuts.append(stretch.tensor)
        if stretch.matrices:
            unflattened = None
        elif unflattened is None and stretch.steps[-1].flattens:
            unflattened = before
        before = stretch.tensor
        if stretch.tensor not in readable:
            continue
        block = ModelBlock("", stretch.tensor, steps, unflattened, cuts, [stretch.tensor])
        if block.matrices:
            blocks.append(replace(block, name=_shared_name([m.owner for m in block.matrices])))
        elif blocks:
            blocks[-1] = _joined(blocks[-1], block)
        steps, cuts = [], []
    return blocks


def _joined(first: ModelBlock, then: ModelBlock) -> ModelBlock:
    steps, cuts = [*first.steps, *then.steps], [*first.cuts, *then.cuts]
    return replace(then, name=first.name, steps=steps, cuts=cuts, ends=[*first.ends, *then.ends])


def _is_head(block: ModelBlock) -> bool:
    return [len(matrix.shape) for matrix in block.matrices] == [2]


def _grouped(blocks: Sequence[ModelBlock], depth: int) -> list[list[ModelBlock]]:
    """Runs of blocks whose names start alike. A part that runs again starts a new group."""
    groups: list[list[ModelBlock]] = []
    for block in blocks:
        group, path = groups[-1] if groups else [], block.name.split(".")[:depth]
        alike = bool(group) and group[-1].name.split(".")[: len(path)] == path
        if alike and not any(other.matrices[0] is block.matrices[0] for other in group):
            group.append(block)
        else:
            groups.append([block])
    return groups


def _shared_name(names: Sequence[str]) -> str:
    """The part of the model that holds all these, or else the last of them."""
    levels = zip(*(name.split(".") for name in names), strict=False)
    shared = takewhile(lambda level: len(set(level)) == 1, levels)
    return ".".join(level[0] for level in shared) or names[-1] or "output"


def _shortened(names: Sequence[str]) -> list[str]:
    """Shorten "bert.encoder.layer.3" to "layer.3", as far as the names stay apart."""
    paths = [name.split(".") for name in names]
    for kept in range(2, max(map(len, paths))):
        short = [".".join(path[-kept if path[-1].isdigit() else 1 - kept :]) for path in paths]
        if len(set(short)) == len(set(names)) and not any(s[0].isdigit() for s in short):
            return short
    return list(names)
