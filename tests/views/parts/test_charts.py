import numpy as np
import pytest

from planefold.scene import Frame, Panel, Scene, control, default_value
from planefold.scene.theme import INK, MUTED
from planefold.views.parts.charts import bar_chart, bar_frame, line_chart, rule
from planefold.views.parts.rows.dots import wrong_rings

FRAME = Frame((0, 4, -1, 1))


def test_a_rule_runs_from_edge_to_edge():
    assert rule(FRAME, x=2).xy.tolist() == [[[2, -1], [2, 1]]]
    assert rule(FRAME, y=np.array([0, 0.5])).xy.tolist() == [[[0, 0], [4, 0]], [[0, 0.5], [4, 0.5]]]
    assert default_value(rule(FRAME, x=control("at", 3)).xy).tolist() == [[[3, -1], [3, 1]]]


def test_each_line_has_its_key_its_dots_and_its_reading():
    y, colours = np.array([[0, 1, 0], [1, 0, -1]]), np.array([INK, MUTED])
    chart = line_chart(np.arange(3), y, colours, keys="ab", dots=5, cursor=(FRAME, 1, y[:, 1]))
    scene = Scene("", "", [panel := Panel(FRAME, chart)])
    assert [(key.label, key.mark.stroke) for key in scene.legend] == [("a", INK), ("b", MUTED)]
    assert panel.mark("dots").xy[:, 1].tolist() == y.ravel().tolist()
    assert panel.mark("dots").fill.tolist() == [INK] * 3 + [MUTED] * 3
    assert panel.mark("readings").xy.tolist() == [[1, 1], [1, 0]]


@pytest.mark.parametrize(("count", "beside"), [(1, False), (10, False), (20, True)])
def test_bars_run_between_their_ends_inside_the_frame(count, beside):
    ends, frame = np.linspace(-1, 1, count), bar_frame(-1, 1, count, beside=beside)
    chart = bar_chart(frame, (0, ends), ["a"] * count, ["1"] * count, beside=beside)
    bars = Panel(frame, chart).mark("bars").xy
    np.testing.assert_allclose(bars[..., 0], ends[:, None] * [0, 1, 1, 0])
    assert ((bars >= frame.window[::2]) & (bars <= frame.window[1::2])).all()


def test_wrong_rows_are_ringed_whether_they_are_known_or_a_formula():
    xy, wrong = np.arange(6.0).reshape(3, 2), np.array([False, True, False])
    assert wrong_rings(xy, wrong, 7)[0].xy.tolist() == [[2, 3]]
    assert wrong_rings(xy, wrong & False, 7) == []
    rings, key = wrong_rings(xy, control("wrong", wrong) > 0, 7)
    assert np.isfinite(default_value(rings.xy)).all(axis=1).tolist() == wrong.tolist()
    assert default_value(key.when) == 1
