import os
import subprocess
import sys

import pytest

MODULE = """
import numpy as np
import part
from planefold.compiled import jit

def scaled(x):
    return (np.ones(3) * x * part.FACTOR).sum()

scaled.__module__ = "planefold.compiled"  # Only the package's own compiling is announced.
print(jit(scaled, uses=[part])(2.0))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "main.py").write_text(MODULE)
    (tmp_path / "part.py").write_text("FACTOR = 1")

    def run(**env):
        usual = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-B", tmp_path / "main.py"]
        done = subprocess.run(command, env=usual | env, capture_output=True, text=True, check=True)
        return float(done.stdout), "Compiling" in done.stderr

    return run


def test_compiling_is_announced_and_happens_only_when_needed(run, tmp_path):
    assert run() == (6, True)
    assert run() == (6, False)
    for file in tmp_path.glob("__pycache__/*.nbi"):
        file.write_bytes(b"")
    assert run() == (6, True)
    (tmp_path / "part.py").write_text("FACTOR = 10")
    assert run() == (60, True)


def test_no_cache_folder_is_needed(run, tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.write_text("A file in the folder's place stops even root from writing there.")
    assert run(HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (6, True)
    assert not list(tmp_path.rglob("*.nbi"))
