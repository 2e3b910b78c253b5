"""Writing a network to an ONNX file."""

import numpy as np

from planefold.arrays import sample
from planefold.errors import PlanefoldError
from planefold.files import PathLike, check_output, whole_file
from planefold.importers.model_files import library
from planefold.network import Network
from planefold.run.run import Run

# Single precision serves if, on this many rows, it moves no output by more than this share.
TRIED_ROWS, TOLERANCE = 1000, 1e-4


def export(source: Run | Network, path: PathLike, *, by_column: bool = False) -> None:
    """Write an ONNX model from "input", (rows, features), to "output", in the user's own units.

    Both are float32, unless that is too coarse for the run's data, as it is for timestamps.
    "input" holds a category as its code and a gap as NaN, like `Dataset.X`. With `by_column`, each
    column is an input under its own name, and text stays text. Then, or if a threshold has moved
    the cut, a classifier also gives "label".
    """
    if not isinstance(source, Run | Network):
        raise PlanefoldError(f"Cannot export a {type(source).__name__}. Give a Run or a Network.")
    check_output(path, [".onnx"])
    library("onnx", "Writing an ONNX file")
    from planefold.importers.to_onnx import to_onnx

    run = source if isinstance(source, Run) else Run(source)
    model = to_onnx(run.network, double=_needs_double(run), by_column=by_column, embeds=run.embeds)
    with whole_file(path) as draft:
        draft.write_bytes(model.SerializeToString())


def _needs_double(run: Run) -> bool:
    if not run.data:
        return False
    x = run.data.X[sample(len(run.data), TRIED_ROWS)]
    with np.errstate(over="ignore"):
        rounded = x.astype(np.float32)
    if np.isinf(rounded).any():
        return True
    exact = run.network(x)
    size = np.abs(exact).max()
    return bool(size > 1e38 or np.abs(run.network(rounded) - exact).max() > TOLERANCE * size)
