import numpy as np
from course import lesson, through


def right(run):
    answers = through(run.network, run.data.X)[:, 0] > 0.5
    return int(np.sum(answers == run.data.y)), len(run.data)


def test_the_ring_is_trapped_in_two_dimensions_and_cut_in_three():
    five = lesson("warp")
    (flat, rows), (lifted, _) = (right(five.run(t)) for t in ("Two neurons", "Three neurons"))
    assert flat < 0.95 * rows and f"It gets {flat} of the {rows} right" in five.text
    assert lifted >= 0.99 * rows
    tight, rows = right(five.run("Tighter spirals"))
    assert tight >= 0.98 * rows


def test_the_core_is_at_the_peak_and_from_above_lies_inside_the_ring():
    five = lesson("warp")
    figure, run = five.figure("Three neurons").at(stage=3), five.run("Three neurons")
    rows = figure.scene.panels[0].mark("rows")

    def seen(tilt):
        turned = figure.at(angles=[0, tilt])
        xy, colours = turned.value(rows.xy), turned.value(rows.fill)
        is_core = colours - colours.min() == run.classes.index("core")
        return xy[is_core], xy[~is_core]

    core, ring = seen(-0.1)
    assert np.quantile(core[:, 1], 0.01) > np.quantile(ring[:, 1], 0.99)
    core, ring = seen(1.45)
    bearings = np.sort(np.angle((ring - core.mean(axis=0)) @ [1, 1j]))
    assert np.diff(bearings, append=bearings[0] + 2 * np.pi).max() < np.pi / 3
