import numpy as np
import pytest


@pytest.fixture
def agree():
    """Assert that two sets of outputs match to 1e-5 of their size."""

    def check(ours, theirs):
        theirs = np.asarray(theirs, float).reshape(len(ours), -1)
        assert ours.shape == theirs.shape
        assert np.abs(ours - theirs).max() <= 1e-5 * np.abs(theirs).max()

    return check


@pytest.fixture
def run_onnx():
    """onnxruntime's outputs for a model file with one input."""
    import onnxruntime

    def run(path, x):
        session = onnxruntime.InferenceSession(str(path))
        (given,) = session.get_inputs()
        kind = np.float64 if "double" in given.type else np.float32
        return session.run(None, {given.name: np.asarray(x, kind)})

    return run
