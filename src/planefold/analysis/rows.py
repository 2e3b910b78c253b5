"""What a run says of each of its rows, as a table."""

import numpy as np

from planefold.analysis.doubts import doubts_of
from planefold.arrays import Array
from planefold.data.predictions import network_probabilities
from planefold.errors import PlanefoldError
from planefold.network.activations import softmax
from planefold.run.run import Run


def row_table(run: Run) -> dict[str, Array]:
    """The columns of `Run.table`."""
    if not (data := run.data):
        raise PlanefoldError("A table of rows needs data. Give it with from_model(model, data).")
    is_text = data.examples is not None and data.examples.ndim == 1
    shares, doubts = probabilities(run), doubts_of(run)
    columns = {
        "row": data.row_numbers,
        "name": data.examples if data.row_names is None and is_text else data.row_names,
        "label": data.labels if data.label else None,
        "prediction": run.target.labels(run.decisions) if run.answers else None,
        "confidence": None if shares is None else shares[np.arange(len(data)), run.decisions],
        "held_out": run.held_out,
        "doubt": doubts.doubt if doubts and doubts.judged else None,
    }
    return {name: values.copy() for name, values in columns.items() if values is not None}


def probabilities(run: Run) -> Array | None:
    """The model's probability of each class, (rows, classes), which no threshold changes."""
    if not run.data or not run.answers or not run.model.gives_probabilities:
        return None
    if run.is_dense:
        return network_probabilities(run.network, run.network(run.data.X))
    return softmax(run.scores - run.model.cut * (np.arange(len(run.classes)) == 0))
