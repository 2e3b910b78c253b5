import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import erf

import planefold as pf
from planefold.scene import Frame, Panel, Scene, Text, control, join, number, pick, significant
from planefold.scene.formula import Evaluator
from planefold.scene.operations import OPERATIONS
from planefold.scene.panel import ticks

B = np.random.default_rng(0).normal(size=(4, 2))

# Each works on a (3, 4) array and on a formula alike. Together they use every operation.
EXPRESSIONS = [
    lambda a: (a + 1) * a[0] - 2 / (3 + abs(a)) ** 1.5,
    lambda a: np.maximum(-a, a[:, :1]) + np.minimum(a, 0.1),
    lambda a: np.hypot(a, a[1]) * np.arctan2(a, a[2]),
    lambda a: (a > 0) * 1.0 + (a >= a[0]) + 2.0 * (a < 1) + 4.0 * (a <= a[1]),
    lambda a: np.where((a == a[0]) | (a != a[1]) & (a > 0), a, 7),
    lambda a: np.exp(a) + np.log(abs(a) + 1) + np.log10(abs(a) + 1) + np.log1p(abs(a)),
    lambda a: np.tanh(a) + np.sin(a) * np.cos(a) + np.sqrt(abs(a)) + erf(3 * a),
    lambda a: np.sign(a) + np.floor(a) + np.ceil(2 * a) + np.clip(a, -0.5, 0.5),
    lambda a: a.reshape(3, 1, 4) @ B,
    lambda a: a @ B[:, 0] + a[0] @ a[1],
    lambda a: np.transpose(a.reshape(-1, 2, 3), (2, 0, 1))[..., 1:, None],
    lambda a: np.stack([np.sum(a, axis=1), np.max(a, axis=1), np.min(a.T, axis=0)], axis=-1),
    lambda a: np.argmax(a, axis=0) + np.argmin(a, axis=0) + np.mean(a),
    lambda a: np.concatenate([a[::2, [3, -4]], B[:2]], axis=1),
    lambda a: a[:, np.argsort(a[0])][np.argmax(a[:, 0])],
]


@given(st.integers(0, 10**6))
def test_formulas_equal_numpy(seed):
    value, a = np.random.default_rng(seed).normal(size=(3, 4)), control("a", np.ones((3, 4)))
    for expression in EXPRESSIONS:
        np.testing.assert_allclose(Evaluator({"a": value})(expression(a)), expression(value))


def test_the_player_computes_every_operation_as_python_does(visit):
    a = control("a", np.ones((3, 4)))
    sizes = np.array([0, 0.125, 2.5, -0.004, 1e-9, 9999999.5, 1.25e7, -1e300])[:, None, None]
    formulas = [expression(a) for expression in EXPRESSIONS]
    formulas += [join("<", number(sizes + 0 * a, np.arange(4) * 3 - 1), significant(sizes * a))]
    formulas += [pick(abs(a[0, 0]), 3, np.arange)]
    marks = [Text(np.zeros((0, 2)), formula) for formula in formulas]
    page = visit(pf.Figure(Scene("", "", [Panel(Frame((0, 1, 0, 1)), marks)])))
    used = page.evaluate("document.querySelector('figure').player.scene.nodes.map(n => n[0])")
    assert set(OPERATIONS) - set(used) == {"defer"}
    script = """(figure, value) => {
        const {player} = figure;
        player.values.set("a", {data: Float64Array.from(value)});
        const values = player.scene.panels[0].viewports[1].marks.map(m => player.values.get(m.columns.text));
        return values.map(({shape, data}) => [shape, [...data]]);
    }"""  # noqa: E501
    for seed in range(5):
        value = np.random.default_rng(seed).normal(size=(3, 4)) * 2
        results = page.locator("figure").evaluate(script, value.ravel().tolist())
        for formula, (shape, data) in zip(formulas, results, strict=True):
            expected = Evaluator({"a": value})(formula)
            assert tuple(shape) == expected.shape
            flat = expected.ravel().tolist()
            assert data == (flat if expected.dtype.kind == "U" else pytest.approx(flat, 1e-12))


def test_a_value_is_computed_again_only_when_its_controls_change():
    left, right = np.exp(control("a", [1, 2])), np.exp(control("b", [1, 2]))
    values = Evaluator({"a": [0, 0], "b": [0, 0]})
    before = values(left), values(right)
    values.set({"a": [0, 0], "b": [3, 3]})
    assert values(left) is before[0]
    np.testing.assert_allclose(values(right), np.exp([3, 3]))


def test_only_the_needed_case_is_computed():
    asked = []
    formula = pick(control("i", 4), 100, lambda i: asked.append(i) or i * 2)
    assert (Evaluator({"i": 7})(formula), asked) == (14, [4, 7])


def test_a_formula_may_be_deeper_than_the_stack():
    formula = control("a", 0)
    for _ in range(5000):
        formula = formula + 1
    assert Evaluator({"a": 1})(formula) == 5001


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (-1.2345, "−1.23"), (4207.2, "4207"), (0.000123, "0.000123"), (3.21e-9, "3.21e-9")],
)
def test_significant_digits(value, text):
    assert significant(np.array(value)) == text


@given(st.floats(-1, 1), st.integers(-200, 200), st.floats(1e-6, 1))
def test_ticks_say_where_they_stand(low, exponent, span):
    low, span = low * 10.0**exponent, span * 10.0**exponent
    places, texts = ticks(low, span, 7)
    assert 2 <= (places <= low + span).sum() <= 8
    written = [float(text.replace("−", "-")) for text in texts]
    np.testing.assert_allclose(written, places, rtol=0, atol=span * 1e-6)
