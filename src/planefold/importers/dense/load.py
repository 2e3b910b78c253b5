"""The entry to the dense importers."""

from typing import Any

from planefold.importers.dense.joining import join
from planefold.importers.dense.read import read_model
from planefold.options import without_none
from planefold.run.history import History
from planefold.run.run import Run


def from_dense(
    model: Any,
    data: Any = None,
    *,
    history: History | None = None,
    activation: Any = None,
    network: Any = None,
    **options: Any,
) -> Run:
    """Read a chain of dense layers, and join it to data. The options are `from_model`'s.

    Any other kind of model raises `NotDense`, before the data is touched.
    """
    return join(
        read_model(model, activation, network=network), data, history, **without_none(options)
    )
