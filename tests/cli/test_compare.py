import json
from pathlib import Path

import numpy as np
import pytest

import planefold as pf


@pytest.fixture
def saved(command):
    data = pf.dataset("moons", noise=0.3)
    runs = [pf.train(data, hidden=[width], epochs=20, restarts=1) for width in (1, 8)]
    for name, run in zip("ab", runs, strict=True):
        run.save(f"{name}.npz")
    return runs


def test_two_saved_runs_give_the_page_and_the_librarys_facts(command, saved):
    code, out, _ = command("compare", "a.npz", "b.npz", "-o", "both.html", "--json")
    facts, (a, b) = json.loads(out), saved
    assert code == 0 and Path("both.html").stat().st_size > 10_000
    assert facts["changed"] == (np.flatnonzero(a.decisions != b.decisions) + 1).tolist()
    assert facts["scores"] == pytest.approx([run.score_on(a.held_out) for run in saved])


def test_two_models_are_run_on_the_data(command, saved):
    for name, run in zip("ab", saved, strict=True):
        pf.export(run, f"{name}.onnx")
    words = "compare", "a.onnx", "b.onnx", "-o", "both.html"
    code, _, err = command(*words)
    assert code and "--data" in err
    code, out, _ = command(*words, "--data", "a.npz", "--names", "thin,wide")
    assert code == 0 and "A is thin. B is wide." in out and "The answer changed for" in out
