"""The page's canvas and Agg paint the same pictures."""

from base64 import b64decode
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from chromium import settle
from matplotlib.backends.backend_agg import RendererAgg
from PIL import Image
from runs import run
from scipy.ndimage import gaussian_filter

import planefold as pf
from planefold.lessons.words import STORED
from planefold.render.painter import Painter
from planefold.scene import Frame, Panel, Scene, Text, control
from planefold.scene.formula import Evaluator
from planefold.scene.marks import Thumbnails, map_columns
from planefold.scene.theme import Theme, class_colour, palette

# Both painters then have the same font, and each panel is shown at its own size.
THEME = Theme(font="DejaVu Sans", mode="light")
OWN_SIZE = """(figure, sizes) => figure.querySelectorAll(".pf-panel canvas").forEach((canvas, i) =>
    canvas.style.cssText += `; width: ${sizes[i]}px; min-width: 0; max-width: none`)"""


def on_agg(scene, panel):
    renderer, values = RendererAgg(*map(round, panel.frame.size), 72), Evaluator(scene.settings)
    np.asarray(renderer.buffer_rgba())[:] = 255
    for viewport in panel.viewports:
        place = {"window": values(viewport.frame.window), "box": viewport.frame.box, "scale": 1}
        for mark in viewport.marks:
            Painter(renderer, palette=palette(THEME), **place).paint(map_columns(mark, values))
    return np.asarray(renderer.buffer_rgba())[..., :3].astype(float)


def on_canvas(visit, figure, folder):
    figure.save(folder / "a.html", theme=THEME)
    page = visit(folder / "a.html")
    page.locator("figure").evaluate(OWN_SIZE, [p.frame.size[0] for p in figure.scene.panels])
    settle(page)
    settle(page)
    for canvas in page.locator(".pf-panel canvas").all():
        url = canvas.evaluate("canvas => canvas.toDataURL()")
        rgba = np.array(Image.open(BytesIO(b64decode(url.partition(",")[2]))), float)
        yield 255 + (rgba[..., :3] - 255) * rgba[..., 3:] / 255


def gap(a, b):
    """The largest difference, out of 255, that is left when edges are blurred."""
    return np.abs(gaussian_filter(a - b, (3, 3, 0))).max()


@pytest.mark.parametrize("view", pf.views.VIEWS)
def test_every_view_looks_the_same_on_both(visit, tmp_path, view):
    figure = pf.views.VIEWS[view](pf.load(STORED) if view == "lens" else run("relu"))
    for panel, shown in zip(figure.scene.panels, on_canvas(visit, figure, tmp_path), strict=True):
        assert gap(shown, on_agg(figure.scene, panel)) < 24, panel.title


def test_the_comparison_notices_one_missing_mark():
    scene = pf.views.regions(run("relu")).scene
    panel = scene.panels[0]
    for name in ("areas", "rows"):
        fewer = replace(panel, parts=[mark for mark in panel.marks if mark.name != name])
        assert gap(on_agg(scene, panel), on_agg(scene, fewer)) > 24


@pytest.mark.parametrize("shape", [(5, 8, 8), (5, 20, 30, 3), (1200, 32, 32, 3)])
def test_thumbnails_are_chosen_by_formula_and_stand_upright(visit, tmp_path, shape):
    """The largest stack is stored as a JPEG."""
    images = np.zeros(shape, np.uint8)
    images[3, : shape[1] // 2, : shape[2] // 2] = 200
    index = control("chosen", 0) + np.array([0, -9])
    mark = Thumbnails(np.array([[50.0, 50], [150, 50]]), images, index, 80, class_colour(1))
    figure = pf.Figure(Scene("", "", [Panel(Frame.pixels((200, 100)), [mark])])).at(chosen=3)
    drawn = on_agg(figure.scene, figure.scene.panels[0])
    assert drawn[[35, 35, 65, 50], [30, 70, 30, 150], 0].tolist() == [200, 0, 0, 255]
    assert gap(next(on_canvas(visit, figure, tmp_path)), drawn) < 24


def test_no_text_on_a_phone_is_under_eleven_pixels(visit):
    words = Text(np.array([[200.0, 50]]), "tiny", size=7)
    figure = pf.Figure(Scene("", "", [Panel(Frame.pixels((420, 100)), [words])]))
    page = visit(figure, viewport={"width": 360, "height": 700}, device_scale_factor=2)
    page.add_init_script(
        """window.sizes = []; CanvasRenderingContext2D.prototype.fillText = function () {
        sizes.push(parseFloat(this.font.match(/[\\d.]+px/)) / devicePixelRatio); };"""
    )
    page.reload()
    page.wait_for_function("sizes.length")
    assert set(page.evaluate("sizes")) == {11}
