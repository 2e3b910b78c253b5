"""The least that a new kind of model needs, as docs/architecture.md describes it."""

import numpy as np

import planefold as pf
from planefold.importers.recording.blocks import ModelBlock
from planefold.importers.recording.runner import Plan, Runner

RANDOM = np.random.default_rng(0)
X, HIDDEN, LAST = (RANDOM.normal(size=shape) for shape in ((1200, 4), (4, 6), (6, 3)))
FUNCTIONS = {"hidden": lambda x: np.tanh(x @ HIDDEN), "scores": lambda x: x @ LAST}
SCORES = np.tanh(X @ HIDDEN) @ LAST


class Functions(Runner):
    source = "chain of functions"

    def results(self, x):
        with self.running(x):
            return {name: (x := function(x)) for name, function in FUNCTIONS.items()}

    def plan(self, batch, rows, layers):
        blocks, results = [ModelBlock(name, name) for name in FUNCTIONS], self.results(batch)
        return Plan(blocks, blocks, "output", lambda keys: [results[key] for key in keys])

    def forward(self, batch, blocks, keep):
        results = self.results(batch)
        for block in blocks:
            keep(block, results[block.tensor])
        keep("output", results["scores"])


def test_a_runner_of_plain_functions_is_recorded_and_followed(monkeypatch):
    monkeypatch.setattr("planefold.importers.choice.open_runner", lambda model: model)
    run = pf.from_model(Functions(), (X, SCORES.argmax(axis=1)))
    assert [space.name for space in run.spaces] == ["input", "hidden", "scores"]
    np.testing.assert_allclose(run.spaces[1].values, np.tanh(X @ HIDDEN), atol=1e-6)
    np.testing.assert_allclose(run.scores, SCORES, atol=1e-6)
    followed = pf.Recorder(Functions(), (X, SCORES.argmax(axis=1))).run
    assert "random sample of 1,000 of the 1,200 rows" in followed.notes[0]
