"""From measurements to faults, each in a sentence with its remedy.

Sound networks have idle ReLUs and confident tanh units too. So a sign is reported only if it is
extreme, or if it is marked and the network does worse than a simple rival.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt
from typing import final

import numpy as np

from planefold.analysis.vitals import STEEPEST, Vitals, alike
from planefold.errors import listed, plural
from planefold.geometry.embedding import is_curved
from planefold.network import Network
from planefold.numerals import amount, percent

# Shares of a layer: (extreme, marked).
DEAD = (0.4, 0.25)
SATURATED = (0.85, 0.5)
# Sums that vary less than this have vanished, and those that vary more than this have exploded.
FAINT = 0.02
LOUD = 50
# A layer no wider than this is a likely bottleneck, and one no wider than this a possible one.
VERY_NARROW = 4
NARROW = 8
# Past this share of dead or stuck neurons, a layer starves the layers after it.
SHUT = 0.75
# A network has learnt nothing if it closes no more than this share of a guess's error.
UNLEARNT = 0.02
# A sum of this many times the activation's own scale is far along its flat end.
FAR_ON_FLAT = 12

STANDARDISE = "Standardise the inputs, or supply the scaling that the model was trained with."
REVIVE = "Start the biases at zero, lower the learning rate, or use leaky ReLU."
INITIALISE = "Start from He weights for ReLU or Xavier weights for tanh"


@final
@dataclass(frozen=True)
class Fault:
    """`layer` is a position in `Network.layers`: where the fault is worst.

    `kind` is identical, vanishing, exploding, saturated, dead, narrow, linear or undertrained.
    """

    kind: str
    layer: int
    text: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.text} {self.remedy}"


def find_faults(network: Network, vitals: Vitals) -> tuple[Fault, ...]:
    """At most one fault of each kind, the worst first."""
    case, faults = _Case(network, vitals), []
    for depth in range(len(network.layers) if case.blocked is None else case.blocked):
        if found := next(case.faults_of(depth), None):
            faults.append(found)
            # The layers after such a fault look ill too, but only because of it.
            seen = vitals.layers[depth]
            is_shut = seen.is_constant.all() or (seen.is_dead | seen.is_stuck).mean() > SHUT
            if is_shut or found.kind in ("vanishing", "exploding"):
                break
    if case.blocked is not None:
        faults.append(case.blockage(case.blocked))
    elif case.lags and not any(map(case.is_explained_by, faults)):
        faults += case.shortfalls()
    by_kind: dict[str, list[Fault]] = {}
    for fault in sorted(faults, key=case.harm, reverse=True):
        by_kind.setdefault(fault.kind, []).append(fault)
    return tuple(case.merged(worst, others) for worst, *others in by_kind.values())


@final
@dataclass(frozen=True)
class _Case:
    network: Network
    vitals: Vitals

    @property
    def lags(self) -> bool:
        return self.vitals.fit < self.vitals.rival - self.vitals.margin

    @property
    def struggles(self) -> bool:
        """Whether it lags its rivals or, as they may too on hard data, has learnt nothing."""
        guess = self.vitals.guess
        return self.lags or self.vitals.fit <= guess + UNLEARNT * (1 - guess) < 1

    @property
    def is_trained(self) -> bool:
        """Whether the last layer makes the most of what it is given."""
        return self.vitals.fit >= self.vitals.separation[-2] - self.vitals.margin

    @property
    def is_pinched(self) -> bool:
        """Whether it has learnt what it could through a very narrow layer."""
        has_learnt = self.is_trained and self.vitals.fit > self.vitals.guess + self.vitals.margin
        return has_learnt and any(width <= VERY_NARROW for width in self.network.sizes[1:-1])

    @cached_property
    def blocked(self) -> int | None:
        """The first hidden layer whose neurons are all dead."""
        for depth, layer in enumerate(self.network.layers[:-1]):
            if self.dead_share(depth) == 1 and layer.activation != "step":
                return depth
        return None

    def harm(self, fault: Fault) -> tuple[bool, float, float]:
        """A sort key: whether the layer is blocked, the probe score lost, the share affected."""
        before, after = self.vitals.separation[fault.layer : fault.layer + 2]
        share = self.dead_share(fault.layer) if fault.kind == "dead" else 1
        # The output layer is narrow by design, so a probe loses there for no fault of its neurons.
        loses = before - after > self.vitals.margin and fault.layer + 1 < len(self.network.layers)
        return fault.layer == self.blocked, before - after if loses else 0, share

    def is_suspect(self, depth: int) -> bool:
        """Whether a marked sign counts. Wide layers show some from straining at a narrow one."""
        is_wide = self.network.layers[depth].width > VERY_NARROW
        return self.struggles and self.blocked is None and not (is_wide and self.is_pinched)

    def is_explained_by(self, fault: Fault) -> bool:
        is_slight = fault.kind == "dead" and self.dead_share(fault.layer) < DEAD[0]
        return not (is_slight or self.is_pinched)

    def dead_share(self, depth: int) -> float:
        return float(self.vitals.layers[depth].is_dead.mean())

    def name(self, depth: int) -> str:
        return f"layer {depth + 1}" if depth + 1 < len(self.network.layers) else "the output layer"

    def merged(self, worst: Fault, others: list[Fault]) -> Fault:
        if not others:
            return worst
        *most, last = (self.name(depth) for depth in sorted(fault.layer for fault in others))
        where = f"{listed(most)} and {last}" if most else last
        also = "Some are dead" if worst.kind == "dead" else "The same fault shows"
        return replace(worst, text=f"{worst.text} {also} in {where} too.")

    def blockage(self, depth: int) -> Fault:
        """The fault of a wholly dead layer, unless equal weights are what killed it."""
        layer, fault = self.network.layers[depth], next(self.faults_of(depth), None)
        before, after = map(self.vitals.written, self.vitals.separation[depth : depth + 2])
        text = (
            f"Nothing passes {self.name(depth)}: all its {layer.function.label} neurons are dead, "
            f"off for all {self.vitals.rows:,} rows tried."
        )
        if before != after:
            text += f" {self.vitals.probe_name.capitalize()} falls from {before} to {after} there."
        if fault and fault.kind == "identical":
            return replace(fault, text=f"{text} {fault.text}")
        return Fault("dead", depth, text, REVIVE)

    def faults_of(self, depth: int) -> Iterator[Fault]:
        """What is wrong with one layer's neurons, with the deepest cause first."""
        layer, seen = self.network.layers[depth], self.vitals.layers[depth]
        name, is_hidden = self.name(depth), depth + 1 < len(self.network.layers)
        of_its = f"of the {layer.width} {layer.function.label} neurons in {name}"
        # A step has no scale, a regression's output has the user's, and a trained one is confident.
        has_scale = layer.activation != "step" and (
            is_hidden or (bool(self.network.classes) and not self.is_trained)
        )

        # Neurons that differ only in bias are parallel lines, which may well be meant.
        equal = alike(layer, by_bias=not self.struggles or layer.inputs == 1).max()
        if is_hidden and equal > max(1, layer.width / 2):
            yield Fault(
                "identical",
                depth,
                f"{equal} {of_its} have the same weights, so they all look in one direction.",
                "Neurons that start equal get equal updates: start from random weights, "
                "not from a constant.",
            )
        if self.struggles and has_scale and is_hidden and seen.spread < FAINT:
            yield Fault(
                "vanishing",
                depth,
                f"The signal vanishes: in {name}, a sum varies by only {amount(seen.spread)} from "
                "row to row, where about 1 is healthy.",
                f"{INITIALISE}, which keep the signal's size, "
                + ("or use fewer layers." if depth else "and standardise the inputs."),
            )
        if self.struggles and has_scale and seen.spread > LOUD and not seen.saturated.any():
            yield Fault(
                "exploding",
                depth,
                f"The signal explodes: in {name}, a sum varies by {amount(seen.spread)} from row "
                "to row, where about 1 is healthy.",
                f"{INITIALISE}, and lower the learning rate." if depth else STANDARDISE,
            )
        if is_hidden and (sign := self._saturation(depth)):
            yield Fault(
                "saturated",
                depth,
                f"Layer {depth + 1} is saturated: {sign}, where almost no gradient passes.",
                "Start from smaller weights, lower the learning rate, or use ReLU."
                + ("" if depth else f" {STANDARDISE}"),
            )
        share = self.dead_share(depth)
        extreme = is_hidden and share >= DEAD[0] and seen.dead_count > 2
        if layer.activation != "step" and (
            extreme or (self.is_suspect(depth) and share >= DEAD[1])
        ):
            yield Fault(
                "dead",
                depth,
                f"{seen.dead_count} {of_its} {'is' if seen.dead_count == 1 else 'are'} dead: "
                f"off for all {self.vitals.rows:,} rows tried, and so unable to learn."
                + ("" if self.struggles else " The network manages without them."),
                REVIVE,
            )

    def _saturation(self, depth: int) -> str:
        layer, seen = self.network.layers[depth], self.vitals.layers[depth]
        if layer.activation not in STEEPEST:
            return ""
        share, label = seen.saturated.mean(), layer.function.label
        stuck = int(seen.is_stuck.sum())
        # A confident neuron sits just onto the flat, and a saturated one far along it.
        is_far = seen.size * sqrt(STEEPEST[layer.activation]) > FAR_ON_FLAT
        extreme = share >= SATURATED[0] and is_far
        if extreme or (
            self.is_suspect(depth) and layer.width > VERY_NARROW and share >= SATURATED[1]
        ):
            return f"{percent(share)} of its values lie on a flat end of the {label}"
        if stuck > 2 and stuck >= DEAD[self.is_suspect(depth)] * layer.width:
            return f"{stuck} of its {layer.width} neurons stay on one flat end of the {label}"
        return ""

    def shortfalls(self) -> Iterator[Fault]:
        """Why a network lags when its neurons are well."""
        vitals, hidden = self.vitals, self.network.layers[:-1]
        own, offered = self.vitals.written(vitals.score), vitals.separation[-2]
        fit = self.vitals.probe_name
        losses = list(self._bottlenecks(fit, NARROW if self.is_trained else VERY_NARROW))
        yield from losses[:1]
        if not self.is_trained:
            yield Fault(
                "undertrained",
                len(hidden),
                f"The network scores {own}, yet {fit} scores "
                f"{self.vitals.written(offered)} on what its last layer is given, so that "
                "layer has more to learn.",
                "Train for longer or at another learning rate, and check that the inputs are "
                "scaled, and the labels numbered, as they were in training.",
            )
        if losses or not self.is_trained:
            return
        rival = (
            "asking each row's nearest neighbours"
            if self.vitals.rival == vitals.neighbours
            else fit
        )
        gap = f"it scores {own}, where {rival} scores {self.vitals.written(self.vitals.rival)}"
        widths = [layer.width for layer in hidden]
        if not is_curved(self.network) and all(layer.activation == "identity" for layer in hidden):
            text = f"The network has no layer that bends, and the data needs one: {gap}."
            yield Fault("linear", 0, text, "Add a hidden layer of tanh or ReLU neurons.")
        elif widths and min(widths) <= VERY_NARROW:
            depth = int(np.argmin(widths))
            text = f"{self._narrow(depth)}, probably holds the network back: {gap}."
            yield Fault("narrow", depth, text, "Widen it, or try more restarts.")
        else:
            text = f"The network has not fitted the data: {gap}."
            yield Fault("undertrained", len(hidden), text, "Train for longer, or add neurons.")

    def _bottlenecks(self, fit: str, widest: int) -> Iterator[Fault]:
        separation = self.vitals.separation
        for depth, layer in enumerate(self.network.layers[:-1]):
            best = int(np.argmax(separation[: depth + 1]))
            before, after = separation[best], separation[depth + 1]
            where = f"after {self.name(best - 1)}" if best else "on the input"
            is_lost = max(separation[depth + 1 :]) < before - self.vitals.margin
            if is_lost and layer.width <= min(widest, layer.inputs - 1):
                yield Fault(
                    "narrow",
                    depth,
                    f"{self._narrow(depth)}, is too narrow and loses what it is given: {fit} "
                    f"scores {self.vitals.written(before)} {where} and "
                    f"{self.vitals.written(after)} after this layer.",
                    "Widen it.",
                )

    def _narrow(self, depth: int) -> str:
        width = self.network.layers[depth].width
        return f"Layer {depth + 1}, with {width} {plural('neuron', width)}"
