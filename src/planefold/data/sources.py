"""From whatever a user names as data to a Dataset."""

from pathlib import Path
from typing import Any

import numpy as np

from planefold.data.dataset import Dataset
from planefold.data.generated import BUILT_IN, generate, refuse_options
from planefold.errors import PlanefoldError, check_choice


def dataset(
    source: Any = "fruit",
    *,
    label: Any = None,
    features: Any = None,
    drop: Any = None,
    task: str | None = None,
    sheet: str | int | None = None,
    rows: int | None = None,
    noise: float | None = None,
    turns: float | None = None,
    classes: int | None = None,
    seed: int = 0,
) -> Dataset:
    """Labelled rows from a built-in name, a Dataset or (X, y)."""
    if isinstance(source, Dataset):
        return source
    if isinstance(source, tuple):
        X, y = np.asarray(source[0], float), np.asarray(source[1])
        names = tuple(f"x{i + 1}" for i in range(X.shape[1]))
        if task == "regression" or (y.dtype.kind == "f" and (y % 1).any()):
            return Dataset(X, y.astype(float), names)
        found, y = np.unique(y, return_inverse=True)
        return Dataset(X, y, names, classes=tuple(found.tolist()))
    if not isinstance(source, str):
        raise PlanefoldError("Give a built-in name, a Dataset or (X, y).")
    check_choice("data set", source, BUILT_IN)
    recipe = BUILT_IN[source]
    shape = {"rows": rows, "noise": noise, "turns": turns, "classes": classes}
    given = {option: value for option, value in shape.items() if value is not None}
    refuse_options(source, given, recipe.options)
    if recipe.draw:
        return generate(source, seed, **given)
    cells = np.loadtxt(Path(__file__).with_name("penguins.csv"), str, delimiter=",", skiprows=1)
    cells = cells[(cells != "NA").all(axis=1)]
    found, y = np.unique(cells[:, 0], return_inverse=True)
    X, species = cells[:, 1:].astype(float), tuple(found.tolist())
    return Dataset(X, y, recipe.features, "species", species, source, 344, credit=recipe.credit)
