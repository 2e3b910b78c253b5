"""The loop at the vector widths of other processors. LLVM fits any width to this one."""

import json
import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from planefold.learning.lanes import LANES, lanewise, load, store

TRAIN = """
import numpy as np
from planefold import Dataset
from planefold.learning.settings import Settings
from planefold.learning.trainer import Trainer

X = np.random.default_rng(0).normal(size=(150, 37))
data = Dataset(X, np.arange(150) % 3, tuple(map(str, range(37))), classes=(0, 1, 2))
settings = Settings([35, 5], "gelu,tanh", optimizer="momentum", batch_size=70, group_lasso=0.01)
trainer = Trainer(data, None, settings)
trainer.advance(5)
result = [*trainer.parameters, trainer.train_loss()]
"""
PRETEND = """
from unittest.mock import patch
from numba import config

with patch.object(config, "CPU_FEATURES", {features!r}):
    from planefold.learning.lanes import LANES
assert LANES == {width}
"""


@pytest.mark.parametrize(("width", "features"), [(8, "-avx,"), (16, "+neon"), (32, "+avx512f")])
def test_every_width_trains_alike(width, features, tmp_path):
    if width == LANES:
        pytest.skip("the other tests hold this width to PyTorch")
    script = PRETEND.format(width=width, features=features) + TRAIN
    printed = subprocess.check_output(
        [sys.executable, "-c", script + "print([*map(float, result)])"],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
    )
    here = {}
    exec(TRAIN, here)
    np.testing.assert_allclose(json.loads(printed), here["result"], atol=1e-5)


def on_lanes(formula, x):
    compiled, result = lanewise(formula), x.copy()
    numba.njit(lambda array: store(array, 0, compiled(load(array, 0))))(result)
    return result


def test_powers_and_clips_are_numpy_s():
    def formula(z):
        return np.clip(z, -1, 2) ** 3 + (1 + np.square(z)) ** -2 + 2.0**z

    x = np.linspace(-3, 3, LANES, dtype=np.float32)
    np.testing.assert_allclose(on_lanes(formula, x), formula(x), atol=1e-5)


@pytest.mark.parametrize("function", [np.arctan, np.cumsum])
def test_a_function_that_the_loop_lacks_is_named(function):
    with pytest.raises(NotImplementedError, match=f"no np.{function.__name__}"):
        on_lanes(function, np.zeros(LANES, np.float32))
