import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import erf

import planefold as pf
from planefold.scene import (
    Frame,
    Panel,
    Scene,
    Text,
    arange,
    choose,
    control,
    deferred,
    join,
    number,
    pick,
    settled,
    significant,
    state,
    take,
)
from planefold.scene.formula import Evaluator
from planefold.scene.numerals import count, percent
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
    lambda a: a[np.array([True, False, True]), ::-1],
    lambda a: a.reshape(3, 2, 2) @ a.reshape(3, 2, 2) + (a[0, :2] @ a.reshape(3, 2, 2))[:, None],
    lambda a: np.argsort(a) + np.argsort(a, axis=0),
    lambda a: ((a > 0) + (a > 1)) * 1.0 + ~(a > 0) + np.clip(a, None, 0),
]


READ = """(figure, value) => {
    const {values, scene} = figure.player;
    values.set("a", {data: Float64Array.from(value)});
    const results = scene.panels[0].viewports[1].marks.map(m => values.get(m.columns.text));
    return results.map(({shape, data}) => [shape, [...data]]);
}"""


def figure_of(formulas):
    marks = [Text(np.zeros((0, 2)), formula) for formula in formulas]
    return pf.Figure(Scene("", "", [Panel(Frame((0, 1, 0, 1)), marks)]))


def in_player(page, value):
    return page.locator("figure").evaluate(READ, np.ravel(value).tolist())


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
    formulas += [pick(abs(a[0, 0]), 3, np.arange), choose(a[0, 1], [a[0], state("s", a[1, 1:])])]
    formulas += [np.mean(take(a, arange(1 + abs(a[1, 1])))[1:, None], axis=-1)]
    formulas += [settled(a) * 2, count(np.floor(1e4 * abs(a) ** 3)), percent(np.tanh(a * a))]
    page = visit(figure_of(formulas))
    used = page.evaluate("document.querySelector('figure').player.scene.nodes.map(n => n[0])")
    assert set(OPERATIONS) - set(used) == {"defer", "pick"}
    for seed in range(5):
        value = np.random.default_rng(seed).normal(size=(3, 4)) * 2
        results = in_player(page, value)
        for formula, (shape, data) in zip(formulas, results, strict=True):
            expected = Evaluator({"a": value})(formula)
            assert tuple(shape) == expected.shape
            flat = expected.ravel().tolist()
            assert data == (flat if expected.dtype.kind == "U" else pytest.approx(flat, 1e-12))


def random_key(rng, shape):
    def one(n):
        bounds = [rng.choice([None, *range(-n - 1, n + 2)]) for _ in range(2)]
        positions = rng.integers(-n - 1, n + 1, rng.integers(1, 3, rng.integers(3)))
        kinds = [slice(*bounds, rng.choice([None, 2, -1, -2])), positions, rng.random(n) < 0.6]
        return [*kinds, slice(None), None, ...][rng.integers(6)]

    return tuple(one(n) for n in shape[: rng.integers(1, 4)])


def random_step(rng, earlier):
    """A function of the values so far, which may well be one that NumPy refuses."""
    i, j, k = rng.integers(max(0, len(earlier) - 4), len(earlier), 3)
    shape, axis = np.shape(earlier[i]), int(rng.integers(-3, 3))
    key, order = random_key(rng, shape), rng.permutation(len(shape)) - len(shape) * rng.integers(2)
    unary = rng.choice([np.negative, np.abs, np.sign, np.floor, np.isnan, np.logical_not])
    binary = rng.choice([getattr(np, name) for name in BINARY.split()])
    reduce, keep = rng.choice([np.sum, np.max, np.min, np.argmax, np.mean]), rng.random() < 0.5
    along = None if rng.random() < 0.2 else axis
    steps = [
        *[lambda v: v[i][key], lambda v: binary(v[i], v[j])] * 3,
        lambda v: unary(v[i]),
        lambda v: reduce(v[i], axis=along, keepdims=keep),
        lambda v: np.where(v[i], v[j], v[k]),
        lambda v: v[i] @ np.transpose(v[j], order),
        lambda v: np.transpose(v[i], order),
        lambda v: np.reshape(v[i], (2, -1, 1)[: axis % 2 + 2]),
        lambda v: np.argsort(v[i], axis=axis, kind="stable") if shape else v[i],
        lambda v: (np.stack if keep else np.concatenate)([v[i], v[j]], axis=axis),
        lambda v: v[i][np.argmin(v[i], axis=0)],
        lambda v: np.broadcast_to(v[i], (2, *shape)),
    ]
    return steps[rng.integers(len(steps))]


BINARY = "add subtract multiply maximum minimum greater less_equal equal not_equal logical_or"


@np.errstate(all="ignore")
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_random_formulas_equal_numpy_in_both_evaluators_or_refuse(visit):
    rng = np.random.default_rng(0)
    # Small whole numbers give ties, and sums that are the same in any order.
    value = rng.integers(-2, 3, (2, 3, 3)).astype(float)
    value.flat[[4, 11]] = np.nan, np.inf
    a, pairs, refused = control("a", np.ones(value.shape)), [], 0
    for _ in range(150):
        formulas, arrays = [a, a[0] > 0], [value, value[0] > 0]
        for _ in range(16):
            step = random_step(rng, arrays)
            try:
                formula = step(formulas)
            except (TypeError, ValueError, IndexError):
                refused += 1
                continue
            formulas.append(formula)
            arrays.append(np.asarray(step(arrays)))  # What NumPy refuses must not get this far.
        pairs += zip(formulas[2:], arrays[2:], strict=True)
    assert len(pairs) > refused
    values, shown = Evaluator({"a": value}), in_player(visit(figure_of(dict(pairs))), value)
    for (formula, expected), (shape, data) in zip(dict(pairs).items(), shown, strict=True):
        for found in values(formula), np.array(data, float).reshape(shape):
            np.testing.assert_allclose(found, expected * 1.0, atol=1e-12, strict=True)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda a: a[a > 0],
        lambda a: a[3],
        lambda a: a[0.5],
        lambda a: a[[0, 1], [1, 2]],
        lambda a: a[np.array([True, False])],
        lambda a: np.sum(a, axis=2),
        lambda a: (a > 0) - (a > 1),
        lambda a: (a + 5) & 3,
        lambda a: np.argmax(a) & 1,
        lambda a: np.where(a > 0, "text", a),
        lambda a: np.add(a, 1, out=np.zeros((3, 4))),
        lambda a: np.broadcast_to(a, (4,)),
    ],
)
def test_what_would_be_wrong_is_refused_when_built(mistake):
    with pytest.raises((TypeError, ValueError, IndexError)):
        mistake(control("a", np.ones((3, 4))))


def test_a_position_that_leaves_its_range_gives_no_value_unless_it_is_clipped(visit):
    a, table = control("a", np.zeros(5)), deferred(np.array([10, 20, 30]))
    formulas, value = [table[a], take(table, a)], [-1, 3, 1.5, np.nan, np.inf]
    expected = [[30, np.nan, np.nan, np.nan, np.nan], [10, 30, 20, 10, 30]]
    np.testing.assert_equal([Evaluator({"a": value})(formula) for formula in formulas], expected)
    np.testing.assert_equal([x for _, x in in_player(visit(figure_of(formulas)), value)], expected)


@pytest.mark.parametrize("shape", [(3, 2), (600, 2), (30, 20, 2), (3000, 4)])
def test_gaps_and_codes_survive_the_wire(shape, visit):
    rng = np.random.default_rng(0)
    table = rng.normal(size=shape)
    table[..., 0] = rng.integers(-1, 1000, shape[:-1])
    table[..., 2:3] = rng.integers(10**9, size=(*shape[:-1], 1))[..., : shape[-1] - 2]
    table[rng.random(shape) < 0.2] = np.nan
    a = control("a", [np.nan, 7])
    stored = pick(control("case", 0), 2, lambda i: table + i)
    formulas = [stored[..., ::2], stored != stored, np.where(a != a, -1, a), a == 7]
    shown = in_player(visit(figure_of(formulas)), [])
    for formula, (_, data) in zip(formulas, shown, strict=True):
        np.testing.assert_array_equal(data, formula.value.ravel())


def test_a_table_of_decimals_arrives_exactly_and_is_stored_once_a_page(visit):
    table = np.random.default_rng(0).normal(50, 20, (4000, 3)).round(2)
    table[::7, 1] = np.nan
    figures = [figure_of([take(table, control("a", [0]) + np.arange(4000))]) for _ in range(2)]
    alone, both = pf.Page("", figures[0]), pf.Page("", *figures)
    assert len(both.html()) - len(alone.html()) < table.size
    for figure in visit(both).locator("figure").all():
        np.testing.assert_array_equal(figure.evaluate(READ, [0])[0][1], table.ravel())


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
