"""Models that run eagerly, whose tensors are read as they go into and come out of their parts."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from planefold.importers.recording.batches import Inputs, Tensor, arrays, is_real
from planefold.importers.recording.blocks import (
    ModelBlock,
    Step,
    distinct,
    find_blocks,
    main_blocks,
    matching,
)
from planefold.importers.recording.runner import Keep, Plan, Runner


class Port(NamedTuple):
    """Where a hook can read a tensor: going into, or out of, a part's call of this number."""

    part: str
    call: int
    outgoing: bool


# Takes a part's dotted name, whether the values leave it, and its results or its arguments.
Hook = Callable[[str, bool, object], None]


def hook_for(listen: Callable[[Port, list[Tensor]], None]) -> Hook:
    """A hook for one pass, which gives `listen` each port and its tensors of real numbers."""
    calls = Counter[tuple[str, bool]]()

    def hook(part: str, outgoing: bool, values: object) -> None:
        port = Port(part, calls[part, outgoing], outgoing)
        calls[part, outgoing] += 1
        listen(port, list(filter(is_real, arrays(values))))

    return hook


class Trace:
    """The `steps` of one pass from its `inputs`. A tensor's key is its number, as they appear."""

    def __init__(self) -> None:
        self.inputs: list[Hashable] = []
        self.steps: list[Step] = []
        self.tensors: dict[Hashable, Tensor] = {}  # Holding them stops their ids from being reused.
        self.shapes: dict[Hashable, tuple[int, ...]] = {}
        self.ports: dict[Hashable, Port] = {}
        self.results: list[tuple[Port, Any]] = []  # Of each call, as they end.
        self.keys: dict[int, int] = {}

    def add(self, tensor: Tensor) -> int:
        """Give a tensor a new key, as one that was changed in place needs too."""
        key = self.keys[id(tensor)] = len(self.tensors)
        self.tensors[key], self.shapes[key] = tensor, tuple(tensor.shape)
        return key

    def key(self, tensor: Tensor) -> int:
        return self.keys[id(tensor)] if id(tensor) in self.keys else self.add(tensor)

    def listen(self, port: Port, tensors: list[Tensor]) -> None:
        if not tensors or (key := self.keys.get(id(tensors[0]))) is None:
            return
        if port.outgoing:
            self.results.append((port, key))
        # The way into a part is preferred, as a recurrent cell's last call has no fixed number.
        if self.ports.setdefault(key, port).outgoing and not port.outgoing:
            self.ports[key] = port


class HookedRunner(Runner):
    """A block's tensor is known by its key in the latest trace, or by a Port if it was named."""

    @abstractmethod
    def outputs(self, batch: Inputs, hook: Hook, parts: Iterable[str]) -> dict[str, Tensor]:
        """Run a batch, with `hook` before and after each call of these parts."""

    @abstractmethod
    def traced(self, batch: Inputs) -> tuple[Trace, dict[str, Tensor]]:
        """Run a batch, and give its trace and its outputs."""

    @abstractmethod
    def described(self, path: list[ModelBlock], trace: Trace) -> list[ModelBlock]:
        """The finest blocks, with what only this library can tell of them."""

    def names(self, part: str) -> list[str]:
        """What `layers=` may call a part."""
        return [part]

    def plan(self, batch: Inputs, rows: int, layers: Sequence[str]) -> Plan:
        trace, outputs = self.traced(batch)
        keys = {name: trace.key(x) for name, x in outputs.items()}
        with_rows = {key for key, shape in trace.shapes.items() if rows == 1 or rows in shape}
        name = self.chosen([name for name, key in keys.items() if key in with_rows])
        self._ports: dict[Hashable, Port | str] = {**trace.ports, keys[name]: name}
        path = find_blocks(trace.steps, trace.inputs, keys[name], with_rows & self._ports.keys())
        path = self.described(path, trace)
        blocks = main_blocks(path)
        if layers:  # Each call of the parts that it names, or else the main blocks of that name.
            found = [(k, ModelBlock(p.part, p)) for p, k in trace.results if k in with_rows]
            others = set(layers) - {block.name for _, block in found}
            found += [(b.tensor, b) for b in blocks if b.name in others and b.tensor in trace.ports]
            parts = [block for _, block in sorted(found, key=lambda pair: pair[0]) if block.name]
            wanted = matching(layers, [name for b in parts for name in self.names(b.name)])
            blocks = distinct([b for b in parts if wanted.intersection(self.names(b.name))])
        return Plan(blocks, path, name, lambda asked: [trace.tensors[key] for key in asked])

    def forward(self, batch: Inputs, blocks: Sequence[ModelBlock], keep: Keep) -> None:
        wanted = {self._ports.get(block.tensor, block.tensor): block for block in blocks}

        def read(port: Port | str, tensors: list[Tensor]) -> None:
            if port in wanted and tensors:
                keep(wanted[port], tensors[0])

        parts = {port.part for port in wanted if isinstance(port, Port)}
        for name, tensor in self.outputs(batch, hook_for(read), parts).items():
            read(name, [tensor])
            keep(name, tensor)
