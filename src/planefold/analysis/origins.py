"""What a run's history adds to its faults: when each began, and whether the loss ever moved."""

from dataclasses import replace

import numpy as np

from planefold.analysis.faults import INITIALISE, Fault
from planefold.analysis.vitals import LayerHealth, Vitals
from planefold.run.history import History

# A fault was there from the start if this much of it was.
INBORN = 0.75
# A loss that stays within this share of its first value has not moved.
STILL = 0.01

SLOWER = "Lower the learning rate"
# For each kind, the remedy if it was there from the start, and if training brought it on.
REMEDIES = {
    "dead": ("Start the biases at zero, or use leaky ReLU", f"{SLOWER}, or use leaky ReLU"),
    "saturated": ("Start from smaller weights, such as Xavier's", f"{SLOWER}, or add weight decay"),
    "exploding": (INITIALISE, SLOWER),
    "vanishing": (INITIALISE, f"{SLOWER}, or any weight decay"),
}


def has_stalled(history: History | None) -> bool:
    """Whether training went on with no effect on the loss."""
    if history is None or len(history.epochs) < 2:
        return False
    return bool(np.ptp(history.train_loss) <= STILL * history.train_loss[0])


def dated(fault: Fault, start: LayerHealth, vitals: Vitals) -> Fault:
    """The fault with the remedy for its cause. `start` is its layer before any training."""
    if fault.kind not in REMEDIES:
        return fault
    now, (at_start, in_training) = vitals.layers[fault.layer], REMEDIES[fault.kind]
    if fault.kind == "dead":
        is_inborn = start.dead_count >= INBORN * now.dead_count
        then = f"{start.dead_count} of its {len(start.is_dead)} neurons dead"
    elif fault.kind == "saturated":
        is_inborn = start.saturated.mean() >= INBORN * now.saturated.mean()
        then = f"{start.saturated.mean():.0%} of its values on the flat"
    else:
        is_inborn = 0.1 * now.spread <= start.spread <= 10 * now.spread
        then = f"sums that varied by {start.spread:,.3g}"
    cause = "the initialisation is at fault" if is_inborn else "training brought this on"
    name = (
        f"Layer {fault.layer + 1}" if fault.layer + 1 < len(vitals.layers) else "The output layer"
    )
    inputs = "" if fault.layer else ", and standardise the inputs"
    return replace(
        fault,
        text=f"{fault.text} {name} began with {then}, so {cause}.",
        remedy=f"{at_start}{inputs}." if is_inborn else f"{in_training}.",
    )


def stalled(fault: Fault, history: History) -> Fault:
    """The worst fault of a run whose loss stood still, which more epochs will not mend."""
    first, last = history.train_loss[[0, -1]]
    text = (
        f"{fault.text} The loss hardly moved: from {first:.3g} to {last:.3g} by epoch "
        f"{history.epochs[-1]:g}."
    )
    if fault.kind != "undertrained":
        return replace(fault, text=text)
    remedy = "Raise the learning rate, and check that the optimiser holds this model's weights."
    return replace(fault, text=text, remedy=remedy)
