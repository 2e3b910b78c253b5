"""Parts add up, and bring their keys, notes, gestures and widgets with them."""

from dataclasses import replace

import numpy as np

from planefold.scene import Drag, Frame, Key, Panel, Paths, Points, Scene, Switch, control, keyed
from planefold.scene.theme import ACCENT, INK, MUTED, NONE

FRAME, XY = Frame((0, 1, 0, 1)), np.zeros((2, 2))


def test_a_scene_gathers_what_its_parts_carry_once():
    on, dots = control("on", 1), Points(XY, name="dots")
    switch, drag = Switch(on, "On"), Drag(control("at", [0, 0]), XY[0])
    part = [keyed(dots, "a row"), "A note.", [switch, drag], None, False, np.False_, ""]
    panels = [Panel(FRAME, [part, Paths(XY[None], name="line")]), Panel(FRAME, part)]
    scene = Scene("", "", panels, [Key.line("own", INK)], notes=["Own note.", ""])
    assert [mark.name for mark in scene.panels[0].marks] == ["dots", "line"]
    assert [panel.gestures for panel in scene.panels] == [[drag], [drag]]
    assert [key.label for key in scene.legend] == ["own", "a row"]
    assert (scene.notes, scene.widgets) == (["A note.", "Own note."], [switch])
    bare = replace(scene, legend=(), notes=(), widgets=())
    assert not (bare.legend or bare.notes or bare.widgets)


def test_a_key_has_the_style_of_its_item():
    lines = Paths(np.zeros((2, 2, 2)), np.array([INK, MUTED]), 3, dash=np.array([0, 4]))
    _, first, second = keyed(lines, "training", "test")
    assert (first.mark.stroke, first.mark.width, first.mark.dash) == (INK, 3, 0)
    assert (second.mark.stroke, second.mark.width, second.mark.dash) == (MUTED, 3, 4)
    _, area = keyed(Paths(XY[None], NONE, fill=ACCENT, tint=0.3), "area")
    assert (area.mark.stroke, area.mark.fill, area.mark.tint) == (NONE, ACCENT, 0.3)
    _, ring = keyed(Points(XY, NONE, 40, stroke=ACCENT), "ring")
    assert (ring.mark.fill, ring.mark.stroke, ring.mark.size) == (NONE, ACCENT, 12)
