"""What a view can need of a run, and the one place that refuses a run which lacks it."""

from collections.abc import Callable
from enum import Enum

import numpy as np

from planefold.analysis.removal import LACKING, parts_kind
from planefold.errors import PlanefoldError
from planefold.run.run import Run

# A few rows may overflow, as far outliers do, but this share of them must not.
FINITE_SHARE = 0.8


class Need(Enum):
    """Each value says what is lacking, in the order in which needs are checked."""

    LENS = "a language model's run on a prompt, from prompt= (--prompt)"
    NETWORK = "a chain of dense layers, and this model was recorded instead"
    HEAD = "a model that ends in dense layers, and this one does not"
    DATA = "data, and this network has none"
    LABELS = "labels, and these rows have none"
    ANSWERS = "a model whose outputs answer the label, and this one's do not"
    PARTS = LACKING
    CLASSES = "classes, and this model predicts a number"
    HISTORY = (
        "checkpoints, and this run has none. Train it here, or record your own training with a "
        "Recorder"
    )
    FINITE = (
        "finite values, and the network's sums overflow. Check its weights and the units of the "
        "data"
    )


@np.errstate(over="ignore", invalid="ignore")
def _is_finite(run: Run) -> bool:
    if run.data:
        return all(np.isfinite(s.values).all(axis=1).mean() > FINITE_SHARE for s in run.spaces)
    corners = np.tile([-2.0, 2.0], (len(run.network.features), 1))
    corners = corners if run.bounds is None else run.bounds
    return all(np.isfinite(outputs).all() for _, outputs in run.network.trace(corners.T))


_HAS: dict[Need, Callable[[Run], object]] = {
    Need.LENS: lambda run: run.lenses,
    Need.NETWORK: lambda run: run.is_dense,
    Need.HEAD: lambda run: run.head,
    Need.DATA: lambda run: run.data,
    Need.LABELS: lambda run: run.data and run.data.label,
    Need.ANSWERS: lambda run: run.answers,
    Need.PARTS: parts_kind,
    Need.CLASSES: lambda run: run.classes,
    Need.HISTORY: lambda run: len(run.history or ()) > 1,
    Need.FINITE: _is_finite,
}

# What most views of a dense network need.
DENSE = (Need.NETWORK, Need.ANSWERS, Need.FINITE)
# What the views of contributions need.
EXPLAINED = (Need.DATA, Need.ANSWERS, Need.PARTS, Need.FINITE)

# Views to suggest, the best first. `view` fills in what each needs.
SUGGESTED = ("lens", "regions", "layers", "space", "health")
NEEDS: dict[str, tuple[Need, ...]] = {}


def lacking(run: Run, *needs: Need) -> Need | None:
    """The first of `needs` that the run does not meet."""
    return next((need for need in Need if need in needs and not _HAS[need](run)), None)


def require(run: Run, who: str, *needs: Need) -> None:
    """Refuse a run that lacks one of `needs`, and name a view that it suits."""
    if need := lacking(run, *needs):
        suited = (name for name in SUGGESTED if name in NEEDS and not lacking(run, *NEEDS[name]))
        raise PlanefoldError(f"{who} needs {need.value}. Try {next(suited, 'health')}.")
