"""A network written out with its real weights, as text or LaTeX."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, final

import numpy as np

from planefold.network.layer import Layer

if TYPE_CHECKING:
    from planefold.network.network import Network

# One nested expression reads well up to this many weights. Past the second count, lines are cut.
NESTED_WEIGHTS = 10
UNABRIDGED_WEIGHTS = 500

LATEX_FUNCTIONS = {"sigmoid": r"\sigma", "tanh": r"\tanh", "sin": r"\sin"}
LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
)


def written_out(network: "Network", *, latex: bool, digits: int) -> str:
    """One equation a line. In text, a name that is not one word stands in square brackets."""
    layers, by_class = network.layers, bool(network.classes) and network.targets is None
    weights = sum(layer.weights.size for layer in layers)
    nested = weights <= NESTED_WEIGHTS and len(layers) <= 2 and layers[-1].width == 1
    writer = _Writer(latex, abridges=weights > UNABRIDGED_WEIGHTS)
    values = _inputs(writer, network, digits)
    for depth, (layer, names) in enumerate(zip(layers, network.neuron_names(), strict=True)):
        is_last = depth + 1 == len(layers)
        # Folded scaling leaves the first layer large terms that nearly cancel.
        precision = digits + (0 if depth else _digits_lost(abs(layer.bias).max()))
        neurons = writer.shown(layer.width)
        sums = {
            j: writer.sum(layer.weights[:, j], values, layer.bias[j], precision) for j in neurons
        }
        if layer.activation == "softmax":
            writer.define({j: (writer.entry("z", names[j]), sums[j]) for j in neurons})
            writer.lines.append(("y", writer.call("softmax", "z")))
            break
        outputs = {j: _activated(writer, layer, sums[j]) for j in neurons}
        if nested and not is_last:
            values = [f"({v})" if layer.activation == "identity" else v for v in outputs.values()]
            continue
        values = [
            writer.entry("y", name) if is_last and by_class else writer.symbol(name)
            for name in names
        ]
        writer.define({j: (values[j], outputs[j]) for j in neurons})
    return writer.text()


def _inputs(writer: "_Writer", network: "Network", digits: int) -> list[str]:
    """What the first layer reads. Features that are centred or scaled are defined on the way."""
    units, encoder = [writer.symbol(name) for name in network.features], network.input_map
    if not encoder:
        return units
    for i, (centre, scale) in enumerate(zip(encoder.centre, encoder.scale, strict=True)):
        if (centre, scale) != (0, 1):
            moved = writer.sum([1], [units[i]], -centre, digits + _digits_lost(centre / scale))
            units[i] = writer.symbol(f"u{i + 1}")
            writer.lines.append((units[i], f"({moved}) / {writer.number(scale, digits)}"))
    product = r"{}\,{}" if writer.latex else "{}*{}"
    forms = {"x": "{}", "square": "{}^2", "product": product, "sine": writer.call("sin", "{}")}
    terms = []
    for (kind, used), name in zip(encoder.terms, network.input_names, strict=True):
        statement = f"[{_latex_text(name) if writer.latex else name}]"
        terms.append(forms[kind].format(*(units[c] for c in used)) if kind in forms else statement)
        if kind == "missing" and not (feature := network.schema[used[0]]).categories:
            fill = encoder.fill[used[0]]
            writer.remark(f"A gap in {feature.name} counts as {fill:.{digits + 2}g}.")
    if encoder.flags.any():
        writer.remark("A statement in square brackets is 1 if it is true, and otherwise 0.")
    return terms


def _activated(writer: "_Writer", layer: Layer, total: str) -> str:
    if layer.activation == "identity":
        return total
    if layer.function.parameter:
        total += f", {writer.number(layer.parameter, 6)}"
    return writer.call("sin" if layer.activation == "sine" else layer.activation, total)


def _digits_lost(size: float) -> int:
    return int(np.log10(max(1.0, abs(size))))


@final
@dataclass
class _Writer:
    """Spells the parts of equations in one notation, and collects each line's two sides."""

    latex: bool
    abridges: bool
    lines: list[tuple[str, str]] = field(default_factory=list)
    taken: set[str] = field(default_factory=set)

    def text(self) -> str:
        """The lines so far. A remark has no left side."""
        if not self.latex or len(self.lines) == 1:
            return "\n".join(f"{left} = {right}" if left else right for left, right in self.lines)
        rows = (f"{left} &= {right}" if left else f"&{right}" for left, right in self.lines)
        return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"

    def shown(self, count: int) -> Sequence[int]:
        return [0, 1, count - 1] if self.abridges and count > 4 else range(count)

    def define(self, sides: dict[int, tuple[str, str]]) -> None:
        for position, (j, line) in enumerate(sides.items()):
            if j > position:
                gap = f"({j - position} more)"
                self.lines.append(("", rf"\vdots \text{{ {gap}}}" if self.latex else f"... {gap}"))
            self.lines.append(line)

    def remark(self, text: str) -> None:
        self.lines.append(("", _latex_text(text) if self.latex else text))

    def symbol(self, name: str) -> str:
        """A variable, primed if its name is already in use."""
        while name in self.taken:
            name += "′"
        self.taken.add(name)
        if not self.latex:
            return name if name.isidentifier() else f"[{name}]"
        if short := re.fullmatch(r"([A-Za-z])([0-9]*)", name):
            return f"{short[1]}_{{{short[2]}}}" if short[2] else name
        return _latex_text(name)

    def entry(self, vector: str, name: str) -> str:
        return f"{vector}_{{{_latex_text(name)}}}" if self.latex else f"{vector}[{name}]"

    def call(self, function: str, argument: str) -> str:
        if self.latex:
            plain = function.replace("_", r"\_")
            function = LATEX_FUNCTIONS.get(function, rf"\operatorname{{{plain}}}")
        return f"{function}({argument})"

    def number(self, value: float, digits: int) -> str:
        if not value or 1e-5 <= abs(value) < 1e9:
            return np.format_float_positional(value, digits, fractional=False, trim="-")
        mantissa, power = np.format_float_scientific(value, digits - 1, trim="-").split("e")
        return mantissa + (rf" \times 10^{{{int(power)}}}" if self.latex else f"e{int(power)}")

    def sum(self, weights: Iterable[float], values: Sequence[str], bias: float, digits: int) -> str:
        terms = [(w, value) for w, value in zip(weights, values, strict=True) if w]
        parts = []
        for position, i in enumerate(self.shown(len(terms))):
            weight, value = terms[i]
            if i > position:
                parts.append(r"+ \dots" if self.latex else "+ ...")
            size = self.number(abs(weight), digits)
            factor = "" if size == "1" else size + (r"\," if self.latex else "*")
            parts.append(f"{'-' if weight < 0 else '+'} {factor}{value}")
        if bias or not parts:
            parts.append(f"{'-' if bias < 0 else '+'} {self.number(abs(bias), digits)}")
        text = " ".join(parts)
        return text[0].strip("+") + text[2:]


def _latex_text(name: str) -> str:
    return rf"\text{{{' '.join(name.split()).translate(LATEX_ESCAPES)}}}"
